"""`ututil schema`."""

import sys


def command() -> None:
    """Print the JSON schema of what --json and --brief print."""
    from ututil.reports.schema import schema
    from ututil_dumps.base.json_text import encode_json

    sys.stdout.buffer.write(encode_json(schema(), indent=1) + b"\n")

import json

import pytest

from ututil.cases import usercode
from ututil.cases.msopst import load_cases
from ututil.settings import Settings


@pytest.fixture
def load(tmp_path):
    """Load entries, or a file's text, from the test's folder."""

    def load(*entries, text=None, **options):
        usercode.forget()
        path = tmp_path / "cases.json"
        path.write_bytes((text or json.dumps(entries, indent=1)).encode())
        return load_cases(path, Settings(**options))

    return load

"""JSON that may hold file names which are not UTF-8, such as those of a folder unpacked from a GBK archive.

Python spells their bytes as lone surrogates. msgspec refuses those, and `json` writes them as escapes.
"""

import json
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def encode_json(document: Any, indent: int | None = None) -> bytes:
    """Paths become strings, and NaN becomes null."""
    try:
        text = msgspec.json.encode(document, enc_hook=str)
    except UnicodeEncodeError:
        plain = json.loads(
            json.dumps(msgspec.to_builtins(document, enc_hook=str)), parse_constant=lambda _: None
        )
        return json.dumps(plain, indent=indent).encode()
    return msgspec.json.format(text, indent=indent) if indent else text


def decode_json(text: bytes | str, kind: type[T]) -> T:
    """Raises msgspec.DecodeError."""
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        try:
            plain = json.loads(text)
        except (ValueError, RecursionError):
            raise error from None
    return msgspec.convert(plain, kind)

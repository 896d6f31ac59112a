"""A cell of a TTK csv, which is written like a Python value. It is parsed, and never run."""

import ast
import math
import warnings
from typing import Any

from ututil_dumps.base.errors import InputError

MAX_CELL_CHARACTERS = 4 << 20
# A spreadsheet writes TRUE and FALSE.
_WORDS = {"inf": math.inf, "nan": math.nan, "true": True, "false": False, "none": None}


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=int() | float() | str() | None as value):
            return value
        case ast.Tuple(elts=items):
            return tuple(map(_value, items))
        case ast.List(elts=items):
            return list(map(_value, items))
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.Name(id=word) | ast.Attribute(value=ast.Name(), attr=word) if word.lower() in _WORDS:
            return _WORDS[word.lower()]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return +_value(operand)
        case ast.Call(func=ast.Name(id="float"), args=[argument], keywords=[]):
            return float(_value(argument))
    raise ValueError


def parse_cell(text: str) -> Any:
    """Numbers, strings, tuples, lists and dicts, with `inf`, `nan` and `float("inf")`. Empty is None."""
    text = text.strip()
    if len(text) > MAX_CELL_CHARACTERS:
        raise InputError(f"it has over {MAX_CELL_CHARACTERS:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _value(ast.parse(text, mode="eval").body) if text else None
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        odd = next((each for each in text if not each.isascii()), None)
        hint = f"; it has the character {odd!r} (U+{ord(odd):04X})" if odd else ""
        raise InputError(f"{text!r:.80} is not a number, string, tuple, list or dict{hint}") from None

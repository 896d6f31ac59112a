"""An msopst case file as it is written: its text, and the fields of one case."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from ututil.cases.keys import LaunchKeys
from ututil.limits import MAX_CASE_FILE_BYTES
from ututil.words import odd_character
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.files import reading

MAX_FUZZ_CALLS = 2000
TYPE_NAMES = {"float32": "float", "float64": "double"}  # where msopst's differ from NumPy's
_NAME = r"\A[A-Za-z0-9_,-]{1,256}\Z"

# Only to tell each case's line. Comments are matched so that a case which is commented out is passed over.
_CASE_NAME = re.compile(r'"case_name"\s*:\s*"([^"\\]*)"|(?<![^\s,\[\]{}])(?://.*|/\*(?s:.*?)(?:\*/|\Z))')

Shapes = list[int | list[int]]  # one shape, or several


class TensorDesc(msgspec.Struct, kw_only=True):
    name: str = ""
    type: str | list[str]
    format: str | list[str] = "ND"  # MindSpore cases have none
    shape: Shapes | None = None
    ori_format: str | list[str] | None = None
    ori_shape: Shapes | None = None
    typical_shape: Shapes | None = None
    shape_range: list[tuple[int, int]] | None = None  # these two steer only CANN's graph compiler
    is_const: bool | None = None
    data_distribute: str | list[str] = "uniform"
    value_range: list[float | tuple[float, float]] | None = None
    value: Any = None
    rule: str | dict[str, Any] | None = None


class AttrDesc(msgspec.Struct, kw_only=True):
    name: str
    type: str
    value: Any = None


class Header(LaunchKeys, kw_only=True):
    """A case's own fields. Its tensors and attributes are checked later, since fuzzing fills them in."""

    case_name: str
    op: str
    input_desc: list[dict[str, Any]]
    output_desc: list[dict[str, Any]] = []  # noqa: RUF012 - without any, the host code infers them
    attr: list[dict[str, Any]] | None = None
    calc_expect_func_file: str | None = None
    error_threshold: tuple[float, float] | None = None
    expect: Literal["success", "failed", ""] = "success"
    fuzz_impl: str | None = None
    fuzz_case_num: Annotated[int, Meta(ge=1, le=MAX_FUZZ_CALLS)] | None = None
    st_mode: Literal["ms_python_train", "pt_python_train", ""] = ""

    def __post_init__(self) -> None:
        for key in ("case_name", "op"):
            if not re.match(_NAME, getattr(self, key)):
                raise InputError(f"{key} must be 1 to 256 letters, digits, `_`, `,` or `-`")


class Entry(NamedTuple):
    fields: dict[str, Any]
    line: int | None


def read_entries(path: Path) -> list[Entry]:
    """The file's cases, unchecked. Comments and trailing commas are allowed."""
    with reading(path):
        if path.stat().st_size > MAX_CASE_FILE_BYTES:
            raise InputError(
                f"{path} is larger than {MAX_CASE_FILE_BYTES >> 20} MiB; put values in .bin files"
            )
        text = path.read_text(encoding="utf-8-sig")
    document = _parse(path, text)
    if not isinstance(document, list) or not all(isinstance(item, dict) for item in document):
        raise InputError(f"{path}: an msopst case file is a list of objects, one for each case")

    lines: dict[str, list[int]] = {}
    line, position = 1, 0
    for match in filter(lambda match: match[1] is not None, _CASE_NAME.finditer(text)):
        line, position = line + text.count("\n", position, match.start()), match.start()
        lines.setdefault(match[1], []).append(line)
    unused = {name: iter(numbers) for name, numbers in lines.items()}
    return [
        Entry(item, next(unused.get(str(item.get("case_name")), iter(())), None))
        for item in document
        if "compile_flag" not in item or "input_desc" in item  # by itself, a setting for CANN's compiler
    ]


def _parse(path: Path, text: str) -> object:
    import rapidjson

    try:
        return rapidjson.loads(text, parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)
    except (ValueError, RecursionError) as error:
        place = re.fullmatch(r"Parse error at offset (\d+): (.*?)\.?", str(error))
        if place is None:
            raise InputError(f"{path}: not usable JSON: {error}") from None
        before = text.encode()[: int(place[1])].decode(errors="ignore").split("\n")
        line, column = len(before), len(before[-1]) + 1
        hint = odd_character(text, line, column)
        raise InputError(f"{path}:{line}:{column}: not valid JSON: {place[2]}{hint}") from None

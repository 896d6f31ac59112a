"""The tensor API (`AscendC::Te`), compiled from the user's checkout of asc-devkit on top of our C API.

The rest of that checkout is what our own headers stand in for, so only this part goes on the include path.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from ututil_simulators.ascendc.dialect import Edit
from ututil_simulators.toolchain.cache import written_once
from ututil_simulators.toolchain.compiler import include_line
from ututil_simulators.toolchain.source import closing

HEADER = re.compile(r"(include/)?tensor_api/")
_PARTS = ("include/tensor_api", "impl/tensor_api", "include/utils/std", "impl/utils/std")
_BASICS = ("utils/base/sys_constants.h", "utils/base/sys_macros.h", "utils/common_types.h")
# It needs the checkout's AscendC::Std, which must not clash with ours.
_OWN_STD = '#include "kernel_operator.h"\n#define Std UtutilCheckoutStd\n'
_LOCATIONS = {"gm": "GM", "ubuf": "UB", "cbuf": "L1", "ca": "L0A", "cb": "L0B", "cc": "L0C"}
_LOCATIONS |= {"biasbuf": "BIAS", "fbuf": "FIXBUF"}
_SPACE = rf"\b__({'|'.join(_LOCATIONS)})__\b"
_DEDUCING = re.compile(r"\bMakeMemPtr(?=\s*\((?!\s*Iterator\b|\s*Addr\b))")


def is_checkout(folder: Path) -> bool:
    return (folder / "include/tensor_api/tensor.h").is_file()


def include_folder(checkout: Path) -> Path:
    """Has a header that includes each of the part's own, under the names by which they include each other."""
    files = dict.fromkeys((f"{top}{name}" for top in ("", "include/") for name in _BASICS), _OWN_STD)
    for path in sorted(path for part in _PARTS for path in (checkout / part).rglob("*.h")):
        name = path.relative_to(checkout).as_posix()
        files[name] = files[name.removeprefix("include/")] = _OWN_STD + include_line(path)
    return written_once("tensor-api", files)


def edits(code: str) -> Iterator[Edit]:
    """`MakeMemPtr(p)` takes the memory from the type of `p`, which has none here. So the text must tell it.

    That is the first address space in the argument, or else in the last declaration of its first name.
    """
    for call in _DEDUCING.finditer(code):
        opening = code.index("(", call.end())
        argument = code[opening : closing(code, opening)]
        spaces = re.findall(_SPACE, argument)[:1]
        if not spaces and (name := re.search(r"\w+", argument)):
            before = rf"{_SPACE}(?:[^;,(){{}}=]|(?<=\]),)*?\b{name[0]}\s*[\[=,;)]"
            cast = rf"\b{name[0]}\s*=[^;=]*?{_SPACE}"
            found = re.findall(f"{before}|{cast}", code[: call.start()])
            spaces = ["".join(each) for each in found[-1:]]
        if spaces:
            yield call.end(), call.end(), f"<::AscendC::Te::Location::{_LOCATIONS[spaces[0]]}>"

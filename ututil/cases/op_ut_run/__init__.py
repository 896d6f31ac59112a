"""op_ut_run's `test_*_impl.py` files."""

import re
from pathlib import Path

from ututil.cases.case import Case
from ututil.cases.op_ut_run.frame import TBE_REASON, OpUT, frame_visible
from ututil.cases.usercode import load_module
from ututil_dumps.base.errors import InputError


def _is_for_tbe(path: Path) -> bool:
    text = path.read_bytes()
    return b"AscendcOpUt" not in text and bool(re.search(rb"OpUT\b", text))


def load_cases(path: Path) -> list[Case]:
    try:
        with frame_visible(path):
            ut_case = getattr(load_module(path), "ut_case", None)
    except InputError as error:
        # Such files import CANN's own packages, and would be skipped even if those were here.
        if isinstance(error.__cause__, ImportError) and _is_for_tbe(path):
            reason = f"{TBE_REASON} (and its file does not load here: {error.__cause__})"
            return [Case(name=path.stem, short_name=path.stem, op_type="", file=path, skip=reason)]
        raise
    if not isinstance(ut_case, OpUT):
        raise InputError(
            f'{path} defines no `ut_case`; it needs one, such as ut_case = AscendcOpUt("add_custom")'
        )
    return ut_case.cases

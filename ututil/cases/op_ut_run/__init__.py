"""op_ut_run's `test_*_impl.py` files."""

import re
from pathlib import Path

from ututil.cases.case import Case
from ututil.cases.op_ut_run.frame import TBE_REASON, OpUT, frame_visible
from ututil.cases.usercode import load_module
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError


def _is_for_tbe(path: Path) -> bool:
    text = path.read_bytes()
    return b"AscendcOpUt" not in text and bool(re.search(rb"OpUT\b", text))


def _ut_case(names: dict[str, object]) -> OpUT | None:
    """The one that op_ut_run takes. It goes first, so that its cases keep their names."""
    found = names.get("ut_case")
    return found if isinstance(found, OpUT) else None


def load_cases(path: Path, settings: Settings) -> list[Case]:
    try:
        with frame_visible(path) as made:
            names = vars(load_module(path))
    except InputError as error:
        # Such files import CANN's own packages, and would be skipped even if those were here.
        if isinstance(error.__cause__, ImportError) and _is_for_tbe(path):
            reason = f"{TBE_REASON} (and its file does not load here: {error.__cause__})"
            return [Case(name=path.stem, short_name=path.stem, op_type="", file=path, skip=reason)]
        raise
    made = names.setdefault("__ututil_made__", made)  # a file is executed once, and may be asked again
    suites = [each for each in dict.fromkeys([_ut_case(names), *made]) if each]
    if not suites:
        raise InputError(
            f'{path} defines no `ut_case`; it needs one, such as ut_case = AscendcOpUt("add_custom")'
        )
    return [case for suite in suites for case in suite.cases]


def suite_of(case: Case) -> str:
    """Python text for a suite of the case's operator, as the end of its file can name it."""
    suites = {
        name: suite
        for name, suite in vars(load_module(case.file)).items()
        if isinstance(suite, OpUT) and suite.op_type == case.op_type
    }
    own = [name for name, suite in suites.items() if any(each.name == case.name for each in suite.cases)]
    return next(iter(own or suites), f"type(ut_case)({case.op_type!r})")

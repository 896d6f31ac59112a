"""The formats of case files. One entry of `FORMATS` adds one. No users' code runs here."""

import functools
import re
from collections.abc import Callable
from fnmatch import fnmatchcase, translate
from pathlib import Path
from typing import NamedTuple

from ututil.cases.samples.telling import has_main, is_sample
from ututil.limits import MAX_CASE_FILE_BYTES
from ututil.words import SETTINGS_NAME
from ututil_dumps.base.errors import InputError


class CaseFormat(NamedTuple):
    label: str  # as messages name it
    # The module with its `load_cases(path, settings)`. Only a worker imports it, since it needs NumPy.
    loader: str
    searched: str  # the pattern, in lower case, of the file names that a search takes
    named: str  # of those that are taken when the user names the file
    # Whether a file is meant as this format. It must say yes to a broken one, which is then reported.
    has_cases: Callable[[Path], bool] = lambda path: True
    # Whether a file that a search does not take still looks like cases, so that the search reports it.
    resembles: Callable[[Path], bool] = lambda path: False
    # Its cases are guesses, which give way to written cases for the same kernel.
    is_inferred: bool = False
    # Its cases may compare nothing, so they stand in for no guesses.
    is_program: bool = False

    def finds(self, path: Path) -> bool:
        return fnmatchcase(path.name.lower(), self.searched) and self.has_cases(path)

    def takes(self, path: Path) -> bool:
        return fnmatchcase(path.name.lower(), self.named)


def _content(path: Path, most: int = MAX_CASE_FILE_BYTES) -> bytes:
    try:
        if not path.is_file():  # reading a pipe would never end
            return b""
        with path.open("rb") as file:
            # Without the zeros, a file saved as UTF-16 is still found, and then told to be UTF-8.
            return file.read(min(path.stat().st_size, most)).replace(b"\0", b"")
    except OSError:
        return b""


def _until_saved(test: Callable[[Path], bool]) -> Callable[[Path], bool]:
    """`watch` searches again and again, and should read each file once."""
    remembered = functools.lru_cache(maxsize=1 << 16)(lambda path, _version: test(path))

    def answer(path: Path) -> bool:
        try:
            status = path.stat()
        except OSError:
            return test(path)
        return remembered(path, (status.st_ino, status.st_ctime_ns, status.st_size))

    return answer


@_until_saved
def _is_msopst(path: Path) -> bool:
    text = _content(path)
    has_tensors = b'"input_desc"' in text or b'"output_desc"' in text
    is_case = b'"case_name"' in text or b'"calc_expect_func_file"' in text  # msopgen's files have neither
    return has_tensors and is_case and b'"report_list"' not in text


def _is_more_than_settings(path: Path) -> bool:
    from ututil.settings import read_settings  # every pytest run imports this module

    try:
        return read_settings(path)[0].has_cases
    except InputError:
        return True


@_until_saved
def _has_case_tables(path: Path) -> bool:
    text = _content(path)
    return bool(re.search(rb"(?m)^(\xef\xbb\xbf)?[ \t]*\[\[case\]\]", text)) and b"outputs" in text


@_until_saved
def _makes_ut_case(path: Path) -> bool:
    return "test" in path.name.lower() and bool(re.search(rb"(?m)^\w+ *= *AscendcOpUt\(", _content(path)))


@_until_saved
def _is_ttk(path: Path) -> bool:
    """By its name or its first row. The tool's own results repeat the columns, and add their status."""
    head = _content(path, 4096).lower()
    has_columns = re.search(rb"input[_ ]shapes|stc_inputs|tensor_view_shapes", head) and b"testcase" in head
    return bool(has_columns or path.name.lower().startswith("ttk_")) and b"precision_status" not in head


@_until_saved
def _is_atk(path: Path) -> bool:
    text = _content(path)
    return (
        b'"inputs"' in text
        and b'"range_values"' in text
        and (b'"aclnn_name"' in text or b'"api_type"' in text)
    )


@_until_saved
def _registers_golden(path: Path) -> bool:
    pattern = rb"(?m)^(\xef\xbb\xbf)?(__(golden|spec)__ *[=:]|class \w+TestSpec\b)"
    return path.parent.name == "assets" and bool(re.search(pattern, _content(path)))


@_until_saved
def _is_torch_task(path: Path) -> bool:
    text = _content(path)
    parts = (rb"class\s+Model\b", rb"def\s+get_inputs\b", rb"def\s+get_init_inputs\b")
    return b"get_init_inputs" in text and all(
        re.search(rb"(?m)^(\xef\xbb\xbf)?" + each, text) for each in parts
    )


@_until_saved
def _is_torch_npu_test(path: Path) -> bool:
    """Of an extension in the same folder. Others test what is installed with torch_npu."""
    return b"torch_npu.testing.testcase" in _content(path) and any(
        re.search(rb"PYBIND11_MODULE|TORCH_LIBRARY", _content(each))
        for each in path.parent.iterdir()
        if each.suffix.lower() in (".asc", ".cpp")
    )


@_until_saved
def _is_gtest(path: Path) -> bool:
    """Of an operator's tiling, inference or kernel. Those of its other layers need more of CANN."""
    parts = path.absolute().parts[:-1]
    if "tests" not in parts:
        return False
    depth = parts[::-1].index("tests")
    between = set(parts[len(parts) - depth :])
    if between & {"op_api", "op_kernel_aicpu", "op_graph", "framework"} or "aclnn" in path.name:
        return False
    is_operators = (path.absolute().parents[depth + 1] / "op_host").is_dir()
    return is_operators and bool(re.search(rb"gtest/gtest\.h|\bTEST(_[FP])?\s*\(", _content(path)))


# The first that fits a file is its format.
FORMATS = (
    CaseFormat(
        "gen_data.py",
        "ututil.cases.inferred",
        searched="gen_data.py",
        named="gen_data*.py",
        resembles=_until_saved(lambda path: b".tofile(" in _content(path)),
        is_inferred=True,
    ),
    CaseFormat(
        "assets/golden.py",
        "ututil.cases.production.declared",
        searched="golden.py",
        named="golden.py",
        has_cases=_registers_golden,
        is_inferred=True,
    ),
    CaseFormat(
        "sample's CMakeLists.txt",
        "ututil.cases.from_sample",
        searched="cmakelists.txt",
        named="cmakelists.txt",
        has_cases=is_sample,
        is_inferred=True,
    ),
    CaseFormat(
        ".asc with a main()",
        "ututil.cases.from_sample",
        searched="*.asc",
        named="*.asc",
        has_cases=is_sample,
        is_inferred=True,
    ),
    CaseFormat(
        "gtest .cpp",
        "ututil.cases.gtests",
        searched="test_*.cpp",
        named="test_*.cpp",
        has_cases=_is_gtest,
        is_program=True,
    ),
    CaseFormat(
        "test_*_impl.py",
        "ututil.cases.op_ut_run",
        searched="test_*_impl.py",
        named="*.py",
        resembles=_makes_ut_case,
    ),
    CaseFormat(
        "KernelBench task", "ututil.cases.torch_task", searched="*.py", named="*.py", has_cases=_is_torch_task
    ),
    CaseFormat(
        "torch_npu test",
        "ututil.cases.torch_task",
        searched="*.py",
        named="*.py",
        has_cases=_is_torch_npu_test,
    ),
    CaseFormat(
        "msopst .json", "ututil.cases.msopst", searched="*.json", named="*.json", has_cases=_is_msopst
    ),
    CaseFormat("TTK .csv", "ututil.cases.production.ttk", searched="*.csv", named="*.csv", has_cases=_is_ttk),
    CaseFormat(
        "ATK .json", "ututil.cases.production.atk", searched="*.json", named="*.json", has_cases=_is_atk
    ),
    CaseFormat(
        "test_aclnn_*.cpp",
        "ututil.cases.production.examples",
        searched="test_aclnn_*.cpp",
        named="test_aclnn_*.cpp",
        has_cases=_until_saved(has_main),  # the gtests of op_api/ have such names too
        is_program=True,
    ),
    CaseFormat(
        f"{SETTINGS_NAME} with [[case]]",
        "ututil.cases.direct",
        searched=SETTINGS_NAME,
        named="*.toml",
        has_cases=_is_more_than_settings,
        resembles=lambda path: path.name.lower() != SETTINGS_NAME and _has_case_tables(path),
    ),
)


# Most files are dumps and tensors, and one match rules them out.
may_hold_cases = re.compile("|".join(translate(each.named) for each in FORMATS), re.IGNORECASE).match


def format_labels() -> str:
    *first, last = (each.label for each in FORMATS)
    return f"{', '.join(first)} or {last}"


def format_of(path: Path) -> CaseFormat | None:
    """The format of a file that the user has named, or that a search has found."""
    possible = [each for each in FORMATS if each.takes(path)]
    if len(possible) > 1:  # formats may share a suffix
        fitting = [each for each in possible if each.finds(path)]
        possible = fitting or sorted(possible, key=lambda each: "*" not in each.named)
    return possible[0] if possible else None

"""Our own `op_test_frame`: the classes that case files import, which here only collect cases."""

import contextlib
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from ututil.cases.case import Case
from ututil.cases.op_ut_run.params import PrecisionStandard, complete_case
from ututil.limits import MAX_CASES_PER_FILE
from ututil.settings import as_list, split_commas
from ututil_dumps.base.errors import InputError

TBE_REASON = "a TBE operator has no Ascend C kernel to run"

Socs = str | Sequence[str] | None

_loading: ContextVar[Path] = ContextVar("case file")
_made: ContextVar[list["OpUT"]] = ContextVar("what the case file has made")


def _line_in(path: Path) -> int | None:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_filename != str(path):
        frame = frame.f_back
    return frame.f_lineno if frame else None


def _is_made_by(path: Path) -> bool:
    """Whether the file's own code is running, and not that of another test file which it imports."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename == str(path)


class OpUT:
    """The cases of a TBE operator. They are named and counted, and then skipped."""

    def __init__(
        self, op_type: str, op_module_name: str | None = None, op_func_name: str | None = None
    ) -> None:
        self.op_type = str(op_type)
        self.op_module_name = op_module_name
        self.op_func_name = op_func_name
        self.cases: list[Case] = []
        self._unnamed = 0
        self._repeats: Counter[str] = Counter()
        if (path := _loading.get(None)) and _is_made_by(path):
            _made.get().append(self)

    def _new_case(self, support_soc: Socs, name: str, short_name: str) -> Case:
        if len(self.cases) >= MAX_CASES_PER_FILE:
            raise InputError(
                f"it has more than {MAX_CASES_PER_FILE:,} cases, which is the limit for one file"
            )
        repeats = self._repeats[name]
        self._repeats[name] += 1
        socs = split_commas(map(str, as_list(support_soc or "all")))
        return Case(
            name=f"{name}__{repeats}" if repeats else name,
            short_name=short_name,
            op_type=self.op_type,
            file=_loading.get(),
            line=_line_in(_loading.get()),
            socs=None if "all" in map(str.lower, socs) else socs,
            default_rule="ut",
        )

    def _named_case(self, support_soc: Socs, table: Any) -> Case:
        if not isinstance(table, dict):
            raise InputError("a case is a dict that follows support_soc: add_precision_case('all', {...})")
        short_name = table.get("case_name")
        if not short_name:
            self._unnamed += 1
            short_name = f"test_{self.op_type}_auto_case_name_{self._unnamed}"
        dynamic = ".dynamic." in (self.op_module_name or "")
        kind = table.get("op_imply_type") or ("dynamic" if dynamic else "pre_static")
        return self._new_case(support_soc, f"{self.op_type}_{kind}_{short_name}", str(short_name))

    def _custom_case(self, support_soc: Socs, test_func: Any) -> Case:
        if not callable(test_func):
            raise InputError("add_cust_test_func needs a function as test_func")
        name = getattr(test_func, "__name__", type(test_func).__name__)
        return self._new_case(support_soc, name, name)

    def add_precision_case(
        self, support_soc: Socs = None, case: Any = None, support_core: Any = None
    ) -> None:
        self.cases.append(replace(self._named_case(support_soc, case), skip=TBE_REASON))

    def add_case(self, support_soc: Socs = None, case: Any = None, support_core: Any = None) -> None:
        self.add_precision_case(support_soc, case)

    def add_cust_test_func(
        self, support_soc: Socs = None, test_func: Any = None, support_core: Any = None
    ) -> None:
        self.cases.append(replace(self._custom_case(support_soc, test_func), skip=TBE_REASON))

    def run(self, *_: Any, **__: Any) -> None:
        """A file may call this as it loads. ututil runs the cases afterwards."""


def _shorthand(tensor_arguments: int, per_dtype: bool = False) -> Callable[..., None]:
    """A compile-only method of (soc, its tensor arguments, expect, case_name), of which only names matter."""

    def add(self: OpUT, *arguments: Any, **keywords: Any) -> None:
        names = ["soc", "dtypes", *[""] * (tensor_arguments - 1), "expect", "case_name"]
        given = dict(zip(names, arguments, strict=False)) | keywords
        for _ in as_list(given["dtypes"]) if per_dtype else [None]:
            self.add_case(given.get("soc"), {"case_name": given.get("case_name")})

    return add


class BroadcastOpUT(OpUT):
    add_broadcast_case = _shorthand(3)
    add_broadcast_case_simple = _shorthand(3, per_dtype=True)


class ElementwiseOpUT(OpUT):
    add_elewise_case = _shorthand(1)
    add_elewise_case_simple = _shorthand(2, per_dtype=True)


class ReduceOpUT(OpUT):
    add_reduce_case = _shorthand(3)
    add_reduce_case_simple = _shorthand(4, per_dtype=True)


class AscendcOpUt(OpUT):
    def add_precision_case(
        self, support_soc: Socs = None, case: Any = None, support_core: Any = None
    ) -> None:
        named = self._named_case(support_soc, case)
        try:
            # Read at once, since a file may go on to change these dicts for its next case.
            self.cases.append(complete_case(named, case))
        except InputError as error:
            self.cases.append(replace(named, error=f"{named.file}:{named.line}: {error}"))

    def add_case(self, support_soc: Socs = None, case: Any = None, support_core: Any = None) -> None:
        self.add_precision_case(support_soc, case)
        added = self.cases[-1]
        if added.expect.outcome == "success":
            cause = "add_case only compiles, so nothing is compared; use add_precision_case"
            self.cases[-1] = replace(added, error=f"{added.file}:{added.line}: {cause}")

    def add_cust_test_func(
        self, support_soc: Socs = None, test_func: Any = None, support_core: Any = None
    ) -> None:
        self.cases.append(replace(self._custom_case(support_soc, test_func), custom_test=test_func))

    def function_of(self, name: str, role: Literal["golden", "tiling"]) -> Callable[..., Any]:
        """An earlier case's function. A sweep's cases use this for one that has no name, such as a lambda."""
        for case in self.cases:
            if case.name == name and (function := getattr(getattr(case, role), "function", None)):
                return function
        raise InputError(f"no earlier case is named {name} and has a {role} function")


_TBE_CLASSES = {kind.__name__: kind for kind in (OpUT, BroadcastOpUT, ElementwiseOpUT, ReduceOpUT)}
_MODULES: dict[str, dict[str, Any]] = {
    "op_test_frame": {},
    "op_test_frame.common": {},
    "op_test_frame.common.op_status": {"SUCCESS": "success", "FAILED": "failed"},
    "op_test_frame.common.precision_info": {"PrecisionStandard": PrecisionStandard},
    "op_test_frame.ut": _TBE_CLASSES,
    "op_test_frame.ut.op_ut": _TBE_CLASSES,
    "op_test_frame.ut.ascendc_op_ut": {"AscendcOpUt": AscendcOpUt},
}


def _take_frame_modules() -> dict[str, ModuleType]:
    return {
        name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == "op_test_frame"
    }


@contextlib.contextmanager
def frame_visible(case_file: Path) -> Iterator[list[OpUT]]:
    """Make `import op_test_frame` find ours while one file loads. It is nowhere on disk to shadow CANN's.

    Gives the list of the suites that the file makes, whatever names it binds them to.
    """
    hidden = _take_frame_modules()
    for name, attributes in _MODULES.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(attributes, __path__=[])
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)
    token, made_token = _loading.set(case_file), _made.set([])
    try:
        yield _made.get()
    finally:
        _loading.reset(token)
        _made.reset(made_token)
        _take_frame_modules()
        sys.modules.update(hidden)

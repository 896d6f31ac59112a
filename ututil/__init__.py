"""Test Ascend C operators with or without CANN."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ututil.api.assertion import assert_close
    from ututil.api.errors import KernelError, KernelWarning
    from ututil.api.loading import Kernel, Operator, load
    from ututil.api.runs import Run, run_of
    from ututil_dumps.base.errors import InputError
    from ututil_dumps.base.findings import Finding
    from ututil_simulators.host.matmul import matmul_tiling
    from ututil_simulators.host.opdef import Refusal

__all__ = [
    "Finding",
    "InputError",
    "Kernel",
    "KernelError",
    "KernelWarning",
    "Operator",
    "Refusal",
    "Run",
    "assert_close",
    "load",
    "matmul_tiling",
    "run_of",
]

_MODULES = {
    "ututil.api.assertion": ("assert_close",),
    "ututil.api.errors": ("KernelError", "KernelWarning"),
    "ututil.api.loading": ("Kernel", "Operator", "load"),
    "ututil.api.runs": ("Run", "run_of"),
    "ututil_dumps.base.errors": ("InputError",),
    "ututil_dumps.base.findings": ("Finding",),
    "ututil_simulators.host.matmul": ("matmul_tiling",),
    "ututil_simulators.host.opdef": ("Refusal",),
}


def __getattr__(name: str) -> Any:
    # Every command imports this package, and most of a small run is start-up.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

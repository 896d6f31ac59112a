"""Looks up Ascend C's names for Python kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import DTYPES
from ututil_dumps.base.element_types import ELEMENT_TYPES
from ututil_simulators.emulator.machine.block_cores import KERNEL_TYPES, OnUnit
from ututil_simulators.emulator.machine.events import PIPES
from ututil_simulators.emulator.machine.registry import find_type, is_instruction, running_core
from ututil_simulators.emulator.machine.tensors import GlobalTensor, LocalTensor, TPosition
from ututil_simulators.emulator.python.program import NotEmulated

_NAMES: dict[str, Any] = {name: dtype.type for name, dtype in DTYPES.items() if name != "bool"}
_NAMES |= {
    ELEMENT_TYPES[name].cpp: each for name, each in _NAMES.items() if ELEMENT_TYPES[name].cpp.endswith("_t")
}
_NAMES |= {"half": np.float16, "sizeof": lambda dtype: np.dtype(dtype).itemsize, "MASK_PLACEHOLDER": 0}
_NAMES |= {
    "GlobalTensor": GlobalTensor,
    "LocalTensor": LocalTensor,
    "TPosition": TPosition,
    "QuePosition": TPosition,
}
_NAMES |= {f"PIPE_{pipe}": f"PIPE_{pipe}" for pipe in (*PIPES, "ALL")}
_NAMES |= {name: name for name in KERNEL_TYPES}
_NAMES |= {"ASCEND_IS_AIC": OnUnit("cube"), "ASCEND_IS_AIV": OnUnit("vector")}


def look_up(name: str) -> Any:
    if name in _NAMES:
        return _NAMES[name]
    if name.startswith("_"):
        raise AttributeError(name)
    if is_instruction(name):
        return _caller(name)
    if found := find_type(name):
        return found
    raise NotEmulated(f"{name} is not emulated")


def _caller(name: str) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        return running_core().call_from_python(name, *arguments, **options)

    call.__name__ = call.__qualname__ = name
    return call

"""A copy of all that a core's next calls and their checks can depend on, apart from the tensors' values.

It follows attributes and containers without knowing them, so new state is covered by itself: if it changes
from turn to turn, no turn is skipped. An object narrows what counts with a method `steady_state`.
"""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from ututil_simulators.chips import Chip
from ututil_simulators.emulator.machine.core import Core, CoreId
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.rules import Rules
from ututil_simulators.emulator.machine.sites import Site
from ututil_simulators.emulator.machine.tensors import Tensor

# These never change, or their parts are among the roots.
_VALUES = (
    int,
    float,
    str,
    bytes,
    frozenset,
    range,
    type,
    type(None),
    Enum,
    np.dtype,
    FunctionType,
    MethodType,
)
_FIXED = (Chip, Core, CoreId, Machine, Memory, Operand, PreparedCall, Rules, Site, Tensor)
_LARGEST_ARRAY = 1 << 20  # bytes

_Parts = Callable[[Any, Core | None], Iterable[Any]]


def snapshot(core: Core | None, roots: Iterable[object]) -> list[Any]:
    """Two are equal only if nothing that can be reached from the roots has changed."""
    flat: list[Any] = []
    seen: dict[int, tuple[int, object]] = {}  # each is kept alive, so that no other takes its id
    states = (root.steady_state() if hasattr(type(root), "steady_state") else root for root in roots)  # type: ignore[attr-defined]
    pending = [state for state in states if state is not None]
    while pending:
        value = pending.pop()
        parts = _parts_of(type(value))  # type: ignore[arg-type]
        if parts is None:
            flat.append(value)
        elif id(value) in seen and type(value) is not tuple:
            flat.append(seen[id(value)][0])
        else:
            seen[id(value)] = len(flat), value
            before = len(pending)
            pending += parts(value, core)
            flat += type(value), len(pending) - before
            if type(value).__eq__ is object.__eq__:  # two buffers that look alike are still two
                flat.append(value)
    return flat


@functools.cache
def _parts_of(kind: type) -> _Parts | None:
    if issubclass(kind, _VALUES + _FIXED):
        return None
    if hasattr(kind, "steady_state"):
        return lambda value, core: [value.steady_state()]
    if issubclass(kind, np.ndarray | np.generic):
        return lambda value, core: [value.tobytes() if value.nbytes <= _LARGEST_ARRAY else object()]
    if issubclass(kind, Mapping):
        return _items
    if issubclass(kind, set):
        return lambda value, core: [frozenset(value)]
    if issubclass(kind, list | tuple | deque):
        return lambda value, core: value
    if issubclass(kind, bytearray):
        return lambda value, core: [bytes(value)]
    slots = [name for base in kind.__mro__ for name in vars(base).get("__slots__", ()) if name[:2] != "__"]
    return lambda value, core: [
        *(getattr(value, name, None) for name in slots),
        *getattr(value, "__dict__", {}).values(),
    ]


def _items(mapping: Mapping[Any, Any], core: Core | None) -> list[Any]:
    """Without what is kept about other cores, which are asleep."""
    return [part for item in mapping.items() if type(item[0]) is not Core or item[0] is core for part in item]

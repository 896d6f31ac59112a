"""Calls that the chip lacks, altogether or for these types or memories. The emulator computes them anyway."""

from collections.abc import Iterable, Sequence

import numpy as np

from ututil_dumps.base.dtypes import is_integer
from ututil_dumps.base.element_types import ELEMENT_TYPES
from ututil_dumps.base.findings import Severity
from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.modes import CopyState
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.tensors import Tensor

_LONG_NAMES = {each.short: name for name, each in ELEMENT_TYPES.items()}
_ANYWHERE = ("scalar", "cube-load")  # the costs of calls that need not work in UB
_COPY = "To keep the values, use DataCopy(dst, src, count), or use the source itself."


class DtypeCheck(Listener):
    def on_new_call(self, event: Event, call: PreparedCall) -> None:
        rules = call.rules
        if rules.types is None:
            return
        for tensor in call.operands.values():
            if isinstance(tensor, Tensor) and tensor.memory.space != "UB" and rules.cost not in _ANYWHERE:
                fix = "Put the tensor in UB: at VECIN, VECOUT or VECCALC."
                _report(event, f"has no {call.name} on a tensor in {tensor.memory.space}", fix)
                break
        allowed, given = rules.types_on(call.chip.family), _short(call.typed.dtype)
        if not allowed:
            # Such functions are built from instructions that the chip has, and public kernels do use them.
            severity: Severity = "warning" if rules.cost == "library" else "error"
            _report(event, f"is not documented to have {call.name}", None, severity)
        elif ">" in allowed[0]:
            _check_conversion(event, call, given, _short(call["dst"].dtype), allowed)
        elif given not in allowed:
            _report(event, f"has no {call.name} of {_spelt_out([given])}", _types_fix(allowed))
        if rules.requires and (lack := rules.requires(call)):
            _report(event, *lack)

    def on_new_effects(self, event: Event, call: PreparedCall) -> None:
        if not event.effects or not event.effects[0].atomic:
            return
        state = event.core.state(CopyState)
        if state.atomic and state.atomic_rules and state.atomic_dtype:  # Matmul has a switch of its own
            allowed = state.atomic_rules.types_on(call.chip.family)
            if _short(state.atomic_dtype) not in allowed:
                _report(event, f"has no atomic copy of {state.atomic_dtype}", _types_fix(allowed))


def _check_conversion(event: Event, call: PreparedCall, src: str, dst: str, allowed: Sequence[str]) -> None:
    pair, roundings = f"{src}>{dst}", call.rules.roundings
    lack = f"has no {call.name} from {_spelt_out([pair])}"
    if pair in allowed:
        modes = [f"CAST_{each}" for each in roundings[call.chip.family][pair]] if roundings else []
        if modes and call["mode"] not in modes:
            fix = f"Use one of the modes that it has: {', '.join(modes)}."
            if src == dst:
                fix = f"{_COPY} Within one type, Cast only rounds to whole numbers."
            _report(event, f"{lack} with {call['mode']}", fix)
    elif roundings:
        steps = [each for each in ("f32", "f16", "i32") if {f"{src}>{each}", f"{each}>{dst}"} <= set(allowed)]
        _report(event, lack, _COPY if src == dst else _detour(call.typed.dtype, call["dst"].dtype, steps))
    else:
        from_source = [each for each in allowed if each.startswith(f"{src}>")]
        _report(event, lack, _types_fix(from_source or allowed))


def _detour(src: np.dtype, dst: np.dtype, steps: Sequence[str]) -> str | None:
    """A type to cast through, if possible one that changes no value which `dst` can hold."""
    names = [_LONG_NAMES[each] for each in steps]
    for name in names:
        if np.can_cast(src, name) or (is_integer(src) and is_integer(dst) and np.can_cast(dst, name)):
            return f"Cast to {name} first."
    return f"Cast through {names[0]} if it holds your values; others change on the way." if names else None


def _types_fix(allowed: Sequence[str]) -> str:
    return f"Use one of the types that it has: {_spelt_out(allowed)}."


def _short(dtype: np.dtype) -> str:
    """As declarations spell it."""
    return ELEMENT_TYPES[dtype.name].short if dtype.name in ELEMENT_TYPES else dtype.name


def _spelt_out(types: Iterable[str]) -> str:
    """For a message: "f16>i8" is "float16 to int8"."""
    return ", ".join(" to ".join(_LONG_NAMES.get(each, each) for each in entry.split(">")) for entry in types)


def _report(event: Event, lack: str, fix: str | None, severity: Severity = "error") -> None:
    event.report("invalid-argument", f"{event.core.chip.name} {lack}", severity, fix=fix)

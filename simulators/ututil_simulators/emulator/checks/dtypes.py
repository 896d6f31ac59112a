"""Calls that the chip lacks, altogether or for these types or memories. The emulator computes them anyway."""

from typing import Any

from ututil_dumps.base.findings import Severity
from ututil_simulators.emulator.instructions.copy.copies import CopyState
from ututil_simulators.emulator.instructions.support import ATOMIC_TYPES, CALLS, CASTS, short_name, spelt_out
from ututil_simulators.emulator.machine.events import Event, Listener
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.emulator.machine.tensors import Tensor

_COMPARISONS = ("Compare", "Compares", "CompareScalar")


class DtypeCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._chip = machine.launch.chip
        self._sound: set[tuple[Any, ...]] = set()

    def on_instruction(self, event: Event) -> None:
        name, arguments = event.name, event.arguments
        if name in CALLS or name == "Cast":
            if not isinstance(arguments[0], Tensor) or event.effects[0].dst.memory.space == "REG":
                return
            target = arguments[0]
            source = arguments[1] if isinstance(arguments[1], Tensor) else target
            if not target.memory.space == source.memory.space == "UB":
                stray = source if target.memory.space == "UB" else target
                fix = "Vector calls work on VECIN, VECOUT and VECCALC."
                self._report(event, f"has no {name} on a tensor in {stray.memory.space}", fix)
            dst, src = target.dtype, source.dtype
            mode = next((each for each in arguments[2:4] if isinstance(each, str)), "")
            key = name, dst, src, mode
            if key not in self._sound and not self._check(event, short_name(src), short_name(dst), mode):
                self._sound.add(key)
        elif event.effects and event.effects[0].atomic:
            dtype, allowed = event.core.state(CopyState).atomic_dtype, ATOMIC_TYPES[self._chip.family]
            if dtype is not None and short_name(dtype) not in allowed:
                self._report(event, f"has no atomic copy of {dtype}", f"It has {spelt_out(allowed)}.")

    def _check(self, event: Event, src: str, dst: str, mode: str) -> bool:
        """True if it found a fault."""
        if event.name == "Cast":
            return self._check_cast(event, src, dst, mode.removeprefix("CAST_"))
        support = CALLS[event.name]
        allowed = support.types[self._chip.family]
        if not allowed:
            # Such functions are built from instructions that the chip has, and public kernels do use them.
            severity: Severity = "warning" if support.library else "error"
            return self._report(event, f"is not documented to have {event.name}", None, severity)
        given = f"{src}>{dst}" if ">" in allowed[0] else src if event.name in _COMPARISONS else dst
        if given not in allowed:
            return self._report(
                event, f"has no {event.name} of {spelt_out([given])}", f"It has {spelt_out(allowed)}."
            )
        if event.name in _COMPARISONS and self._chip.int32_compares_eq_only and src == "i32" and mode != "EQ":
            return self._report(event, f"compares int32 by EQ only, not by {mode}", "Cast to float32 first.")
        return False

    def _check_cast(self, event: Event, src: str, dst: str, mode: str) -> bool:
        casts, pair = CASTS[self._chip.family], f"{src}>{dst}"
        if pair not in casts:
            steps = [
                each for each in ("f32", "f16", "i32") if {f"{src}>{each}", f"{each}>{dst}"} <= set(casts)
            ]
            fix = f"Cast to {spelt_out(steps[:1])} first." if steps else None
            return self._report(
                event, f"has no Cast from {spelt_out([pair])}", "Copy instead." if src == dst else fix
            )
        if mode not in casts[pair]:
            modes = ", ".join(f"CAST_{each}" for each in casts[pair])
            return self._report(
                event, f"has no Cast from {spelt_out([pair])} with CAST_{mode}", f"It has {modes}."
            )
        return False

    def _report(self, event: Event, lack: str, fix: str | None, severity: Severity = "error") -> bool:
        event.report("invalid-argument", f"{self._chip.name} {lack}", severity, fix=fix)
        return True

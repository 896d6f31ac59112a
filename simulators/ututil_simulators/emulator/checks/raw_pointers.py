"""Scalar accesses to UB through a raw pointer, which belongs to no buffer."""

import functools
import re

from ututil_simulators.emulator.checks.state.scalars import ScalarGroup, scalar_groups
from ututil_simulators.emulator.machine.buffers import Allocator
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener, ScalarAccesses, Site
from ututil_simulators.emulator.machine.machine import Machine

# `name = (type*)tensor.GetPhyAddr(`, in either spelling of the cast.
_TAKEN = re.compile(r"(\w+)\s*=\s*(?:reinterpret_cast\s*<|\()([\w\s:]+)\*\s*[>)][^;=]*GetPhyAddr\b")


class RawPointerCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._plain_pointer = functools.cache(self._find_plain_pointer)

    def on_scalars(self, core: Core, accesses: ScalarAccesses) -> None:
        if accesses.memory.space != "UB" or accesses.buffers.min() >= 0:
            return
        for group in scalar_groups(core, accesses):
            if group.operand.buffer is None:
                self._check_space(group)
                if not _check_run(core, group) and accesses.addressed not in (0, -1):
                    _check_jump(core, group, accesses)

    def _check_space(self, group: ScalarGroup) -> None:
        if found := self._plain_pointer(group.event.site):
            name, line = found
            group.event.report(
                "out-of-bounds",
                f"{name} is an offset in UB, but the cast of line {line} makes it a plain pointer, "
                "which points elsewhere on the chip",
                fix="Put __ubuf__ into the pointer's type and into the cast.",
            )

    def _find_plain_pointer(self, site: Site) -> tuple[str, int] | None:
        """A pointer that this line follows, and that was last set by a cast without an address space."""
        text = self.machine.findings.source_text
        names = set(
            re.findall(r"(\w+)\s*(?:\[|->)", text(site)) + re.findall(r"[=(,;]\s*\*(\w+)", f";{text(site)}")
        )
        for line in range(site.line, 0, -1):
            code = text(Site(site.file, line)).partition("//")[0]
            if (taken := _TAKEN.search(code)) and taken[1] in names and _is_plain(taken[2]):
                return taken[1], line
            if line < site.line:  # where it is set in another way, or is a parameter, the trail ends
                names -= set(re.findall(r"(\w+)\s*=(?!=)", code) + re.findall(r"\*\s*(\w+)\s*[,)]", code))
            if not names:
                break
        return None


def _is_plain(pointee: str) -> bool:
    """One word is the element's type. A second may be an address space, or a macro for one."""
    return len(set(pointee.split()) - {"const", "volatile", "unsigned"}) == 1


def _check_run(core: Core, group: ScalarGroup) -> bool:
    """A loop that walks out of a buffer. It is a warning, since kernels do treat neighbours as one."""
    operand = group.operand
    if not operand.contiguous:
        return False
    for buffer in core.state(Allocator).buffers:
        end = buffer.start + buffer.size
        if buffer.memory is operand.memory and buffer.start <= operand.low < end < operand.high:
            group.event.report(
                "out-of-bounds",
                f"{group.event.name} walks {operand.high - end} bytes past the end of the {buffer.name}",
                "warning",
                buffer=buffer.name,
                fix="Check the loop's bound, or give InitBuffer the size in bytes of the largest use.",
            )
            return True
    return False


def _check_jump(core: Core, group: ScalarGroup, accesses: ScalarAccesses) -> None:
    """A pointer cannot have come from a buffer whose address was never taken."""
    offsets = accesses.offsets[group.members]
    buffers = [each for each in core.buffers if each.memory is accesses.memory]
    for each in buffers:
        if each.is_variable or accesses.addressed >> each.index % 64 & 1:
            offsets = offsets[(offsets < each.start) | (offsets >= each.start + each.size)]
    if len(offsets):
        hit = next((each for each in reversed(buffers) if 0 <= offsets[0] - each.start < each.size), None)
        place = f"the {hit.name}, whose address was never taken" if hit else "no buffer"
        group.event.report(
            "out-of-bounds",
            f"{group.event.name} through a raw pointer reaches byte {offsets[0]} of UB, which is in {place}",
            "warning",
            buffer=hit.name if hit else "UB",
            fix="Check the index against the size of the buffer that the pointer came from.",
        )

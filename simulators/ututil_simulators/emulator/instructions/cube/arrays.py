"""Arrays that are declared in the cube's memories, such as `__cbuf__ half a[256]`."""

from collections import Counter
from dataclasses import dataclass, field

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import align_up
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Buffer

# Each qualifier's memory, and the multiple that its arrays start on.
_QUALIFIERS = {
    "__cbuf__": ("L1", 32),
    "__ca__": ("L0A", 512),
    "__cb__": ("L0B", 512),
    "__cc__": ("L0C", 1024),
    "__biasbuf__": ("BT", 64),
    "__fbuf__": ("FB", 128),
}


@dataclass
class _Places:
    """For all cores, which must agree on an address in L1 whatever else each of them declares."""

    starts: dict[tuple[object, ...], int] = field(default_factory=dict)
    used: Counter[str] = field(default_factory=Counter)


class _Declared(Counter[object]):
    """How often a core has met each declaration: once for each instance of its template."""


@instruction("StaticArray")
def static_array(core: Core, qualifier: str, name: str, size: int) -> int:
    (space, unit), places, declared = (
        _QUALIFIERS[qualifier],
        core.machine.state(_Places),
        core.state(_Declared),
    )
    memory, declaration = core.memory(space), (space, core.site.file, core.site.line, name, size)
    declared[declaration] += 1
    key = *declaration, declared[declaration]
    if key not in places.starts:
        places.starts[key] = places.used[space]
        places.used[space] += align_up(size, unit)
    start = places.starts[key]
    if start + size > memory.size:
        raise Fault(
            "capacity",
            f"with {name}, the {qualifier} arrays need {start + size} bytes, "
            f"but {space} on {core.chip.name} holds {memory.size}",
            buffer=space,
            fix="Use smaller arrays.",
        )
    core.buffers.append(
        Buffer(len(core.buffers), memory, qualifier, start, align_up(size), core.site, "plain")
    )
    return start

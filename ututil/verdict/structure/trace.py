"""A run's instructions with the accidents taken out: no ticks, and names in place of addresses and flags."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ututil_dumps.base.manifest import SourceLine


class Access(NamedTuple):
    """An operand, less its address."""

    written: bool
    dtype: str
    shape: tuple[int, ...]
    layout: str  # as in the dumps
    # Bytes from its address: the lowest that it touches, and one past the highest.
    low: int
    high: int


@dataclass(eq=False)
class Region:
    """A tensor, or a stretch of memory that overlapping accesses tie together. It can be moved as a whole."""

    memory: str
    start: int
    size: int
    name: str = ""  # a tensor's own, or by order of first use
    anchor: str = ""  # what identifies it in any run, if anything does: a tensor's place among the arguments
    written: bool = False


class Operand(NamedTuple):
    access: Access
    region: Region
    offset: int


class Step(NamedTuple):
    number: int  # among its core's instructions
    tick: int  # only for their order
    pc: int
    pipe: str
    name: str
    operands: tuple[Operand, ...]
    constants: str  # all else that it was given
    moves_data: bool  # as flags, barriers and scalar arithmetic do not


class Difference(NamedTuple):
    """Where a core first differs: an index into each run's steps, or None if that run has no counterpart."""

    core: str
    what: str
    this: list[Step]
    this_at: int | None
    other: list[Step]
    other_at: int | None


@dataclass
class Trace:
    emulated: bool
    # Each core's steps, in lists whose order does not depend on timing: one if emulated, else one per pipe.
    cores: dict[str, dict[str, list[Step]]] = field(default_factory=dict)
    sources: dict[int, SourceLine] = field(default_factory=dict)
    limits: list[str] = field(default_factory=list)

    def spell(self, step: Step) -> str:
        """Such as `Add UB#2 float16[128] <- UB#0 UB#1, 128`."""
        words, form = [step.name or step.pipe], None
        for index, (access, region, offset) in enumerate(step.operands):
            if not access.written and (index == 0 or step.operands[index - 1].access.written):
                words.append("<-")
            words.append(f"{region.name}{offset:+}" if offset else region.name)
            if self.emulated and form != (form := (access.dtype, access.shape, access.layout)):
                words.append(f"{access.dtype}{list(access.shape)}{access.layout and '/'}{access.layout}")
        return " ".join(words) + (f"{',' * bool(step.operands)} {step.constants}" if step.constants else "")

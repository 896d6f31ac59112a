"""What an instruction declares beside its meaning. The machine and the checks read it from here.

Rules name a call's operands as its function names its parameters.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.events import Effect
    from ututil_simulators.emulator.machine.modes import Mode
    from ututil_simulators.emulator.machine.prepared import PreparedCall

# Calls of one class take about the same time for the same amount of data.
Cost = Literal[
    "scalar",  # sets or reads a register, or hands out memory
    "sync",
    "copy",
    "vector",
    "slow-vector",  # division, roots, Exp and Ln
    "cast",
    "reduce",
    "rearrange",
    "sort",
    "library",  # built from several vector instructions
    "register",
    "cube-load",
    "cube",
    "fixpipe",
    "matmul",  # built from copies, cube and fixpipe instructions
]
# Where a vector call's destination may lie, relative to its sources.
Overlap = Literal[
    "lanes",  # within a repeat the same place or apart, and no repeat reads what an earlier one wrote
    "accumulates",  # as "lanes", but a repeat stride of 0 may add up in one place
    "updates",  # as "lanes", and its first source is the destination itself
    "spreads",  # as "lanes", where each source element fills a data block
    "reduces",  # no result lies on what a later repeat reads
    "apart",  # not on any source
    "anywhere",
]
# The identities by which arbitrary integers cancel: x * 0, x - x, x & 0 and x | ~0.
Algebra = Literal["product", "difference", "and", "or"]
Condition = Callable[["PreparedCall"], bool]


class Wait(NamedTuple):
    """Inside the call, `target` waits for `source`. Without a target it is a barrier on `source`."""

    source: str
    target: str | None = None
    before: bool = False  # it comes before the call's own work, and not after
    when: Condition | None = None


class Leaves(NamedTuple):
    """Fields of a mode, as they stand after the call. A value may be a function of the call."""

    mode: type["Mode"]
    fields: Mapping[str, Any]
    when: Condition | None = None


class Scratch(NamedTuple):
    """How many bytes of the operand `scratch` the call overwrites, given the call and its first effect."""

    size: Callable[["PreparedCall", "Effect"], int]
    shrinks: bool = True  # it makes do with a smaller tensor
    from_stack: bool = False  # without the operand, it takes what TPipe has not handed out
    apart: bool = False  # it must not lie on another operand
    least: Callable[["PreparedCall"], int] | None = None  # bytes, without which the call breaks
    always: Condition | None = None  # when a library that works in registers needs it too


class Limit(NamedTuple):
    """The largest value that the hardware takes for an operand, or for a field such as "params.blockLen"."""

    path: str
    most: int | Callable[["PreparedCall"], int]
    fix: str


@dataclass(frozen=True)
class Rules:
    cost: Cost = "scalar"
    # Names for what the function takes as `*rest`: forms between "|", with optional parts in brackets.
    rest: str = ""
    # Element types, for one or more chip families; a later key overrides an earlier one, and a family that
    # no key names lacks the call. "a>b" is a type of `typed` with a type of `dst`. None allows any type.
    types: Mapping[str, str] | None = None
    typed: str = "dst"  # the operand whose type counts; of several, the first that is no scalar
    roundings: Mapping[str, Mapping[str, tuple[str, ...]]] | None = None  # by family and "a>b", for `mode`
    # For a rule that only this call has: what the chip lacks and the advice, or None if all is well.
    requires: Callable[["PreparedCall"], tuple[str, str] | None] | None = None
    # Bytes of alignment, from the element's size, for operands that need less than their memory's usual.
    alignment: Mapping[str, Callable[[int], int]] = field(default_factory=dict)
    overlap: Overlap = "lanes"
    limits: tuple[Limit, ...] = ()
    drops_tail: bool = False  # it moves only the whole data blocks within `count`
    scratch: Scratch | None = None
    borrows: Callable[["PreparedCall"], int] | None = None  # bytes at the top of UB that it overwrites
    waits: tuple[Wait, ...] = ()
    leaves: tuple[Leaves, ...] = ()
    algebra: Algebra | None = None
    # Its effects follow from its operands and the core's modes alone, so they can be kept and run again.
    reusable: bool = False
    counts: bool = False  # its answer follows from the core's earlier calls, and not from which core asks
    varying: str | None = None  # a scalar operand that reaches the effects only through `WithScalar`

    def types_on(self, family: str) -> tuple[str, ...]:
        cells = [cell for families, cell in (self.types or {}).items() if family in families.split()]
        return tuple(cells[-1].split()) if cells else ()

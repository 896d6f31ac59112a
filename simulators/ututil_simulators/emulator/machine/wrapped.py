"""Numbers that compiled code has put into a variable that is too narrow for them."""

from dataclasses import dataclass, field

from ututil_simulators.emulator.machine.events import Site


@dataclass
class WrappedValues:
    # By what was left of it: the number, the variable's bits, and the place.
    by_rest: dict[int, tuple[int, int, Site]] = field(default_factory=dict)

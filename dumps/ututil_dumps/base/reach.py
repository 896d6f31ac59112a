"""What some runs reached of the user's code, in a form that adds up over cases, cores and builds."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Line(NamedTuple):
    file: str
    line: int


class Branch(NamedTuple):
    """One way out of a decision."""

    file: str
    line: int
    decision: int  # among those of its line
    way: int


class Key(NamedTuple):
    kernel: str
    key: int


@dataclass
class Reach:
    lines: set[Line] = field(default_factory=set)  # those that some build has code for
    # The last line of each statement, by its first. The compiler drops some, such as those of other keys.
    statements: dict[Line, int] = field(default_factory=dict)
    branches: dict[Branch, int] = field(default_factory=dict)  # with the line that each leads to, or 0
    keys: set[Key] = field(default_factory=set)
    reached: set[Line | Branch] = field(default_factory=set)
    reached_keys: set[Key] = field(default_factory=set)
    host_files: set[str] = field(default_factory=set)

    def add(self, other: "Reach") -> None:
        for name, value in vars(other).items():
            getattr(self, name).update(value)

    def gains_from(self, other: "Reach") -> bool:
        return not (other.reached <= self.reached and other.reached_keys <= self.reached_keys)

"""What `ututil show` asks of a replay, and what it gets back."""

from typing import Any, Literal, NamedTuple

import msgspec


class Question(NamedTuple):
    file: str  # or the end of its path
    path: str  # the same, taken from the current folder
    line: int
    core: str | None  # a block's number or a core's label; None is the first that comes to the line
    iteration: int  # from 0; -1 is the last


class Held(msgspec.Struct, kw_only=True):
    """The elements of one tensor that a call read, as they were before it, or wrote."""

    name: str  # of the call's parameter
    role: Literal["read", "written"]
    where: str
    dtype: str
    values: Any  # an array, or nested lists in JSON
    saved: str | None = None


class SeenCall(msgspec.Struct):
    name: str
    file: str
    line: int
    tensors: list[Held]


class Look(msgspec.Struct):
    """What `show --json` prints."""

    case: str
    core: str
    iteration: int
    iterations: int
    calls: list[SeenCall]

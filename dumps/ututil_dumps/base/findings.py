"""What a check reports about a kernel."""

from typing import Literal

import msgspec

Kind = Literal[
    "out-of-bounds",
    "misaligned",
    "uninitialized",
    "use-after-free",
    "queue-misuse",
    "capacity",
    "pipe-race",
    "core-race",
    "thread-race",
    "stream-race",
    "host-access",
    "deadlock",
    "unwritten-output",
    "truncation",
    "invalid-argument",
    "inference",
    "device-compiler",
    "crash",
    "timeout",
    "unsupported",
]
Severity = Literal["error", "warning"]


class Caller(msgspec.Struct, frozen=True):
    """A line that calls a function."""

    file: str
    line: int


class Party(msgspec.Struct, frozen=True):
    """The other side of a finding: the earlier access of a race, the free before a use."""

    what: str
    core: int | None = None
    pipe: str | None = None
    file: str | None = None
    line: int | None = None
    callers: tuple[Caller, ...] = ()
    thread: int | None = None


class Finding(msgspec.Struct, kw_only=True):
    kind: Kind
    severity: Severity = "error"
    core: int | None = None  # block index of the first core that showed it
    thread: int | None = None  # in SIMT code: its index in that block
    file: str | None = None
    line: int | None = None
    callers: tuple[Caller, ...] = ()  # how the kernel came to that line, innermost first
    inside: tuple[Caller, ...] = ()  # the lines of a library that the line called, innermost first
    message: str
    source: str | None = None  # the text of that line, so that reports need only the dump tree
    pipe: str | None = None
    buffer: str | None = None
    other: Party | None = None
    fix: str | None = None  # the usual remedy
    count: int = 1  # repeats across tiles and cores are merged into one finding
    cores: list[int] = []
    stopped: bool = False  # the kernel could not go on from here, so no waiver applies
    waived: str | None = None  # the case's reason; a waived error does not fail the case

    @property
    def fails_case(self) -> bool:
        return self.severity == "error" and not self.waived

    @property
    def all_cores(self) -> list[int]:
        return self.cores or ([] if self.core is None else [self.core])

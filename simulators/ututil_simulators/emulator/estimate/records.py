"""What an estimate tells. Pipes are named as in the dumps."""

from typing import Literal

import msgspec

from ututil_dumps.base.findings import Caller

AdviceKind = Literal[
    "single-buffer", "small-copy", "idle-cores", "imbalance", "barrier", "bank-conflict", "scalar-loop"
]


class NoEstimate(Exception):
    """Its text says why a run has none."""


class PathLine(msgspec.Struct, kw_only=True):
    """One line's part of the chain of instructions that decides when the launch ends."""

    file: str
    line: int
    callers: tuple[Caller, ...]
    pipe: str
    name: str
    cycles: int
    share: float


class BufferUse(msgspec.Struct, kw_only=True):
    """What one InitBuffer reserved."""

    file: str
    line: int
    position: str
    count: int
    bytes: int  # of all `count` together


class MemoryPeak(msgspec.Struct, kw_only=True):
    space: str  # UB or L1
    peak: int  # the end of the highest bytes that were reserved or touched, on any core
    capacity: int
    buffers: list[BufferUse]


class CoreEstimate(msgspec.Struct, kw_only=True):
    core: str
    cycles: int
    busy: dict[str, float]  # by pipe, as a share of those cycles


class Estimate(msgspec.Struct, kw_only=True):
    cycles: int  # with the launch
    microseconds: float
    bound: str  # the pipe with the largest part of the critical path
    launch_cycles: int
    memory_share: float  # how much of the time the memory behind L2, which all cores share, was busy
    busy: dict[str, float]  # by pipe, the mean share of the time over the cores that use it
    cores: list[CoreEstimate]
    critical_path: list[PathLine]  # the longest first
    memories: list[MemoryPeak]
    notes: list[str]


class Advice(msgspec.Struct, kw_only=True):
    kind: AdviceKind
    file: str
    line: int
    message: str
    saves_microseconds: float  # an estimate, for this change alone
    saves_share: float
    callers: tuple[Caller, ...] = ()

"""A run's profile. Times are in cycles, and are None for an emulated run, whose ticks give only order."""

from typing import Literal

import msgspec

from ututil_dumps.base.findings import Caller
from ututil_dumps.formats.reader import Problem
from ututil_simulators.emulator.estimate.records import Advice, Estimate


class PipeProfile(msgspec.Struct, kw_only=True):
    instructions: int  # retired
    busy: int | None = None  # cycles in which it had work in flight; flags and barriers are not work
    utilisation: float | None = None  # that, as a share of the core's cycles


class CoreProfile(msgspec.Struct, kw_only=True):
    core: str
    instructions: int
    first_tick: int | None  # of those retired
    last_tick: int | None
    pipes: dict[str, PipeProfile]
    cycles: int | None = None  # from the first issue to the last retire
    # None where the dumps do not tell.
    gm_bytes_read: int | None = None
    gm_bytes_written: int | None = None
    icache_misses: int | None = None


class HotPc(msgspec.Struct, kw_only=True):
    """One instruction of the kernel, over all cores."""

    pc: int
    pipe: str
    name: str
    count: int
    cycles: int | None = None  # summed from issue to retire, so calls that overlap each count in full
    file: str | None = None
    line: int | None = None
    callers: tuple[Caller, ...] = ()  # innermost first


class FlagWait(msgspec.Struct, kw_only=True):
    core: str
    pc: int
    pipe: str  # that waits
    waits_for: str | None  # the pipe that sets the flag
    flag: int | None
    issue: int
    cycles: int
    ended: bool = True  # False if it was still waiting when the log stopped


class RunProfile(msgspec.Struct, kw_only=True):
    dump_dir: str
    name: str
    ticks: Literal["cycles", "order"]
    cores: list[CoreProfile]
    slowest_core: str | None = None  # by cycles or, in an emulated run, by instructions
    imbalance: float | None = None  # the slowest core over the mean of all
    estimate: Estimate | None = None  # of an emulated run, on a chip for which there are figures
    advice: list[Advice] = []
    hot_pcs: list[HotPc] = []
    flag_waits: list[FlagWait] = []
    problems: list[Problem] = []
    notes: list[str] = []

"""Verdicts as records. `--json` prints exactly these; every other report is rendered from them."""

from typing import Any, Literal

import msgspec

from ututil_dumps.base.explanation import Explanation
from ututil_dumps.base.findings import Caller, Finding
from ututil_dumps.base.manifest import Printed

# "running" and "unconfirmed" come from the watcher alone.
Status = Literal["passed", "failed", "error", "skipped", "running", "unconfirmed", "not compared"]
Attribution = Literal["traced", "decoded", "assumed"]
# JSON has no NaN, Inf or complex numbers, so those are text: "nan", "inf", "-inf", "(1+2j)".
Value = int | float | str


class Mismatch(msgspec.Struct, kw_only=True):
    index: int  # into the flattened tensor
    actual: Value
    expected: Value
    core: int | None = None
    file: str | None = None
    line: int | None = None
    position: tuple[int, ...] = ()  # the same index, by dimension
    unit: str = ""
    thread: int | None = None  # of SIMT code: its index in the block
    source: str = ""  # the text of the line
    callers: tuple[Caller, ...] = ()  # of that line, innermost first
    pc: int | None = None  # of the store; all that a real dump tells of its place
    unwritten: bool = False


class Errors(msgspec.Struct, frozen=True):
    """The worst errors among pairs of finite values. Where 0 is expected there is no relative error."""

    absolute: float = 0.0
    relative: float = 0.0
    ulp: float = 0.0


class CoreResult(msgspec.Struct, kw_only=True):
    core: int  # the block index
    elements: int  # those that it was the last to write
    mismatches: int
    unit: str = ""  # the sub-core, such as veccore1, where the dumps name one
    worst: Errors = Errors()


class Pattern(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: str
    message: str
    file: str | None = None  # where a NaN or an Inf arose
    line: int | None = None


class OutputResult(msgspec.Struct, kw_only=True):
    name: str
    passed: bool
    elements: int
    mismatches: int  # elements outside the tolerance; a rule may allow a share of them
    unwritten: int = 0
    attribution: Attribution
    cores: list[CoreResult] = []
    first_mismatch: Mismatch | None = None
    patterns: list[Pattern] = []
    dtype: str = ""
    shape: tuple[int, ...] = ()
    rule: str = ""  # as applied, with its parameters
    reasons: list[str] = []  # why it did not pass
    vendor_note: str | None = None  # where the vendor's comparer would have said otherwise
    worst: Errors = Errors()
    first_mismatches: list[Mismatch] = []
    culprit: Mismatch | None = None  # an element that fails the output alone, whatever outliers are allowed
    unwritten_ranges: list[tuple[int, int]] = []  # the first few, each as start and stop
    unwritten_range_count: int = 0
    unattributed: int = 0  # elements under no store, where that is no fault or proves nothing


class CoreWork(msgspec.Struct, kw_only=True):
    """One core in two runs: each pair has this run's figure, then the other's. An idle core has 0."""

    core: str
    instructions: tuple[int, int]
    cycles: tuple[int | None, int | None]  # None where ticks give only order


class ShownInstruction(msgspec.Struct, kw_only=True):
    number: int  # among its core's
    text: str
    differs: bool = False
    file: str | None = None
    line: int | None = None
    source: str = ""


class StructureResult(msgspec.Struct, kw_only=True):
    kind: Literal["alpha", "graph"]
    same: bool
    message: str
    limits: str = ""  # what these dumps did not allow to be compared
    differing_cores: list[str] = []
    # The first difference, among its neighbours, in this run and in the other.
    this: list[ShownInstruction] = []
    other: list[ShownInstruction] = []


class Against(msgspec.Struct, kw_only=True):
    """A run beside another. The case's `outputs` then have the other run's values as the expected ones."""

    other: str  # its dump folder or stored file
    other_facts: str = ""
    cores: list[CoreWork] = []
    measure: Literal["cycles", "estimate", "instructions"] | None = None  # of the slowdown
    estimated_microseconds: tuple[float, float] | None = None  # of this run and the other
    why_no_estimate: str = ""  # of two emulated runs
    slowdown: float | None = None  # in percent; negative if this run is the faster
    structure: StructureResult | None = None


class Explained(msgspec.Struct):
    """The element that `diff --explain` asked about."""

    trace: Explanation
    dtype: str
    expected: Value | None = None


class CaseResult(msgspec.Struct, kw_only=True):
    name: str
    status: Status
    simulator: str = ""
    block_dim: int = 0  # blocks launched
    only_blocks: tuple[int, ...] | None = None  # those that ran, if the verdict is partial
    active_cores: int | None = None  # the cores and sub-cores that ran anything, in a run with no manifest
    dump_dir: str | None = None
    message: str = ""
    outputs: list[OutputResult] = []
    findings: list[Finding] = []
    op_type: str = ""
    mode: str = ""
    soc: str = ""
    simulator_reason: str = ""
    seed: int | None = None
    case_file: str | None = None
    seconds: float = 0.0
    printed: list[Printed] = []
    tiling: dict[str, Any] = {}
    tiling_key: int | None = None
    refused_by: str | None = None  # "tiling" or "OpDef", where the operator rejected the call
    notes: list[str] = []  # what a reader should know that does not change the status
    against: Against | None = None
    explained: Explained | None = None


def exit_status(results: list[CaseResult]) -> int:
    """0 if all that was compared passed, 1 if any did not, 2 if nothing was compared."""
    statuses = {result.status for result in results} - {"skipped", "not compared"}
    return int(statuses != {"passed"}) if statuses else 2

"""Verdicts as records. `--json` prints exactly these; every other report is rendered from them."""

from typing import Any, Literal

import msgspec

from dumps.findings import Finding
from dumps.manifest import Printed

# "running" and "unconfirmed" come from the watcher alone.
Status = Literal["passed", "failed", "error", "skipped", "running", "unconfirmed"]


class Mismatch(msgspec.Struct, kw_only=True):
    index: int  # into the flattened tensor
    actual: int | float | str  # JSON has no NaN or Inf, so those are "nan", "inf" and "-inf"
    expected: int | float | str
    core: int | None = None
    file: str | None = None
    line: int | None = None


class CoreResult(msgspec.Struct, kw_only=True):
    core: int  # the block index
    elements: int
    mismatches: int


class Pattern(msgspec.Struct, frozen=True):
    kind: str
    message: str


class OutputResult(msgspec.Struct, kw_only=True):
    name: str
    passed: bool
    elements: int
    mismatches: int
    unwritten: int = 0
    attribution: Literal["traced", "decoded", "assumed"]
    cores: list[CoreResult] = []
    first_mismatch: Mismatch | None = None
    patterns: list[Pattern] = []


class CaseResult(msgspec.Struct, kw_only=True):
    name: str
    status: Status
    simulator: str = ""
    block_dim: int = 0  # blocks launched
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


def exit_status(results: list[CaseResult]) -> int:
    """0 if all that ran passed, 1 if any did not, 2 if nothing ran."""
    statuses = {result.status for result in results} - {"skipped"}
    if not statuses:
        return 2
    return 0 if statuses == {"passed"} else 1

"""What `ututil check` finds."""

from pathlib import Path
from typing import Literal

import msgspec

from ututil_dumps.base.findings import Finding


class Checked(msgspec.Struct, kw_only=True):
    """One kernel with its host code, on one chip."""

    path: Path
    soc: str
    status: Literal["passed", "failed"] = "failed"
    stage: Literal["host", "kernel"] | None = None  # the build that failed
    error: str | None = None
    findings: list[Finding] = []
    op_type: str | None = None
    kernel: Path | None = None
    dtypes: dict[str, str] = {}
    tiling_key: int = 0
    template_args: tuple[str, ...] = ()
    libraries: tuple[Path, ...] = ()

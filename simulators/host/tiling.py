"""Completes a launch by calling the operator's tiling function."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dumps.errors import InputError
from simulators.chips import Chip
from simulators.host.opdef import Operator
from simulators.launch import Launch


class Tiled(NamedTuple):
    launch: Launch
    values: dict[str, Any]  # the tiling struct's fields, for the report


def find_operator(
    kernel: Path, chip: Chip, include_dirs: Sequence[Path] = (), defines: Mapping[str, str] | None = None
) -> Operator | None:
    """The project that a kernel file belongs to; None if there is no `op_host/` beside its `op_kernel/`."""
    if not any(p.name == "op_kernel" and (p.parent / "op_host").is_dir() for p in kernel.absolute().parents):
        return None
    raise InputError(f"{kernel}: host tiling is not available yet")


def apply_tiling(operator: Operator, launch: Launch) -> Tiled:
    """`launch.block_dim` is the core count that the tiling function is told. Raises Refusal."""
    raise InputError(f"{operator.kernel}: host tiling is not available yet")

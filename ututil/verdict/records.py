"""A run as the verdict sees it, whichever tool left its files."""

from pathlib import Path

import msgspec
import numpy as np

from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.manifest import Manifest
from ututil_dumps.formats.writes import Writes


class Given(msgspec.Struct, frozen=True):
    """What the user says about a run, where its files do not tell or should be overruled."""

    actual: tuple[Path, ...] = ()  # a file for each output, in order
    expected: tuple[Path, ...] = ()
    data: Path | None = None  # op_ut_run's --data_path, where that is not beside the dumps
    dtype: np.dtype | None = None
    expected_dtype: np.dtype | None = None
    rule: Rule | None = None
    block_dim: int | None = None
    strict: bool = False  # warnings fail the run, even if it was not made so


class Output(msgspec.Struct):
    name: str
    actual: np.ndarray
    expected: np.ndarray | None
    rule: Rule
    address: int | None = None
    prefilled: bool = False
    ignored: bool = False
    shared_file: Path | None = None  # where op_ut_run keeps it, for every mode alike


class Run(msgspec.Struct):
    dump_dir: Path
    manifest: Manifest  # made up from what there is, for a tree without one
    outputs: list[Output]
    writes: Writes
    complete: bool = False  # whether the writes are all that there were
    managed: bool = True  # whether ututil made the run, and so knows its seed
    active_cores: int | None = None  # counted where there is no manifest
    notes: list[str] = msgspec.field(default_factory=list)

"""What the parent knows of a case, and where one run of it leaves its files."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import xxhash

from ututil.results import CaseResult, Status
from ututil.settings import Settings

if TYPE_CHECKING:
    from ututil.cases.case import Case

# One ca simulation can take many minutes.
DEFAULT_TIMEOUTS = {"pv": 300.0, "ca": 7200.0}
_LONGEST_NAME = 180  # bytes; file systems allow 255, and the files add to it


def file_name(name: str) -> str:
    """A user's name as one part of a path. One that has to change gains a hash, so that two stay apart."""
    safe = re.sub(r"^\.|[/\\\x00-\x1f\x7f]", "_", name)
    encoded = safe.encode(sys.getfilesystemencoding(), errors="replace")
    if os.fsdecode(encoded) == name and 0 < len(encoded) <= _LONGEST_NAME:
        return name
    suffix = xxhash.xxh32_hexdigest(name.encode(errors="replace"))
    return f"{encoded[:_LONGEST_NAME].decode(errors='ignore')}-{suffix}"


class Listed(msgspec.Struct, frozen=True, kw_only=True):
    """A case without its data and functions."""

    file: Path
    name: str
    short_name: str
    op_type: str
    socs: tuple[str, ...] | None = None
    default_soc: str | None = None
    skip: str | None = None
    is_extra: bool = False
    may_be_skipped: bool = False  # only its run tells whether it is for this kernel
    compares: bool = True  # False if it expects to fail, or is a test function
    spoils_worker: bool = False  # it leaves something loaded that no other case may meet
    seed: int | None = None
    timeout: float | None = None
    kernel: Path | None = None  # a file or an operator's folder; None if it cannot be found
    reads: frozenset[Path] = frozenset()  # its Python files, and its files in the data folder, resolved


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """One run: a case on one chip in one mode."""

    case: Listed
    name: str  # the case's, numbered if an earlier file has the same
    soc: str
    mode: str
    several_chips: bool = False
    kept: frozenset[Path] = frozenset()  # data files that some case reads, which no run may overwrite
    # A worker reloads users' files when this changes. Each plan has a new one.
    generation: str = ""
    processes: int = 1  # that a large launch may use
    # Runs a variant: called in the worker with the loaded case.
    derive: "Callable[[Case], Case] | None" = None

    @property
    def key(self) -> str:
        """Names this run from one invocation to the next."""
        return f"{self.case.file}::{self.case.name}::{self.soc}::{self.mode}"

    @property
    def stem(self) -> str:
        return file_name(f"{self.name}_{self.soc}" if self.several_chips else self.name)

    @property
    def data_stem(self) -> str:
        """The output of `a_expect` must not take the file of the golden of `a`."""
        is_ambiguous = self.stem.lower().endswith("_expect")
        return f"{self.stem}-{xxhash.xxh32_hexdigest(os.fsencode(self.stem))}" if is_ambiguous else self.stem

    def dump_dir(self, settings: Settings) -> Path:
        return settings.model_dir / self.mode / file_name(self.case.op_type) / self.stem

    def data_dir(self, settings: Settings) -> Path:
        """op_ut_run's folder for pv. It would put ca's tensors in the same files, so they go one deeper."""
        folder = settings.data_dir / file_name(self.case.op_type) / self.soc
        return folder if self.mode == "pv" else folder / self.mode

    def seed(self, settings: Settings) -> int:
        return settings.pick("seed", self.case.seed)

    def timeout(self, settings: Settings) -> float:
        return settings.pick("timeout", self.case.timeout) or DEFAULT_TIMEOUTS[self.mode]

    def result(self, status: Status, message: str) -> CaseResult:
        """The result of a run that leaves no dumps."""
        return CaseResult(
            name=self.name,
            status=status,
            message=message,
            op_type=self.case.op_type,
            mode=self.mode,
            soc=self.soc,
            case_file=str(self.case.file),
        )


class Returned(msgspec.Struct):
    """A run that was made on a cluster."""

    result: CaseResult
    dumps: dict[str, bytes]  # by file name, compressed; with the manifest
    tensors: dict[str, bytes]

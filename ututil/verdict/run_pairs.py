"""The two sides of `--against`: each run and its counterpart, in a tree or in the store."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ututil.verdict.compare.rules import parse_rule
from ututil.verdict.records import Given, Output, Run
from ututil.verdict.runs import find_addresses, open_run
from ututil.verdict.tree import select_runs
from ututil.verdict.vendor_runs import MODES
from ututil.words import count_of
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import Manifest, read_manifest
from ututil_dumps.store.folders import case_folder, earlier_runs, ingest
from ututil_dumps.store.stored import StoredRun

_PREVIOUS = re.compile(r"previous(?::([1-9]\d{0,5}))?")


class Pair(NamedTuple):
    """Each side is a dump folder or a stored `.h5` file."""

    this: Path
    other: Path | None
    why_alone: str = ""


@dataclass
class Side:
    run: Run
    stored: Path  # which holds its instructions


def _identity(path: Path) -> tuple[str, str, str]:
    """Case name, chip and mode, as far as they are known."""
    if path.is_file():
        with StoredRun(path) as stored:
            manifest, folder = stored.manifest, Path(stored.summary.dump_dir)
    else:
        manifest, folder = read_manifest(path), path.resolve()
    if manifest:
        return manifest.name, manifest.soc, manifest.mode
    return folder.name, "", next((part for part in folder.parts[-3:-2] if part in MODES), "")


def _runs_at(path: Path, cases: Sequence[str] = ()) -> list[Path]:
    return [path] if path.is_file() else select_runs(path, cases)


def _earlier(run: Path, store: Path, steps: int) -> Pair:
    if run.is_file():
        with StoredRun(run) as stored:
            folder = case_folder(store, Path(stored.summary.dump_dir))
        earlier = sorted((path for path in folder.glob("*.h5") if path.name < run.name), reverse=True)
    else:
        earlier = earlier_runs(store, run)
    if len(earlier) < steps:
        return Pair(run, None, f"{store} holds {count_of(len(earlier), 'earlier run')} of this case")
    return Pair(run, earlier[steps - 1])


def pair_runs(root: Path, against: str, store: Path, cases: Sequence[str] = ()) -> list[Pair]:
    """`against` is a tree, a stored run, a store, `previous` or `previous:N`."""
    ours, target = _runs_at(root, cases), Path(against)
    if (previous := _PREVIOUS.fullmatch(against)) and not target.exists():
        return [_earlier(run, store, int(previous[1] or 1)) for run in ours]
    if not target.exists():
        raise InputError(
            f"{target}: no such folder or file; --against takes a tree, an .h5 file or `previous`"
        )
    if target.is_dir() and any(target.glob("*/*Z-*.h5")):
        return [_earlier(run, target, 1) for run in ours]
    theirs = _runs_at(target)
    if len(ours) == len(theirs) == 1:
        return [Pair(ours[0], theirs[0])]
    by_name: dict[str, list[tuple[Path, str, str]]] = {}
    for run in theirs:
        name, soc, mode = _identity(run)
        by_name.setdefault(name, []).append((run, soc, mode))
    pairs = []
    for run in ours:
        name, soc, mode = _identity(run)
        ranked = [
            ((other.resolve() != run.resolve(), other_soc == soc, other_mode == mode), other)
            for other, other_soc, other_mode in by_name.get(name, [])
        ]
        pairs.append(
            Pair(run, max(ranked)[1]) if ranked else Pair(run, None, f"{target} has no run of this case")
        )
    return pairs


def _from_store(path: Path, given: Given) -> Run:
    with StoredRun(path) as stored:
        summary, writes = stored.summary, stored.writes()
        name, _, mode = _identity(path)
        manifest = stored.manifest or Manifest(
            name=name, op_type="", mode=mode, soc="", simulator="cann", block_dim=len(summary.cores), seed=0
        )
        run = Run(path, manifest, [], writes, managed=stored.manifest is not None)
        records = [record for record in manifest.tensors if record.role == "output"]
        values = [stored.output(record.name) for record in records]
    if all(actual is not None for actual in values):
        run.outputs = [
            Output(
                record.name, actual, None, given.rule or parse_rule(record.rule or "mixed"), record.address
            )
            for record, actual in zip(records, values, strict=True)
            if actual is not None
        ]
    find_addresses(run)
    return run


def stored_file(dump_dir: Path, store: Path) -> Path:
    """The run's `.h5` file. Merely looking at a run must not push an earlier one out of the store."""
    return ingest(dump_dir, store, keep=sys.maxsize).path


def open_side(path: Path, store: Path, given: Given) -> Side:
    if path.is_file():
        return Side(_from_store(path, given), path)
    if not path.is_dir():
        raise InputError(open_run(path, given).manifest.error or f"{path}: the run left no dumps")
    stored = stored_file(path, store)
    with StoredRun(stored) as opened:
        return Side(open_run(path, given, opened.writes()), stored)

"""Opening a run: its manifest, its tensors, checked against their hashes, and its stores."""

import os
from pathlib import Path

import msgspec
import numpy as np

from ututil.verdict.compare.files import read_golden, read_raw, read_tensor
from ututil.verdict.compare.ownership import Ownership, even_split, trace_ownership
from ututil.verdict.compare.rules import parse_rule
from ututil.verdict.locate import locate
from ututil.verdict.records import Given, Output, Run
from ututil.verdict.vendor_runs import check_count, open_foreign
from ututil_dumps.base.dtypes import is_packed, parse_dtype
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import Manifest, TensorFile, digest, read_manifest
from ututil_dumps.formats.emulated import GM_WRITE_LOG
from ututil_dumps.formats.tree import list_dumps, matches_listing
from ututil_dumps.formats.writes import WRITE_COLUMNS, Writes, read_writes

_NO_WRITES = Writes("none", False, (), **{column: np.zeros(0, np.int64) for column in WRITE_COLUMNS})


def _place(dump_dir: Path, file: TensorFile) -> Path:
    """The file's path without its climb out of the dump folder, unless a link on the way makes that wrong."""
    tidy = Path(os.path.normpath(dump_dir / file.path))
    return dump_dir / file.path if not tidy.exists() and (dump_dir / file.path).exists() else tidy


def _read_checked(dump_dir: Path, file: TensorFile) -> np.ndarray:
    path = _place(dump_dir, file)
    if not path.exists():
        raise InputError(f"{path} is missing; the dumps and the data folder have to move together")
    data = read_raw(path, np.dtype(np.uint8))
    if digest(data) != file.digest:
        raise InputError(f"stale data: {path} has changed since this run wrote it; run the case again")
    try:
        return data.view(parse_dtype(file.dtype)).reshape(file.shape)
    except ValueError:
        raise InputError(
            f"{path} has {data.size:,} bytes, so it is not {file.dtype} {list(file.shape)}"
        ) from None


def _managed_outputs(dump_dir: Path, manifest: Manifest, given: Given) -> list[Output]:
    records = [record for record in manifest.tensors if record.role == "output"]
    check_count("--actual", given.actual, len(records))
    check_count("--expected", given.expected, len(records))
    for record in manifest.tensors:
        # Judging needs no inputs, so they may be gone. One that has changed shows that another run was here.
        if record.role == "input" and _place(dump_dir, record.file).exists():
            _read_checked(dump_dir, record.file)
    outputs = []
    for number, record in enumerate(records):
        if given.actual:
            actual = read_tensor(given.actual[number], parse_dtype(record.file.dtype), record.file.shape)
        else:
            actual = _read_checked(dump_dir, record.file)
        expected = None
        if given.expected:
            expected = read_golden(given.expected[number], actual, given.expected_dtype)
        elif record.expected:
            expected = _read_checked(dump_dir, record.expected)
        rule = given.rule or parse_rule(record.rule or "mixed")
        outputs.append(
            Output(record.name, actual, expected, rule, record.address, record.prefilled, record.ignored)
        )
    return outputs


def _open_managed(dump_dir: Path, manifest: Manifest, writes: Writes, given: Given) -> Run:
    run = Run(dump_dir, manifest, [], writes, writes.complete)
    try:
        run.outputs = _managed_outputs(dump_dir, manifest, given)
    except InputError as error:
        manifest.error = manifest.error or str(error)
    if manifest.traced_until:
        run.notes.append(
            f"the instruction logs reached their size limit and stop at tick {manifest.traced_until:,}; "
            "the checks and the comparison are not affected"
        )
    files = list_dumps(dump_dir)
    if not matches_listing(files, manifest.files):
        run.notes.append("the dump files are not as the run left them")
        # The record of stores may have survived whatever happened to the other files.
        logs = [file for file in files if file.meaning.kind == GM_WRITE_LOG]
        listed = {name: size for name, size in manifest.files.items() if GM_WRITE_LOG in name}
        run.complete = writes.source == "traced" and matches_listing(logs, listed)
    return run


def open_run(dump_dir: Path, given: Given | None = None, writes: Writes | None = None) -> Run:
    """Tensors that cannot be had are an error in the manifest. An unreadable manifest or trace raises."""
    manifest = read_manifest(dump_dir)
    if writes is None:
        writes = read_writes(dump_dir) if dump_dir.is_dir() else _NO_WRITES
    given = given or Given()
    run = (
        _open_managed(dump_dir, manifest, writes, given)
        if manifest
        else open_foreign(dump_dir, writes, given)
    )
    find_addresses(run)
    return run


def find_addresses(run: Run) -> None:
    if len(run.writes) and all(output.address is None for output in run.outputs):
        addresses = locate([output.actual for output in run.outputs], run.writes)
        for output, address in zip(run.outputs, addresses, strict=True):
            output.address = address


def ownership_of(run: Run, output: Output) -> Ownership:
    actual = output.actual
    if output.address is None or run.writes.source == "none":
        return even_split(actual.size, run.manifest.block_dim)
    complete = run.complete and not output.prefilled
    if is_packed(actual.dtype):
        by_byte = trace_ownership(run.writes, output.address, (actual.size + 1) // 2, 1, complete)
        return msgspec.structs.replace(by_byte, elements=actual.size, starts=2 * by_byte.starts)
    return trace_ownership(run.writes, output.address, actual.size, actual.itemsize, complete)

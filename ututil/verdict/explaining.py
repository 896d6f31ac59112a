"""`diff --explain`: choosing the element, and having a worker replay the run to trace it."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import numpy as np

from ututil.results import CaseResult, Explained
from ututil.verdict.compare.files import read_raw
from ututil.verdict.compare.numbers import plain_value, round_golden
from ututil.workers.calls import WorkerModule
from ututil.workers.pool import Pool, WorkerLost
from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.explanation import Explanation
from ututil_dumps.base.manifest import Manifest, TensorRecord, read_manifest

if TYPE_CHECKING:
    from ututil_simulators.device import explain as replaying
else:
    replaying = WorkerModule("ututil_simulators.device.explain")

_ELEMENT = re.compile(r"\s*([^\[\]]+?)\s*(?:\[([-\d\s,]*)\])?\s*")
_REPLAY_SECONDS = 900


def _flat_index(record: TensorRecord, written: str) -> int:
    shape = record.file.shape
    size = int(np.prod(shape, dtype=np.int64))
    numbers = [part.strip() for part in written.split(",")]
    bounds = (size,) if len(numbers) == 1 else shape
    if len(numbers) != len(bounds) or not all(re.fullmatch(r"-?\d{1,18}", number) for number in numbers):
        raise InputError(
            f"--explain: {record.name} has shape {list(shape)}; give one index, or one per dimension"
        )
    if not all(-bound <= int(number) < bound for number, bound in zip(numbers, bounds, strict=True)):
        raise InputError(f"--explain: {record.name}[{written}] is outside its shape, {list(shape)}")
    return int(np.ravel_multi_index(tuple(map(int, numbers)), bounds, mode="wrap"))


def _choose(results: Sequence[CaseResult], name: str) -> tuple[CaseResult, Manifest, TensorRecord]:
    """The one run that has such an output, or among several the one that failed."""
    found, known = [], set()
    for result in results:
        manifest = read_manifest(Path(result.dump_dir or "")) if result.simulator == "emulator" else None
        for record in manifest.tensors if manifest else []:
            if manifest and record.role == "output":
                known.add(record.name)
                found += [(result, manifest, record)] * (record.name == name)
    if not known:
        raise InputError("--explain needs a run that the emulator took to its end, and there is none here")
    if not found:
        raise InputError(f"--explain: no output is named {name!r}; the names are {', '.join(sorted(known))}")
    failed = [entry for entry in found if entry[0].status != "passed"]
    if len(failed or found) > 1:
        names = ", ".join(entry[0].name for entry in (failed or found)[:4])
        raise InputError(f"--explain: several runs have an output {name} ({names}); choose one with --case")
    return (failed or found)[0]


async def _replay(dump_dir: Path, manifest: Manifest, name: str, index: int) -> Explanation:
    with Pool(1) as pool:
        try:
            task = partial(replaying.explain, dump_dir, manifest, name, index)
            return await pool.call(task, timeout=_REPLAY_SECONDS)
        except WorkerLost as error:
            raise InputError(f"--explain: the replay of the kernel {error}") from None


def explain_element(results: Sequence[CaseResult], element: str) -> CaseResult:
    """The result that `z[1234]` or `z[3,7]` belongs to, with its explanation. `z` is its first mismatch."""
    if not (match := _ELEMENT.fullmatch(element)):
        raise InputError(f"--explain takes an output's element, such as z[1234] or z[3,7], not {element!r}")
    result, manifest, record = _choose(results, match[1])
    if match[2] is not None:
        index = _flat_index(record, match[2])
    elif first := next(
        (output.first_mismatch for output in result.outputs if output.name == record.name), None
    ):
        index = first.index
    else:
        raise InputError(
            f"--explain: {record.name} has no mismatch; name an element, such as {record.name}[0]"
        )
    dump_dir = Path(result.dump_dir or "").absolute()
    result.explained = Explained(
        anyio.run(_replay, dump_dir, manifest, record.name, index), record.file.dtype
    )
    if record.expected and record.expected.shape == record.file.shape:
        golden = read_raw(dump_dir / record.expected.path, parse_dtype(record.expected.dtype))[
            index : index + 1
        ]
        rounded = round_golden(golden, parse_dtype(record.file.dtype))
        result.explained.expected = plain_value(rounded[0])
    return result

"""Pairs the goldens that a data script saved with what the program copied back, for a diff by core."""

import re
from pathlib import Path

import numpy as np

from ututil.cases.script import Written
from ututil.running.programs.launches import CopiedBack, Kept, ProgramRun
from ututil.verdict.compare.rules import parse_rule
from ututil.verdict.compare.tensors import compare
from ututil.words import count_of
from ututil_dumps.base.dtypes import DTYPES, is_floating

_GOLDEN = re.compile(r"golden|expect", re.IGNORECASE)
_RULE = "mixed"


def find_goldens(written: Written) -> dict[Path, np.ndarray | None]:
    """Read now, since the program may write over them. None for one whose dtype is not known."""
    goldens: dict[Path, np.ndarray | None] = {}
    for file in written.files:
        if _GOLDEN.search(file.stem) or (file.parent.name == "output" and file.suffix == ".bin"):
            saved = written.array(file)
            is_known = saved is not None and saved.dtype in DTYPES
            goldens[file] = (
                np.fromfile(file, DTYPES[saved.dtype]).reshape(saved.shape) if saved and is_known else None
            )
    return goldens


def _likeness(copied: CopiedBack, golden: np.ndarray) -> int:
    path = copied.writer.folder.dump_dir / copied.writer.outputs[copied.block].file.path
    return int(
        np.count_nonzero(np.fromfile(path, np.uint8, golden.nbytes) == golden.reshape(-1).view(np.uint8))
    )


def attach_goldens(
    run: ProgramRun, goldens: dict[Path, np.ndarray | None], accepted_by: str | None, *, is_script: bool
) -> Kept | None:
    """Returns the first launch with a wrong output. A sample that accepts its result sets the tolerance."""
    free, wrong = list(dict.fromkeys(reversed(run.copied_back))), None
    for file, golden in goldens.items():
        fitting = [each for each in free if golden is not None and each.size == golden.nbytes]
        if golden is None or not fitting:
            continue
        copied = max(fitting, key=lambda each: _likeness(each, golden))
        free = [each for each in free if (each.writer, each.block) != (copied.writer, copied.block)]
        kept, actual = copied.writer, copied.writer.retype(copied.block, golden.dtype, golden.shape)
        record, comparison = kept.outputs[copied.block], compare(actual, golden, parse_rule(_RULE))
        # A test such as `fabs(a - b) > limit` lets every NaN through.
        hides_nan = (
            not is_script and is_floating(golden.dtype) and bool((np.isnan(actual) & ~np.isnan(golden)).any())
        )
        if comparison.reasons and accepted_by and not hides_nan:
            kept.part.notes.append(
                f"{accepted_by} accepts {record.name}, though by ututil's default rule it differs "
                f"from {file.name} in {count_of(comparison.mismatches, 'element')}"
            )
            continue
        record.expected, record.rule = (
            kept.folder.save(f"expect_{record.name}", golden),
            parse_rule(_RULE).to_record(),
        )
        # Then the sample's own comparison has seen whatever no core wrote.
        record.prefilled |= not comparison.reasons and is_script and accepted_by is not None
        wrong = wrong or (kept if comparison.reasons else None)
    return wrong

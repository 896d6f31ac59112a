"""A look at what the golden gave, before the verdict: can it fail a kernel, and how much of it is noise?"""

from pathlib import Path

import numpy as np

from ututil.cases.blind import compares_nothing, weakness
from ututil.cases.case import Case, specs
from ututil.cases.data import as_tensor
from ututil.cases.noise import allowing_for_noise
from ututil.verdict.compare.files import read_raw
from ututil_dumps.base.dtypes import parse_dtype
from ututil_dumps.base.manifest import Manifest, TensorFile


def review_goldens(case: Case, manifest: Manifest, dump_dir: Path) -> list[str]:
    """Completes the outputs' rules in the manifest. Returns notes for the result."""

    def read(file: TensorFile) -> np.ndarray:
        """From disk, since the golden may have changed the arrays that it was given."""
        return read_raw(dump_dir / file.path, parse_dtype(file.dtype)).reshape(file.shape)

    inputs = {record.name: read(record.file) for record in manifest.tensors if record.role == "input"}
    records = [record for record in manifest.tensors if record.role == "output"]
    notes = []
    for spec, record in zip(specs(case.outputs), records, strict=True):
        if record.expected is None:
            continue
        actual, expected = read(record.file), read(record.expected)
        record.rule = allowing_for_noise(case, manifest.seed, spec, actual, expected).to_record()
        output = as_tensor(spec, actual)
        if not any(finding.fails_case for finding in manifest.findings):
            manifest.error = manifest.error or compares_nothing(case, inputs, output, expected)
        if note := weakness(case, inputs, output, expected):
            notes.append(note)
    return notes

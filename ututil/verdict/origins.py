"""The line at which an output's stray NaN or Inf arose. That takes a replay, so `run` looks for it."""

from contextlib import suppress
from pathlib import Path, PurePath

import numpy as np

from ututil.results import OutputResult, Pattern
from ututil.verdict.compare.files import read_raw
from ututil.verdict.compare.numbers import chunks, is_not_finite, round_golden, same_special, widen
from ututil_dumps.base.dtypes import is_floating, parse_dtype
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.explanation import Step
from ututil_dumps.base.manifest import Manifest, Origin, TensorFile

# A longer run could pass its time limit in the replay. `diff --explain` traces it on request.
_MOST_DUMP_BYTES = 64 << 20


def _first_stray(dump_dir: Path, output: TensorFile, golden: TensorFile) -> int | None:
    if (
        not is_floating(parse_dtype(output.dtype))
        or output.digest == golden.digest
        or output.shape != golden.shape
    ):
        return None
    actual, expected = read_raw(dump_dir / output.path, parse_dtype(output.dtype)), None
    for part in chunks(actual.size, 1 << 18):
        if (index := is_not_finite(actual[part]).nonzero()[0] + part.start).size:
            if expected is None:
                expected = read_raw(dump_dir / golden.path, parse_dtype(golden.dtype))
            with np.errstate(all="ignore"):
                wanted = same_special(
                    widen(actual[index]), widen(round_golden(expected[index], actual.dtype))
                )
            if not wanted.all():
                return int(index[wanted.argmin()])
    return None


def find_origins(dump_dir: Path, manifest: Manifest) -> list[Origin]:
    """For `Manifest.origins`. This may run the kernel again, so call it in a worker."""
    origins = []
    for record in manifest.tensors if manifest.replay else []:
        with suppress(InputError):  # The verdict does not depend on it.
            index = _first_stray(dump_dir, record.file, record.expected) if record.expected else None
            if (
                index is None
                or sum(path.stat().st_size for path in dump_dir.glob("*.dump")) > _MOST_DUMP_BYTES
            ):
                continue
            from ututil_simulators.device.explain import explain

            explanation = explain(dump_dir, manifest, record.name, index)
            if explanation.first_nonfinite is not None:
                origins.append(Origin(record.name, index, explanation.steps[explanation.first_nonfinite]))
    return origins


def _deed(step: Step) -> str:
    """What the step did to arrive at its NaN or Inf, which it may only have passed on."""
    result = step.result.value
    if found := next((operand for operand in step.operands if operand.value == result), None):
        why = {"unwritten": ", which was never written", "out-of-bounds": ", which is out of bounds"}
        return f"reads {result} from {found.element}{why.get(found.origin, '')}"
    if not step.operands or step.more_operands:
        return f"gives {result}"
    return f"turns {' and '.join(operand.value for operand in step.operands[:3])} into {result}"


def with_origin(output: OutputResult, origins: list[Origin]) -> list[Pattern]:
    """The output's patterns, with the line added to the one about NaN or Inf."""
    origin = next((origin for origin in origins if origin.output == output.name), None)
    if origin is None:
        return output.patterns
    step = origin.step
    cause = (
        f" {output.name}[{origin.index}] is not finite from {PurePath(step.file).name}:{step.line} on, "
        f"where {step.call} {_deed(step)}."
    )
    return [
        Pattern(found.kind, found.message + cause, step.file, step.line)
        if found.kind in ("nan", "overflow")
        else found
        for found in output.patterns
    ]

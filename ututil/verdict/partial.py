"""The verdict on a launch of which only some blocks ran: the elements that they stored, and no others."""

import numpy as np
from msgspec.structs import replace

from ututil.results import OutputResult
from ututil.verdict.compare.ownership import Ownership
from ututil.verdict.compare.tensors import compare
from ututil.verdict.outputs import Places, judge_output
from ututil.verdict.records import Output
from ututil_dumps.base.manifest import Manifest


def why_not_judged(owners: Ownership) -> str | None:
    if owners.atomic:
        return "the other blocks would have added to it"
    return "these blocks store none of it" if owners.is_gap.all() else None


def judge_share(output: Output, expected: np.ndarray, owners: Ownership, places: Places) -> OutputResult:
    owners = replace(owners, complete=False)
    if output.actual.shape != expected.shape:
        return judge_output(output.name, output.actual, expected, output.rule, owners, places)
    stored = np.repeat(~owners.is_gap, owners.lengths).reshape(expected.shape)
    # Wrong elements keep their places in the whole, but a rule that allows some counts in the part.
    actual, golden = np.zeros_like(output.actual), np.zeros_like(expected)
    np.copyto(actual, output.actual, where=stored)
    np.copyto(golden, expected, where=stored)
    result = judge_output(output.name, actual, golden, output.rule, owners, places)
    part = compare(actual[stored], golden[stored], output.rule)
    result.elements, result.mismatches, result.unattributed = len(part.wrong), part.mismatches, 0
    result.rule, result.reasons, result.passed = str(part.rule), list(part.reasons), not part.reasons
    result.vendor_note = None
    return result


def describe_share(manifest: Manifest, outputs: list[OutputResult]) -> str:
    blocks = manifest.only_blocks or ()
    which = f"block{'s' * (len(blocks) > 1)} {', '.join(map(str, blocks[:8]))}{', …' * (len(blocks) > 8)}"
    judged = sum(output.elements for output in outputs)
    whole = sum(int(np.prod(output.shape)) for output in outputs)
    share = f", and {judged:,} of {whole:,} elements were judged" if outputs else ""
    return f"partial: only {which} of {manifest.block_dim} ran{share}"

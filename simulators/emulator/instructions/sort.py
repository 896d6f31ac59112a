"""Sorting and merging. A record has 8 bytes: the score in its low bytes and an index in its high four."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from simulators.emulator.core import Core
from simulators.emulator.events import Effect, Fault
from simulators.emulator.instructions.copies import unchanged
from simulators.emulator.lanes import counted, library_scratch, picked_from
from simulators.emulator.registry import api_type, instruction
from simulators.emulator.tensors import Tensor

RECORD = 8  # bytes
RUN = 32  # records in a repeat


@api_type
class MrgSortSrcList(NamedTuple):
    src1: Tensor
    src2: Tensor
    src3: Tensor | None = None
    src4: Tensor | None = None


@api_type
class MrgSort4Info(NamedTuple):
    elementLengths: Sequence[int] = (0, 0, 0, 0)
    ifExhaustedSuspension: bool = False
    validBit: int = 0
    repeatTimes: int = 1


@dataclass
class MergedCounts:
    """How many records the last merge took from each list."""

    counts: np.ndarray = field(default_factory=lambda: np.zeros(4, np.uint16))


def _require_records(core: Core) -> None:
    if core.chip.family in ("910A", "310P"):
        raise Fault(
            "unsupported", f"{core.call} on {core.chip.name}, which sorts region proposals, is not emulated"
        )


def _descending(scores: np.ndarray) -> np.ndarray:
    """The order along the last axis; equal scores keep theirs."""
    return np.argsort(-scores.astype(np.float32), axis=-1, kind="stable")


def _sorted(core: Core, dst: Tensor, scores: Tensor, indices: Tensor, runs: int, length: int) -> Effect:
    _require_records(core)
    order = _descending(core.read_addresses(scores.strided((runs, length))))
    order = (order + np.arange(runs)[:, None] * length)[..., None]
    size = scores.dtype.itemsize
    sources = scores.picked(order * size), indices.ReinterpretCast(np.uint32).picked(order * 4)
    target = dst.ReinterpretCast(np.uint32).strided((runs, length, 2))
    return Effect(target, sources, lambda score, index: np.concatenate([score.view(f"u{size}"), index], -1))


@instruction("Sort32")
def sort_runs(core: Core, dst: Tensor, scores: Tensor, indices: Tensor, repeats: int) -> None:
    core.execute("V", _sorted(core, dst, scores, indices, repeats, RUN))


@instruction("Sort")
def sort(
    core: Core, dst: Tensor, scores: Tensor, indices: Tensor, scratch: Tensor, repeats: int, isFullSort: bool
) -> None:
    merges = isFullSort and repeats > 1
    effect = _sorted(core, dst, scores, indices, *((1, repeats * RUN) if merges else (repeats, RUN)))
    core.execute("V", effect, *library_scratch(core, scratch, repeats * RUN * RECORD * merges, effect.dst))


@instruction("Concat")
def concat(core: Core, src: Tensor, scratch: Tensor, repeats: int) -> Tensor:
    """Returns what to give Sort, which on these chips is the scores as they lie."""
    _require_records(core)
    return src


@instruction("Extract")
def extract(core: Core, scores: Tensor, indices: Tensor, records: Tensor, repeats: int) -> None:
    _require_records(core)
    count, words = counted(core, repeats * RUN), records.ReinterpretCast(np.uint32)
    effects = [
        Effect(scores.span(count), (records.strided((count,), (RECORD,)),), unchanged, "bits"),
        Effect(
            indices.ReinterpretCast(np.uint32).span(count),
            (words.strided((count,), (RECORD,), 4),),
            unchanged,
            "bits",
        ),
    ]
    core.execute("V", *effects)


@instruction("MrgSort")
def merge(core: Core, dst: Tensor, lists: MrgSortSrcList, params: MrgSort4Info) -> None:
    """Merges two to four descending lists. It may stop as soon as one of them is used up."""
    _require_records(core)
    if params.validBit not in (3, 7, 15):
        raise Fault("invalid-argument", f"MrgSort is given validBit {params.validBit}; it must be 3, 7 or 15")
    lengths = list(params.elementLengths[: params.validBit.bit_length()])
    tensors = [tensor or lists.src1 for tensor in lists[: len(lengths)]]
    if any(tensor is None and length for tensor, length in zip(lists, lengths, strict=False)):
        raise Fault(
            "uninitialized", "MrgSort is given a length for a list that was never assigned any memory"
        )
    owner = np.repeat(np.arange(len(lengths)), lengths)
    ranks = np.concatenate([np.arange(length) for length in lengths])
    offsets = (np.arange(params.repeatTimes)[:, None] * len(owner) + ranks) * RECORD
    scores = core.read_addresses(picked_from(tensors, owner, offsets))
    # Only the heads of the lists are ever compared, so a list out of order is taken as it comes.
    parts = np.split(scores, np.cumsum(lengths)[:-1], axis=-1)
    order = _descending(np.concatenate([np.minimum.accumulate(part, axis=-1) for part in parts], -1))
    if params.ifExhaustedSuspension and order.size:
        is_last = (ranks + 1 == np.array(lengths)[owner])[order[0]]
        order = order[:1, : is_last.argmax() + 1]
    core.state(MergedCounts).counts = np.bincount(owner[order[:1].ravel()], minlength=4).astype(np.uint16)
    records = [tensor.ReinterpretCast(np.uint64) for tensor in tensors]
    source = picked_from(records, owner[order], np.take_along_axis(offsets[: len(order)], order, -1))
    core.execute(
        "V", Effect(dst.ReinterpretCast(np.uint64).strided(order.shape), (source,), unchanged, "bits")
    )


@instruction("GetMrgSortResult")
def get_merged_counts(core: Core) -> Any:
    return core.state(MergedCounts).counts

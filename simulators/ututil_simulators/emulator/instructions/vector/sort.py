"""Sorting and merging of records that each hold a score, in descending order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    FLOATS,
    FROM_310B,
    FROM_310P,
    LIBRARY,
    LIBRARY_CHIPS,
    NUMBERS,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.lanes import picked_from
from ututil_simulators.emulator.machine.modes import MaskRegister
from ututil_simulators.emulator.machine.operands import Operand, Picked
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.registry import api_type, instruction
from ututil_simulators.emulator.machine.rules import Leaves, Limit, Rules, Scratch
from ututil_simulators.emulator.machine.tensors import Tensor

_PROPOSAL_FIELDS = 6  # x1, y1, x2, y2, score, label; two more are reserved
_SCORE_FIELD = 4
_IN_PARTS = "Sort or merge it in parts, and merge those."
_REPEATS = (Limit("repeats", 255, _IN_PARTS),)
_PROPOSALS = Rules("sort", types={"910A": "f16", "310P": FLOATS}, limits=_REPEATS)
_MERGED = (Limit("params.repeatTimes", 255, _IN_PARTS),)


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


class Layout(NamedTuple):
    """A record's size and the places of its parts, in bytes."""

    size: int
    score: int
    position: int  # the element's index
    run: int  # records in a repeat

    def column(self, records: Tensor, count: int, place: int) -> Operand:
        return records.strided((count,), (self.size,), place)


_PAIRS = Layout(8, 0, 4, 32)


def _proposals(tensor: Tensor) -> Layout:
    """The older chips sort region proposals of eight elements. Where Sort keeps the index is our choice."""
    size = tensor.dtype.itemsize
    return Layout(8 * size, _SCORE_FIELD * size, 0, 16)


def _layout(core: Core, tensor: Tensor) -> Layout:
    return _proposals(tensor) if core.chip.sorts_proposals else _PAIRS


def _descending(scores: np.ndarray) -> np.ndarray:
    """The order along the last axis; equal scores keep theirs."""
    return np.argsort(-scores.astype(np.float32), axis=-1, kind="stable")


def _sorted(core: Core, scores: Operand, runs: int) -> np.ndarray:
    """The numbers of the scores, sorted within each of `runs` equal parts."""
    values = core.read_addresses(scores)
    length = len(values) // max(runs, 1)
    return (_descending(values.reshape(runs, length)) + np.arange(runs)[:, None] * length).ravel()


def _write_records(
    dst: Tensor, layout: Layout, order: np.ndarray, scores: Operand, indices: Tensor
) -> Effect:
    size = scores.dtype.itemsize
    sources = (
        Picked(scores.memory, scores.start, scores.dtype, scores.offsets()[order[:, None]], scores.buffer),
        indices.ReinterpretCast(np.uint32).picked(order[:, None] * 4),
    )

    def records(score: np.ndarray, index: np.ndarray) -> np.ndarray:
        words = np.zeros((len(order), layout.size // 4), np.uint32)
        words[:, layout.score // 4], words[:, layout.position // 4] = (
            score[:, 0].view(f"u{size}"),
            index[:, 0],
        )
        return words

    return Effect(dst.ReinterpretCast(np.uint32).strided((len(order), layout.size // 4)), sources, records)


@instruction("Sort32", cost="sort", types={FROM_310B: FLOATS}, limits=_REPEATS)
def sort_runs(core: Core, dst: Tensor, src: Tensor, indices: Tensor, repeats: int) -> None:
    """A record has 8 bytes: the score in its low bytes and an index in its high four."""
    scores = src.span(repeats * _PAIRS.run)
    core.execute("V", _write_records(dst, _PAIRS, _sorted(core, scores, repeats), scores, indices))


@instruction("Concat", cost="rearrange")
def concat(core: Core, src: Tensor, scratch: Tensor, repeats: int) -> Tensor:
    """Returns what to give Sort: proposals on the older chips, and otherwise the scores as they lie."""
    if _layout(core, src) is _PAIRS:
        return src
    fill_proposals(core, scratch, src, repeats, _SCORE_FIELD)
    return scratch


def _merging_room(call: PreparedCall, records: Effect) -> int:
    return records.dst.high - records.dst.low if call["isFullSort"] else 0


@instruction(
    "Sort",
    cost="library",
    rest="dst src indices scratch repeats isFullSort | dst [dstIndices] src count "
    "| dst dstIndices src srcIndices count",
    types={LIBRARY_CHIPS: FLOATS, "950": NUMBERS},
    scratch=Scratch(_merging_room, shrinks=False, always=lambda call: True),
    limits=_REPEATS,
)
def sort(core: Core, *arguments: Any, isDescend: bool | None = None) -> None:
    """The forms that end in `count` are the 950's, and say `isDescend`."""
    if isDescend is not None:
        _sort_values(core, *arguments, descending=isDescend)
        return
    dst, src, indices, _scratch, repeats, isFullSort = arguments
    layout, merges = _layout(core, src), isFullSort and repeats > 1
    count = repeats * layout.run
    scores = src.span(count) if layout is _PAIRS else layout.column(src, count, layout.score)
    effect = _write_records(dst, layout, _sorted(core, scores, 1 if merges else repeats), scores, indices)
    core.execute("V", effect)


def _sort_values(core: Core, dst: Tensor, *rest: Any, descending: bool) -> None:
    """`dst, [dst indices], src, [src indices], count`: plain values, not records, in a stable order."""
    *tensors, count = rest
    src = tensors[len(tensors) > 1]
    ranks = np.unique(core.read_addresses(src.span(count)), return_inverse=True)[1]
    order = np.argsort(-ranks if descending else ranks, kind="stable")
    effects = [Effect(dst.span(count), (src.picked(order * src.dtype.itemsize),), unchanged, "bits")]
    if len(tensors) == 2:
        effects.append(Effect(tensors[0].span(count), (), lambda: order))
    elif len(tensors) == 3:
        given = tensors[2].picked(order * tensors[2].dtype.itemsize)
        effects.append(Effect(tensors[0].span(count), (given,), unchanged, "bits"))
    core.execute("V", *effects)


def _gathers(call: PreparedCall) -> bool:
    """Extract is then built from GatherMask, which leaves no lane of the mask set."""
    return call.chip.mask_in_hardware and (
        not call.chip.sorts_proposals or call["scores"].dtype.itemsize == 2
    )


@instruction(
    "Extract",
    like=LIBRARY,
    typed="scores",
    overlap="anywhere",
    leaves=(Leaves(MaskRegister, {"bits": 0, "counter": False}, _gathers),),
)
def extract(core: Core, scores: Tensor, indices: Tensor, records: Tensor, repeats: int) -> None:
    layout = _layout(core, records)
    count, words = repeats * layout.run, records.ReinterpretCast(np.uint32)
    parts = [
        (scores.span(count), layout.column(records, count, layout.score)),
        (indices.ReinterpretCast(np.uint32).span(count), layout.column(words, count, layout.position)),
    ]
    core.execute("V", *[Effect(target, (source,), unchanged, "bits") for target, source in parts])


@instruction("MrgSort", cost="sort", types={FROM_310P: FLOATS}, limits=_MERGED)
@instruction("MrgSort4", like=_PROPOSALS, limits=_MERGED)
def merge(core: Core, dst: Tensor, lists: MrgSortSrcList, params: MrgSort4Info) -> None:
    """Merges up to four sorted lists. It may stop as soon as one of them is used up."""
    if params.validBit not in (1, 3, 7, 15):
        raise Fault("invalid-argument", f"{core.call} is given validBit {params.validBit}; use 3, 7 or 15")
    layout, lengths = _layout(core, dst), list(params.elementLengths[: params.validBit.bit_length()])
    if any(tensor is None and length for tensor, length in zip(lists, lengths, strict=False)):
        raise Fault("uninitialized", f"{core.call} is given a list that was never assigned any memory")
    tensors = [tensor or dst for tensor in lists[: len(lengths)]]
    owner = np.repeat(np.arange(len(lengths)), lengths)
    ranks = np.concatenate([np.arange(length) for length in lengths])
    offsets = (np.arange(params.repeatTimes)[:, None] * len(owner) + ranks) * layout.size
    scores = core.read_addresses(picked_from(tensors, owner, offsets + layout.score))
    # Only the heads of the lists are ever compared, so a list out of order is taken as it comes.
    parts = np.split(scores, np.cumsum(lengths)[:-1], axis=-1)
    order = _descending(np.concatenate([np.minimum.accumulate(part, axis=-1) for part in parts], -1))
    if params.ifExhaustedSuspension and order.size:
        is_last = (ranks + 1 == np.array(lengths)[owner])[order[0]]
        order = order[:1, : is_last.argmax() + 1]
    core.state(MergedCounts).counts = np.bincount(owner[order[:1].ravel()], minlength=4).astype(np.uint16)
    starts = np.take_along_axis(offsets[: len(order)], order, -1)[..., None]
    words = [tensor.ReinterpretCast(np.uint64) for tensor in tensors]
    source = picked_from(words, owner[order][..., None], starts + np.arange(0, layout.size, 8))
    core.execute(
        "V", Effect(dst.ReinterpretCast(np.uint64).strided(source.shape), (source,), unchanged, "bits")
    )


@instruction("GetMrgSortResult")
def get_merged_counts(core: Core) -> np.ndarray:
    return core.state(MergedCounts).counts


def _proposal_field(core: Core, proposals: Tensor, repeats: int, number: int) -> Operand:
    if not 0 <= number < _PROPOSAL_FIELDS:
        raise Fault("invalid-argument", f"{core.call} is given field {number}; a proposal's run from 0 to 5")
    layout = _proposals(proposals)
    return layout.column(proposals, repeats * layout.run, number * proposals.dtype.itemsize)


@instruction("ProposalConcat", like=_PROPOSALS, cost="rearrange")
def fill_proposals(core: Core, dst: Tensor, src: Tensor, repeats: int, number: int) -> None:
    target = _proposal_field(core, dst, repeats, number)
    core.execute("V", Effect(target, (src.strided(target.shape),), unchanged, "bits"))


@instruction("ProposalExtract", like=_PROPOSALS, cost="rearrange")
def read_proposals(core: Core, dst: Tensor, src: Tensor, repeats: int, number: int) -> None:
    source = _proposal_field(core, src, repeats, number)
    core.execute("V", Effect(dst.strided(source.shape), (source,), unchanged, "bits"))


@instruction("RpSort16", like=_PROPOSALS, overlap="anywhere")
def sort_proposals(core: Core, dst: Tensor, src: Tensor, repeats: int) -> None:
    order, size = (
        _sorted(core, _proposal_field(core, src, repeats, _SCORE_FIELD), repeats),
        src.dtype.itemsize,
    )
    source = src.picked((order[:, None] * 8 + np.arange(8)) * size)
    core.execute("V", Effect(dst.strided(source.shape), (source,), unchanged, "bits"))

"""Patterns of right values in the wrong place."""

import numpy as np

from ututil.results import Pattern
from ututil.verdict.diagnosis.evidence import Evidence
from ututil.words import core_list, core_name, count_of

# At the edge of a tile or a tensor, a moved value has no expected one to match.
_ENOUGH = 0.75
_REACH = 1 << 16  # how far, in elements, a shift is looked for
_PROBES = 32


def _is_telling(evidence: Evidence, index: np.ndarray) -> bool:
    """Whether a match would mean something: a few values, or always the same one, fit anywhere."""
    _, counts = np.unique(evidence.values(index)[0], return_counts=True)
    surprise = -(counts * np.log2(counts / index.size)).sum() if index.size else 0
    return bool(surprise >= 24)


def _best_offset(evidence: Evidence, index: np.ndarray, offsets: np.ndarray) -> int | None:
    """The nearest of the offsets at which most of the values at `index` would be right."""
    probes = index[np.linspace(0, index.size - 1, min(index.size, _PROBES)).astype(int)]
    offsets = offsets[np.argsort(np.abs(offsets), kind="stable")]
    misses = np.zeros(offsets.size, int)
    # Probes from the middle go first, and the few offsets that survive them are cheap to follow up.
    for tried, probe in enumerate(np.roll(probes, len(probes) // 2)[np.argsort(np.arange(len(probes)) % 4)]):
        misses += ~evidence.belongs_at(np.full(offsets.size, probe), probe + offsets)
        alive = misses <= 2 + tried // 2
        offsets, misses = offsets[alive], misses[alive]
    for offset in offsets[np.argsort(misses, kind="stable")][:4].tolist():
        if evidence.belongs_at(index, index + offset).mean() >= _ENOUGH:
            return offset
    return None


def other_cores_slice(evidence: Evidence) -> Pattern | None:
    owners, sample = evidence.owners, evidence.sample
    present, first_run = np.unique(owners.writer, return_index=True)
    is_core = present < len(owners.writers)
    present, begins = present[is_core], owners.starts[first_run][is_core]
    writer = owners.writer[owners.run_of(sample)]
    if len(present) < 2 or not _is_telling(evidence, sample):
        return None
    sources = {}
    for number in np.unique(writer).tolist():
        if number == len(owners.writers):
            return None
        own, offsets = sample[writer == number], begins - begins[present == number]
        offset = _best_offset(evidence, own, offsets[offsets != 0])
        if offset is None:
            return None
        sources[owners.writers[number]] = owners.writers[present[offsets == offset][0]]
    if len(set(sources.values())) == 1:
        takers = core_list(taker.core for taker in sources).capitalize()
        verb = "holds" if len(sources) == 1 else "each hold"
        message = f"{takers} {verb} the values of {core_name(*next(iter(sources.values())))}'s slice"
    else:
        pairs = [f"{taker.core} has {source.core}'s" for taker, source in sources.items()]
        message = f"Cores hold other cores' slices ({', '.join(pairs[:4])}{', ...' * (len(pairs) > 4)})"
    return Pattern("other-core-slice", f"{message}: check the offset by block index.")


def repeated_tile(evidence: Evidence) -> Pattern | None:
    owners, sample = evidence.owners, evidence.sample
    run = owners.run_of(sample)
    if len(np.unique(run)) < 2 or owners.attribution == "assumed" or not _is_telling(evidence, sample):
        return None
    present, first_run = np.unique(owners.writer, return_index=True)
    first_tile = owners.starts[first_run[present.searchsorted(owners.writer[run])]]
    if evidence.belongs_at(sample, first_tile + sample - owners.starts[run]).mean() < 0.95:
        return None
    return Pattern("repeated-tile", "Later tiles repeat their core's first tile: check the offset by tile.")


def shifted(evidence: Evidence) -> Pattern | None:
    sample, owners = evidence.sample, evidence.owners
    if not _is_telling(evidence, sample):
        return None
    reach = min(_REACH, evidence.actual.size - 1)
    offsets = np.arange(-reach, reach + 1)
    offset = _best_offset(evidence, sample, offsets[offsets != 0])
    if offset is None:
        return None
    distance = abs(offset)
    is_tile = distance > 1 and distance == np.median(owners.lengths) and owners.attribution != "assumed"
    size = "one tile" if is_tile else count_of(distance * evidence.dtype.itemsize, "byte")
    return Pattern(
        "shifted",
        f"The values are shifted by {count_of(distance, 'element')} ({size}): "
        f"element i holds what belongs at i {'+' if offset > 0 else '-'} {distance}.",
    )

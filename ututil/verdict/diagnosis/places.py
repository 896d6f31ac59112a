"""Patterns in where the wrong elements are."""

from collections.abc import Iterator

import numpy as np

from ututil.results import Pattern
from ututil.verdict.diagnosis.evidence import Evidence
from ututil.words import core_list, core_name, count_of

# More separate runs of wrong elements than this are not a tail of anything.
_MOST_RUNS = 1 << 21


def never_written(evidence: Evidence) -> Pattern | None:
    owners = evidence.owners
    if owners.complete:
        missing = int(owners.lengths[owners.is_gap].sum())
        if missing == owners.elements:
            return Pattern("never-written", "Nothing was ever written to this output.")
        if not missing:
            return None
        verb = "was" if missing == 1 else "were"
        rest = "" if evidence.count else ", and all that was written is right"
        return Pattern("never-written", f"{count_of(missing, 'element')} {verb} never written{rest}.")
    # Without a complete trace the values have to tell: outputs begin as zeros.
    if not evidence.all_fit(lambda actual, expected: actual == 0):
        return None
    if owners.attribution == "assumed":
        return Pattern("never-written", "Every wrong value is 0, as if it was never written.")
    if evidence.by_writer[-1] == evidence.count:
        return Pattern("never-written", "Every wrong value is 0 and under no store, so it was never written.")
    return None


def one_core(evidence: Evidence) -> Pattern | None:
    owners = evidence.owners
    guilty = np.flatnonzero(evidence.by_writer[:-1])
    elements = np.bincount(owners.writer, owners.lengths)[: len(owners.writers)]
    working = np.count_nonzero(elements)
    if owners.atomic or not 0 < len(guilty) < working or evidence.by_writer[guilty].sum() < evidence.count:
        return None
    assumed = ", if the split is even" if owners.attribution == "assumed" else ""
    if len(guilty) == 1:
        wrong, own = int(evidence.by_writer[guilty[0]]), int(elements[guilty[0]])
        share = f"all {own:,}" if wrong == own > 1 else f"{wrong:,} of the {own:,}"
        core = core_name(*owners.writers[guilty[0]])
        return Pattern("one-core", f"Only {core} is wrong{assumed}: {share} elements of its share.")
    if evidence.by_writer[guilty].min() >= 8:  # Scattered outliers miss some cores by chance.
        right = {owners.writers[n].core for n in np.flatnonzero(elements) if n not in guilty}
        if len(right) == 1 and working > 2:
            return Pattern("some-cores", f"Every core is wrong except {core_list(right)}{assumed}.")
        wrong_cores = core_list(owners.writers[n].core for n in guilty)
        return Pattern("some-cores", f"Only {wrong_cores} are wrong{assumed}.")
    return None


def _faulty_runs(evidence: Evidence) -> tuple[np.ndarray, np.ndarray] | None:
    edges, found, before = [], 0, False
    for part, mask in evidence.faulty():
        edges.append(np.flatnonzero(np.diff(mask, prepend=before)) + part.start)
        found, before = found + len(edges[-1]), mask[-1]
        if found > 2 * _MOST_RUNS:
            return None
    flips = np.concatenate([*edges, np.full(int(before), evidence.wrong.size)])
    return (flips[::2], flips[1::2]) if flips.size else None


def _divisions(evidence: Evidence, stops: np.ndarray) -> Iterator[tuple[str, str, np.ndarray]]:
    """Ways to cut the output up: what one part and what each part is called, and where the parts begin."""
    owners, size = evidence.owners, evidence.wrong.size
    # A gap counts with the store before it, which stopped short.
    starts, writer = owners.starts[~owners.is_gap], owners.writer[~owners.is_gap]
    by_core = starts[np.diff(writer, prepend=-1) != 0]
    if 1 < len(by_core) <= len(owners.writers):
        yield "core", "'s share", by_core
    if owners.attribution != "assumed" and len(starts) > 1:
        yield "tile", "", starts
    if len(evidence.shape) > 1 and 1 < evidence.shape[-1] < size <= evidence.shape[-1] * _MOST_RUNS:
        yield "row", "", np.arange(0, size, evidence.shape[-1])
    if len(stops) > 2:
        # Where no store shows the tiles, the spacing of the faults does.
        spacings, counts = np.unique(np.diff(stops), return_counts=True)
        period = int(spacings[counts.argmax()])
        if size <= period * _MOST_RUNS:
            yield "tile", f" of {period:,}", np.arange(0, size, period)


def _tails(starts: np.ndarray, stops: np.ndarray, cuts: np.ndarray, size: int) -> np.ndarray | None:
    """The length of the faulty tail of each part that has one, if the faults are such tails and no more."""
    part = cuts.searchsorted(starts, side="right") - 1
    ends = np.append(cuts[1:], size)[part]
    if part[0] < 0 or (stops > ends).any():
        return None
    is_first = np.diff(part, prepend=-1) != 0
    lengths, whole = (ends - starts)[is_first], (ends - cuts[part])[is_first]
    # Some of a tail's values may be right by chance.
    is_dense = 3 * (stops - starts).sum() >= 2 * lengths.sum()
    return lengths if is_dense and (lengths < whole).all() and 2 * lengths.sum() <= whole.sum() else None


def tail(evidence: Evidence) -> Pattern | None:
    if not (runs := _faulty_runs(evidence)):
        return None
    size = evidence.wrong.size

    def last(lengths: np.ndarray) -> str:
        low, high = int(lengths.min()), int(lengths.max())
        amount = f"{high:,}" if low == high else f"{low:,} to {high:,}"
        return "the last element" if high == 1 else f"the last {amount} elements"

    fault = "wrong" if evidence.count else "missing"
    found = []
    if (lengths := _tails(*runs, np.zeros(1, np.int64), size)) is not None:
        found.append(f"{last(lengths)} of the output")
    for noun, suffix, cuts in _divisions(evidence, runs[1]):
        lengths = _tails(*runs, cuts, size)
        if lengths is not None and lengths.sum() > 1 and (noun == "core" or 2 * len(lengths) >= len(cuts)):
            which = f"each {noun}{suffix}"
            if len(lengths) < len(cuts):
                which = f"{len(lengths):,} of the {len(cuts):,} {noun}s" + suffix.replace(
                    "'s share", "' shares"
                )
            found.append(f"{last(lengths)} of {which}")
            break
    return Pattern("tail", f"Only the tail is {fault}: {found[0]}.") if found else None

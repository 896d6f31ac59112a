"""The list of variants, in the order in which a budget is best spent. The same seed gives the same list."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ututil.cases.api_call import Layout
from ututil.cases.sweep_keys import ValueKind
from ututil.sweep import values
from ututil.sweep.records import Dtypes, Group, Shape, Subject, Variant
from ututil.verdict.compare.rules import Rule
from ututil.words import count_of
from ututil_dumps.base.dtypes import is_integer

T = TypeVar("T")

BLOCK_BYTES = 32
REPEAT_BYTES = 256
MAX_RANK = 8
MAX_ELEMENTS = 1 << 22  # of a generated tensor
_FEW_CORES = 3
_OVER_UB_BYTES = (1 << 18) + 4096  # more than any chip's UB holds
_LAYOUTS: dict[Layout, str] = {
    "gapped": "every other element of the storage",
    "transposed": "the axes reversed in memory",
    "offset": "three elements into the storage",
}


@dataclass
class Learnt:
    """What the first runs showed."""

    rule: Rule
    launched: int = 1
    resizable: bool = False
    together: tuple[str, ...] = ()  # tensors that may take any one shape; empty if only axes can vary
    broadcast: tuple[str, ...] = ()  # inputs that may be smaller than the others
    tiles: dict[Dtypes, tuple[int, ...]] = field(default_factory=dict)
    outlier_rates: dict[Dtypes, float] = field(default_factory=dict)


def interleave(lists: Iterable[Iterable[T]]) -> list[T]:
    """The first of each, then the second of each, and so on."""
    return [item for row in itertools.zip_longest(*lists) for item in row if item is not None]


def in_other_dtype(rule: Rule) -> Rule:
    """A floating tolerance that is given as a number was chosen for the case's own dtype."""
    is_plain = rule.name in ("mixed", "mere", "st") and rule.parameters().keys() <= {"int_tolerance"}
    suits_any = is_plain or rule.name in ("exact", "ulp", "nulp")
    return rule if suits_any else Rule("mixed", int_tolerance=rule.int_tolerance)


def in_dtypes(subject: Subject, learnt: Learnt, dtypes: Dtypes) -> Variant:
    # An integer output that stays as it is keeps a `PrecisionStandard`, which is all that lets it be off.
    pairs = list(zip(dtypes, subject.own.dtypes, strict=True))[len(subject.own.inputs) :]
    same_integers = all(new == old and is_integer(new) for new, old in pairs)
    rule = learnt.rule if same_integers or dtypes == subject.own.dtypes else in_other_dtype(learnt.rule)
    return replace(
        subject.own.with_dtypes(dtypes), rule=rule, outlier_rate=learnt.outlier_rates.get(dtypes, 0)
    )


def in_shape(variant: Variant, names: Sequence[str], shape: Shape) -> Variant:
    return variant.with_shapes(dict.fromkeys(names, shape))


def plan_variants(subject: Subject, learnt: Learnt, groups: Sequence[Group]) -> list[Variant]:
    """Each group and each dtype gets its turn early, so that a short budget sees some of everything."""
    generator = random.Random(subject.own.seed)
    typed = [in_dtypes(subject, learnt, dtypes) for dtypes in (subject.own.dtypes, *subject.dtypes)]
    shapes = [_shapes(each, subject, learnt, generator) for each in typed] if learnt.resizable else []
    by_group: Mapping[Group, Iterable[Variant]] = {
        "dtypes": [each.about("dtypes", "as declared") for each in typed],
        "shapes": _staggered(shapes),
        "broadcast": _staggered(_broadcasts(each, subject, learnt, generator) for each in typed),
        "values": _staggered(_values(each, subject, learnt) for each in typed),
        "cores": _staggered(_cores(each, subject, learnt) for each in typed),
        "optional": [],  # The survey has run these.
        "layouts": [] if subject.keeps_layout else _staggered(map(_layouts, typed)),
        "invalid": subject.invalid,
    }
    # Shapes find the most, and are the longest list, so they get three turns in each round.
    turns = [iter(by_group[group]) for group in groups]
    return interleave([*turns, *[turns[groups.index("shapes")]] * 2] if "shapes" in groups else turns)


def _staggered(by_dtype: Iterable[Iterable[Variant]]) -> list[Variant]:
    """Every idea once, with the dtypes taking turns, before any idea comes again in another dtype."""
    lists = list(map(list, by_dtype))
    placed = [
        ((row - index) % len(lists), index, variant)
        for row, variants in enumerate(lists)
        for index, variant in enumerate(variants)
    ]
    return [variant for *_, variant in sorted(placed, key=lambda entry: entry[:2])]


def _layouts(variant: Variant) -> list[Variant]:
    is_flat = all(sum(size > 1 for size in tensor.shape) < 2 for tensor in variant.tensors)
    return [
        replace(variant, layout=layout).about("layouts", purpose)
        for layout, purpose in _LAYOUTS.items()
        if not (is_flat and layout == "transposed")
    ]


def core_counts(subject: Subject) -> list[int]:
    if subject.keeps_cores:
        return [subject.own.cores]
    if subject.keys.cores is not None:
        return subject.keys.cores or [subject.own.cores]
    most = subject.chip_cores
    return [count for count in dict.fromkeys([3, 1, most, 2, 7, 8, most - 1, 5, 16]) if 1 <= count <= most]


def _around(length: int, what: str) -> list[tuple[int, str]]:
    return [(length + 1, f"one over {what}"), (length, f"exactly {what}"), (length - 1, f"one under {what}")]


def tiles_of(variant: Variant, learnt: Learnt) -> tuple[int, ...]:
    return learnt.tiles.get(variant.dtypes) or next(iter(learnt.tiles.values()), ())


def boundaries(variant: Variant, subject: Subject, learnt: Learnt) -> list[tuple[int, str, int]]:
    """Lengths at which tiling code changes its mind, each with its reason and the cores to run it on."""
    size, cores = min(dtype.itemsize for dtype in variant.dtypes), variant.cores
    block = BLOCK_BYTES // size
    counts = core_counts(subject)
    one, few = min(counts), min(counts, key=lambda count: abs(count - _FEW_CORES))
    most = max(cores, *counts)
    small = [(1, "one element"), (max(block // 2 - 1, 2), "under 32 bytes")]
    lists = [[(*pair, cores) for pair in small + _around(block, "a block")]]
    lists[0].insert(2, (most - 1, "fewer elements than cores", most))
    for tile in tiles_of(variant, learnt):
        lists.append([(*pair, one) for pair in _around(tile, f"a tile of {tile}")])
        lists[-1] += [(*pair, one) for pair in _around(3 * tile, f"3 tiles of {tile}")]
        lists.append(
            [
                (*pair, told)
                for told, launched in dict.fromkeys([(few, few), (cores, learnt.launched), (cores, cores)])
                for pair in _around(tile * launched, f"{tile} × {count_of(launched, 'core')}")
                if launched > 1
            ]
        )
    lists.append([(*pair, cores) for pair in _around(block * cores, "a block for each core")])
    lists[-1] += [(*pair, one) for pair in _around(REPEAT_BYTES // size, "a repeat of 256 bytes")]
    return [entry for entry in interleave(lists) if 0 < entry[0] <= MAX_ELEMENTS]


def _shapes(variant: Variant, subject: Subject, learnt: Learnt, generator: random.Random) -> list[Variant]:
    if not learnt.together:
        return _axes(variant, subject, learnt)

    def shaped(shape: Shape, purpose: str, cores: int = variant.cores, promised: bool = False) -> Variant:
        changed = in_shape(variant, learnt.together, shape).about("shapes", purpose)
        return replace(changed, cores=cores, promised=promised)

    keys = subject.keys
    lengths = [shaped((length,), why, cores) for length, why, cores in boundaries(variant, subject, learnt)]
    rank = keys.max_rank or MAX_RANK
    ranks = [shaped((), "0-d")]
    if keys.empty is not False:
        empty = [(0,), (2, 0, 3)[:rank], (3, 0)[-rank:]]
        ranks += [shaped(shape, "empty", promised=bool(keys.empty)) for shape in empty]
    ranks.append(shaped((2, _over_ub(variant))[-rank:], "a last axis longer than UB holds"))
    for count in sorted(range(2, rank + 1), key=lambda count: count != rank):
        shape = (*(generator.randint(1, 3) for _ in range(count - 1)), generator.choice([3, 5, 17]))
        ranks.append(shaped(shape, f"{count} dimensions", promised=keys.max_rank is not None))
    longest = 4 * max(tiles_of(variant, learnt), default=1024)
    drawn = [
        shaped((generator.randint(2, longest),), "a length at random", generator.choice(core_counts(subject)))
        for _ in range(3)
    ]
    turns = iter(lengths)
    return interleave([turns, turns, ranks]) + drawn


def free_axes(variant: Variant, subject: Subject) -> list[int]:
    """The lengths that may change, the last axis of the largest input first."""
    tensors = sorted(variant.inputs or variant.outputs, key=lambda tensor: -tensor.size)
    pinned = {size for t in variant.inputs if t.name in subject.pinned_inputs for size in t.shape}
    sizes = dict.fromkeys(size for tensor in tensors for size in reversed(tensor.shape))
    return [size for size in sizes if size > 1 and size not in subject.pinned_sizes | pinned]


def _over_ub(variant: Variant) -> int:
    return _OVER_UB_BYTES // min(tensor.dtype.itemsize for tensor in variant.inputs or variant.outputs) + 1


def _long_rows(variant: Variant, subject: Subject, last: int) -> Iterator[Variant]:
    """A last axis that UB cannot hold, with the other axes as short as the size limit needs."""
    length = _over_ub(variant)
    long = variant.with_axis(last, length)
    if any(tensor.shape.count(last) > 1 for tensor in variant.tensors):  # It is square only by chance.
        long = variant.with_shapes(
            {t.name: (*t.shape[:-1], length) for t in variant.tensors if t.shape[-1:] == (last,)}
        )
    others = sorted(set(free_axes(long, subject)) - {length}, reverse=True)
    for short in (3, 1):
        for old in others:
            if old > short and max(tensor.size for tensor in long.tensors) > 4 * length:
                long = long.with_axis(old, short)
        others = [3, 2]
    if max(tensor.size for tensor in long.tensors) <= MAX_ELEMENTS:
        yield long.about("shapes", "a last axis longer than UB holds")


def _axes(variant: Variant, subject: Subject, learnt: Learnt) -> list[Variant]:
    """One axis at a time, for a golden that gives its axes a meaning."""
    lists = []
    for old in free_axes(variant, subject):
        lengths = [(old + 1, "one longer", variant.cores), (old - 1, "one shorter", variant.cores)]
        lengths += [*boundaries(variant, subject, learnt), (2 * old, "twice as long", variant.cores)]
        # Much longer sums need wider tolerances than the case's.
        lists.append(
            [
                replace(variant.with_axis(old, new).about("shapes", f"the axis of {old}: {why}"), cores=cores)
                for new, why, cores in lengths
                if new <= max(4 * old, REPEAT_BYTES + 1)
            ]
        )
    others: list[Variant] = []
    first = max(variant.inputs or variant.outputs, key=lambda tensor: tensor.size).shape
    free = free_axes(variant, subject)
    if first and first[-1] in free:
        others += _long_rows(variant, subject, first[-1])
    for old in dict.fromkeys(first[:1] + first[-1:]) if subject.keys.empty is not False else ():
        if old in free:
            empty = variant.with_axis(old, 0).about("shapes", "empty")
            others.append(replace(empty, promised=bool(subject.keys.empty)))
    rank = subject.keys.max_rank or MAX_RANK
    if subject.batched and all(tensor.format == "ND" for tensor in variant.tensors):
        for count in sorted({rank, len(first) + 1} & set(range(len(first) + 1, rank + 1))):
            deeper = (2, *[1] * (count - len(first) - 1), *first)
            others.append(in_shape(variant, subject.batched, deeper).about("shapes", f"{count} dimensions"))
    return interleave([*lists, others])


def _broadcasts(
    variant: Variant, subject: Subject, learnt: Learnt, generator: random.Random
) -> list[Variant]:
    if not learnt.broadcast:
        return []
    tile = max(tiles_of(variant, learnt), default=REPEAT_BYTES)
    rank = subject.keys.max_rank or MAX_RANK
    deep = tuple(generator.randint(2, 3) for _ in range(rank))
    alternate = tuple(size if axis % 2 else 1 for axis, size in enumerate(deep))
    pairs: list[tuple[Shape, Shape, str]] = [
        (alternate, deep, f"along every other of {rank} axes"),
        ((5, 1), (5, 19), "along the last axis"),
        ((3, 1, 5), (3, 4, 5), "along a middle axis"),
        ((), (37,), "a 0-d tensor"),
        ((17,), (2, 3, 17), "of a lower rank"),
        ((1, tile + 1), (3, tile + 1), "rows longer than a tile"),
        ((2, 1), (2, tile + 1), "one value over more than a tile"),
        *[((1, 3), (0, 3), "against an empty tensor")] * (subject.keys.empty is not False),
    ]
    variants = [
        in_shape(variant, learnt.together, whole).with_shapes({name: small}).about("broadcast", purpose)
        for turn in range(len(learnt.broadcast[:3]))
        for index, (small, whole, purpose) in enumerate(pairs)
        for name in [learnt.broadcast[(index + turn) % len(learnt.broadcast)]]
        if len(whole) <= rank
    ]
    if len(learnt.broadcast) > 1 and rank > 1:
        both = dict(zip(learnt.broadcast, [(7, 1), (1, 9)], strict=False))
        crossing = in_shape(variant, learnt.together, (7, 9)).with_shapes(both)
        variants.insert(1, crossing.about("broadcast", "each along the other's axis"))
    return [replace(each, promised=bool(subject.keys.broadcast)) for each in variants]


def value_kinds(subject: Subject) -> list[ValueKind]:
    if subject.keeps_values or subject.gradient:
        return []
    if subject.keys.values is not None:
        return subject.keys.values
    return [kind for kind in values.VALUE_KINDS if subject.elementwise or kind not in values.ORDER_SENSITIVE]


def _values(variant: Variant, subject: Subject, learnt: Learnt) -> Iterator[Variant]:
    kinds = value_kinds(subject)
    if not subject.elementwise:
        for kind in kinds:
            for given in values.sprinkled(kind, variant, subject):
                purpose = f"{values.PURPOSES[kind]} in {next(iter(given))}"
                yield variant.with_values(given).about("values", purpose)
        return
    names = learnt.together or subject.elementwise[-1]
    choices = [([kind], values.PURPOSES[kind]) for kind in kinds]
    if len(kinds) > 1:
        # First, as it finds the most. The others then tell one cause from another.
        choices.insert(0, (kinds, "every special value"))
    for chosen, purpose in choices:
        if not (given := values.crossed(chosen, variant, subject, names)):
            continue
        changed = variant.with_values(given)
        if learnt.together:
            # A round length, so that a fault in tails does not pass for one in values.
            count = max(map(len, given.values()))
            changed = in_shape(changed, names, (math.ceil(count / REPEAT_BYTES) * REPEAT_BYTES,))
        yield changed.about("values", purpose)


def _cores(variant: Variant, subject: Subject, learnt: Learnt) -> Iterator[Variant]:
    if subject.keeps_cores:
        return
    for count in core_counts(subject) if learnt.together else ():
        # The case may be too small for its tiling to use so many, or to give any of them a second tile.
        length = max(tiles_of(variant, learnt), default=REPEAT_BYTES) * count * 5 // 4 + 3
        longer = in_shape(variant, learnt.together, (min(length, MAX_ELEMENTS),))
        yield replace(longer, cores=count).about("cores", "over a tile for each core")
    for count in core_counts(subject):
        if not learnt.together or count <= learnt.launched:
            yield replace(variant, cores=count).about("cores", "the case's shape")

"""The shrinker, against faults whose smallest case is known."""

import anyio
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sweep.subjects import learnt, subject, variant
from ututil.results import CaseResult
from ututil.sweep.records import Trial
from ututil.sweep.shrink import Shrinker
from ututil_dumps.base.findings import Finding

shapes = st.lists(st.integers(1, 40), min_size=1, max_size=3).map(tuple)
cores = st.integers(1, 48)


def size(each):
    return each.outputs[0].size


def shrink(start, faulty_line, tile=256, **keys):
    """`faulty_line` gives a variant's failing line, or nothing. Returns the smallest, and all that ran."""
    tried = []

    async def attempt(each, measure=False):
        tried.append(each)
        findings = [
            Finding(kind="out-of-bounds", message="", line=int(line)) for line in [faulty_line(each)] if line
        ]
        return Trial(each, CaseResult(name="", status="failed" if findings else "passed", findings=findings))

    async def run():
        first = await attempt(start)
        assert first.failed
        own = variant()
        shrinker = Shrinker(first, subject(own, **keys), learnt(own, tile), attempt)
        await shrinker.run()
        return shrinker.best.variant

    return anyio.run(run), tried


@settings(max_examples=25)
@given(shapes, cores, st.data())
def test_a_threshold_is_found_exactly_and_soon(shape, count, data):
    start = variant(shape, "float16", count)
    least, fewest = data.draw(st.integers(1, size(start))), data.draw(st.integers(1, count))
    best, tried = shrink(start, lambda each: size(each) >= least and each.cores >= fewest)
    assert (best.outputs[0].shape, best.cores, best.dtype_names) == ((least,), fewest, "float32")
    assert len({each.key for each in tried}) == len(tried) < 150


@given(st.integers(2, 5000), st.integers(1, 50), cores)
def test_a_fault_at_multiples_of_the_tile_shrinks_to_one_tile(tile, tiles, count):
    best, _ = shrink(variant((tiles, tile), cores=count), lambda each: size(each) % tile == 0, tile)
    assert (best.outputs[0].shape, best.cores) == ((tile,), 1)


@given(shapes, cores, st.integers(0, 1000))
def test_it_never_grows_or_slips_to_another_fault(shape, count, salt):
    def line(each):
        return hash((size(each), each.cores, salt)) % 3 + 1

    start = variant(shape, cores=count)
    best, _ = shrink(start, line)
    assert line(best) == line(start)
    assert size(best) <= size(start) and best.cores <= start.cores


@given(st.lists(cores, min_size=1, max_size=4))
def test_it_keeps_to_the_cases_core_counts(counts):
    _, tried = shrink(variant(cores=max(counts)), lambda each: True, cores=counts)
    assert {each.cores for each in tried} <= set(counts) and tried[-1].cores == min(counts)


def test_what_the_fault_needs_is_kept_and_the_rest_is_dropped():
    start = variant((4, 5, 6), "float16").with_shapes({"y": (4, 1, 6)}).with_values({"x": np.array([np.nan])})

    def line(each):
        x, y = each.inputs
        return each.dtype_names == "float16" and y.size < x.size

    best, _ = shrink(start, line)
    assert (str(best), best.inputs[0].values) == ("float16 [2] with [1], 1 core", None)

"""The checks against brute force, on random programs."""

from itertools import combinations
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.emulator.harness import run_python
from ututil_simulators.emulator.checks.state import history

# Runs a list of steps. Each touches `count` blocks of 32 bytes, with `gap` blocks between them.
INTERPRETER = """
def kernel(x, z, steps):
    pipe, plain = ac.TPipe(), ac.TBuf()
    pipe.InitBuffer(plain, 4096)
    ub, core = plain.Get(ac.float32), ac.GetBlockIdx()
    for who, what, start, count, gap, other in steps:
        if what == "all":
            ac.SyncAll()
        elif who != core:
            continue
        elif what == "flag":
            ac.SetFlag(other, 0), ac.WaitFlag(other, 0)
        elif what == "barrier":
            ac.PipeBarrier("PIPE_" + other)
        elif what == "in":
            ac.DataCopy(ub[8 * start], x, ac.DataCopyParams(count, 1, 0, gap))
        elif what == "out":
            ac.DataCopy(z[8 * other], ub[8 * start], ac.DataCopyParams(count, 1, gap, 0))
        elif what == "abs":
            ac.Abs(ub[8 * other], ub[8 * start], 8 * count, 1, ac.UnaryRepeatParams(1, 1 + gap, 8, 8))
        elif what == "get":
            ac.DataCopyPad(ub, z[start], ac.DataCopyExtParams(count, 4, 4 * gap, 0))
        elif what == "put":
            ac.DataCopyPad(z[start], ub, ac.DataCopyExtParams(count, 4, 0, 4 * gap))
"""
PIPES = {"in": "MTE2", "abs": "V", "out": "MTE3"}
extents = st.integers(0, 12), st.integers(1, 3), st.integers(0, 2)
moves = st.tuples(st.just(0), st.sampled_from(list(PIPES)), *extents, st.integers(0, 12))


def step(what, others):
    return st.sampled_from([(0, what, 0, 0, 0, other) for other in others])


flags = step("flag", [f"{a}_{b}" for a in PIPES.values() for b in PIPES.values() if a != b])
thorough = settings(max_examples=50)


@pytest.fixture(params=[2, 2048], ids=["folded", "listed"], scope="module")
def folder(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history, "_LISTED", request.param)
        yield tmp_path_factory.mktemp("programs")


def kinds_found(folder, steps, **options):
    x = {"x": np.ones(64, np.float32)}
    result = run_python(
        Path(mkdtemp(dir=folder)), INTERPRETER, x, {"z": ("float32", 256)}, kernel_args=[steps], **options
    )
    assert result.outputs
    return {(each.kind, each.severity) for each in result.findings}


def spread(start, count, gap):
    return [start + index * (1 + gap) for index in range(count)]


def reads_and_writes(what, start, count, gap, other):
    """As lists of (memory, block) that pair up."""
    near = [("ub", block) for block in spread(start, count, gap)]
    far = [("ub" if what == "abs" else "z", block) for block in spread(other, count, 0)]
    return ([("x", 0)] * count, near) if what == "in" else (near, far)


@thorough
@given(st.lists(moves | flags | flags.map(tuple) | step("barrier", ["MTE2", "MTE3", "ALL"]), max_size=9))
def test_a_pipe_race_is_reported_exactly_when_no_chain_of_flags_orders_a_conflict(folder, steps):
    issued = {pipe: set() for pipe in PIPES.values()}
    finished = {pipe: set() for pipe in PIPES.values()}  # what each pipe has waited for
    accesses = []
    for number, (_, what, *rest) in enumerate(steps):
        if what == "flag":
            source, target = rest[-1].split("_")
            finished[target] |= issued[source] | finished[source]
        elif what == "barrier":
            for pipe in finished if rest[-1] == "ALL" else [rest[-1]]:
                finished[pipe] |= set(range(number)) if rest[-1] == "ALL" else issued[pipe]
        else:
            pipe = PIPES[what]
            after = finished[pipe] | (issued["V"] if pipe == "V" else set())
            accesses.append((number, after, *map(set, reads_and_writes(what, *rest))))
            issued[pipe].add(number)
    races = any(
        first not in after and (wrote & (reads | writes) or read & writes)
        for (first, _, read, wrote), (_, after, reads, writes) in combinations(accesses, 2)
    )

    assert any(kind == "pipe-race" for kind, _ in kinds_found(folder, steps)) == races


@thorough
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from(["get", "get", "put", "all"]), *extents, st.just(0)),
        max_size=7,
    )
)
def test_a_core_race_is_reported_exactly_when_no_sync_all_parts_a_conflict(folder, steps):
    phase, accesses = 0, []
    for core, what, start, count, gap, _ in steps:
        phase += what == "all"
        accesses += [(phase, element, core, what) for element in spread(start, count, gap) if what != "all"]
    races = any(
        a[:2] == b[:2] and a[2] != b[2] and "put" in (a[3], b[3]) for a, b in combinations(accesses, 2)
    )

    assert any(kind == "core-race" for kind, _ in kinds_found(folder, steps, block_dim=3)) == races


@thorough
@given(st.lists(moves, max_size=8))
def test_unwritten_memory_is_reported_exactly_when_it_ends_in_the_output(folder, steps):
    clean, stored = {("x", 0)}, set()
    for _, *move in steps:
        reads, writes = reads_and_writes(*move)
        clean = clean - set(writes) | {
            write for read, write in zip(reads, writes, strict=True) if read in clean
        }
        stored |= {place for place in writes if place[0] == "z"}

    assert (("uninitialized", "error") in kinds_found(folder, steps)) == bool(stored - clean)

"""Addressing, against sets of bytes worked out one element at a time."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ututil_simulators.emulator.machine.arena import Arena
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.operands import Bits, Picked, Strided
from ututil_simulators.emulator.machine.trace import pieces

SIZE = 4096
dtypes = st.sampled_from(["u1", "u2", "u4", "u8"]).map(np.dtype)
axes = st.lists(st.tuples(st.integers(0, 5), st.integers(-8, 40)), min_size=1, max_size=3)


def memory():
    return Memory("UB", "UB", "local", SIZE, np.random.default_rng(0).integers(0, 256, SIZE, np.uint8))


def element_offsets(first, axes):
    indices = itertools.product(*(range(length) for length, _ in axes))
    return [first + sum(i * stride for i, (_, stride) in zip(index, axes, strict=True)) for index in indices]


def assert_touches(operand, offsets):
    size, data = operand.dtype.itemsize, operand.memory.data
    touched = {offset + byte for offset in offsets for byte in range(size)}
    starts, stops = operand.ranges()
    assert [b for start, stop in zip(starts, stops, strict=True) for b in range(start, stop)] == sorted(
        touched
    )
    assert (starts[1:] > stops[:-1]).all()
    assert (
        (operand.low, operand.high) == (min(touched), max(touched) + 1)
        if touched
        else operand.low == operand.high
    )
    assert operand.offsets().ravel().tolist() == offsets
    assert operand.load().ravel().tolist() == [
        int.from_bytes(data[at : at + size], "little") for at in offsets
    ]
    logged = [
        start + piece * stride + byte
        for start, length, count, stride in pieces(operand)
        for piece in range(count)
        for byte in range(length)
    ]
    assert logged == sorted(touched)


@given(dtypes, axes)
def test_strided(dtype, axes):
    shape, strides = zip(*axes, strict=True)
    operand = Strided(memory(), 1000, dtype, shape, strides, skip=24)
    assert_touches(operand, element_offsets(1024, axes))
    if len(axes) > 1 and shape[0] > 1:
        assert_touches(operand.row(1), element_offsets(1024 + strides[0], axes[1:]))


@given(dtypes, st.lists(st.integers(0, 200), max_size=30))
def test_picked(dtype, offsets):
    assert_touches(Picked(memory(), 0, dtype, np.array(offsets, np.int64)), offsets)


@given(st.dictionaries(st.integers(0, 100), st.booleans(), min_size=1))
def test_bits_change_only_themselves(bits):
    ub = memory()
    expected = int.from_bytes(ub.data[32:64], "little")
    for position, value in bits.items():
        expected = expected & ~(1 << position) | value << position
    operand = Bits(ub, 32, np.array(list(bits)))
    operand.store(np.array(list(bits.values())))
    assert int.from_bytes(ub.data[32:64], "little") == expected
    assert operand.load().tolist() == list(bits.values())


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-500, 5000)), min_size=1, max_size=30))
def test_pointers_are_sorted_out_by_the_memory_they_strayed_from(places):
    arena = Arena(1 << 30)
    memories = [arena.carve("GM", str(index), "input", SIZE) for index in range(4)]
    pointers = np.array([memories[index].pointer + offset for index, offset in places])
    found = {}
    for owner, positions in arena.sort_out(pointers):
        found[int(owner.name)] = list(range(len(places)) if positions is None else positions)
    wanted = {}
    for position, (index, _) in enumerate(places):
        wanted.setdefault(index, []).append(position)
    assert found == wanted

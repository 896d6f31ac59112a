"""Random tile loops for interpreter.cpp: sound ones, and ones in which something differs in a late turn."""

import random
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.emulator.harness import launch_of

Code = IntEnum(
    "Code",
    "ALLOC ENQUE DEQUE FREE LOAD STORE ADD MULS FILL SUM GET SET GET_GM SET_GM SELECT FLAG BARRIER "
    "MASK MASKED_ADD ATOMIC MEET PRINT DIVIDE ESTIMATE LAST_SUM INDICES GATHER COMPARE PICK LOCK UNLOCK "
    "REGISTERS",
    start=0,
)
X, Y, Z, WORKSPACE = range(4)
IN, SECOND, OUT, TEMP, RESULT, SCRATCH = range(6)
TURNS = 40
FIXED, SHARED = 4, 5  # forms of a copy whose place does not move with the turn, or with the core


class Op(NamedTuple):
    code: Code
    a: int = 0
    b: int = 0
    c: int = 0
    count: int = 64
    shift: int = 0
    first: int = 0
    last: int = TURNS
    every: int = 1
    core: int = -1

    def words(self):
        return [self.code, *self[6:], *self[1:6]]

    def only_in(self, turn):
        return self._replace(first=turn, last=turn + 1)


def tile_loop(middle, *, source=X, target=Z, count=64, form=0, stored=None):
    """The middle computes OUT from IN."""
    return [
        Op(Code.ALLOC, IN),
        Op(Code.LOAD, IN, source, form, count),
        Op(Code.ENQUE, IN),
        Op(Code.DEQUE, IN),
        Op(Code.ALLOC, OUT),
        *middle,
        Op(Code.ENQUE, OUT),
        Op(Code.FREE, IN),
        Op(Code.DEQUE, OUT),
        Op(Code.STORE, OUT, target, 1 if stored else form, stored or count),
        Op(Code.FREE, OUT),
    ]


DOUBLE = Op(Code.ADD, OUT, IN, IN)
_V, _ALL = Op(Code.BARRIER), Op(Code.BARRIER, 1)
_SCALE = [_V, Op(Code.MULS, OUT, OUT), _V]
_PIECES = [
    [Op(Code.SUM, RESULT, OUT, SCRATCH, 40), Op(Code.FLAG, 0), Op(Code.GET, RESULT), Op(Code.FLAG, 1),
     *_SCALE],
    [Op(Code.SUM, RESULT, OUT, SCRATCH, 40), Op(Code.GET, RESULT), *_SCALE],
    [Op(Code.GET_GM, 0, Y), *_SCALE],
    [Op(Code.GET_GM, 0, Y, 5), *_SCALE],
    [Op(Code.FILL, TEMP, 1), _V, Op(Code.ADD, OUT, OUT, TEMP), _V],
    [Op(Code.FILL, TEMP, 25), _V, Op(Code.ADD, OUT, OUT, TEMP), _V],
    [Op(Code.FLAG, 0), Op(Code.SET, OUT, 3), Op(Code.FLAG, 1)],
    [Op(Code.MASK, count=24), Op(Code.MASKED_ADD, OUT, OUT, IN), _V],
    [Op(Code.SELECT, OUT, IN, OUT), _V],
    [Op(Code.SELECT, OUT, IN, SCRATCH), _V],  # arbitrary values, which few lanes pick
    [Op(Code.ADD, OUT, OUT, IN, every=3), _V],
    [Op(Code.BARRIER, 1)],
    [Op(Code.ADD, OUT, OUT, OUT, 72), _V],  # more lanes than were loaded, or are stored
    [Op(Code.SUM, RESULT, OUT, SCRATCH, 40), Op(Code.LAST_SUM), *_SCALE],
    [Op(Code.ESTIMATE, OUT, OUT), _V],  # a warning in every turn
    [Op(Code.SUM, RESULT, OUT, SCRATCH, 40), Op(Code.LAST_SUM, core=2).only_in(TURNS - 2), *_SCALE],
    [Op(Code.FLAG, 4, first=1), Op(Code.FLAG, 3, last=TURNS - 1)],
    [Op(Code.ALLOC, SECOND), Op(Code.LOAD, SECOND, Y), Op(Code.ENQUE, SECOND), Op(Code.DEQUE, SECOND),
     Op(Code.ADD, OUT, OUT, SECOND), _V, Op(Code.FREE, SECOND)],
    [Op(Code.INDICES), _V, Op(Code.GATHER, OUT, IN), _V],
    [Op(Code.INDICES, last=1), _V, Op(Code.GATHER, OUT, IN), _V],
    [Op(Code.COMPARE, IN, OUT), _V, Op(Code.PICK, OUT, IN, OUT), _V],
    [Op(Code.COMPARE, IN, OUT, last=1), _V, Op(Code.PICK, OUT, IN, OUT), _V],
    # Through the workspace and back, at a new place in each turn and always at the core's own.
    *([_ALL, Op(Code.STORE, OUT, WORKSPACE, form), _ALL, Op(Code.LOAD, TEMP, WORKSPACE, form), _ALL,
       Op(Code.ADD, OUT, OUT, TEMP), _V] for form in (0, FIXED)),
]  # fmt: skip
_PIECES_950 = [
    [Op(Code.REGISTERS, OUT, rows, form, every=7)]
    for rows in (IN, OUT)
    for form in (0, 0, 0, 1, 2, 3, 4, 4, 5)
]
# A tile's way through plain buffers, ordered by locks.
LOCKED = [
    op
    for pipe, lock, inner in (
        (0, 0, [Op(Code.LOAD, TEMP, X)]),
        (1, 0, [Op(Code.LOCK, 1, 1), Op(Code.REGISTERS, RESULT, TEMP), Op(Code.UNLOCK, 1, 1)]),
        (2, 1, [Op(Code.STORE, RESULT, Z)]),
    )
    for op in (Op(Code.LOCK, pipe, lock), *inner, Op(Code.UNLOCK, pipe, lock))
]


def _sound(rng, soc, output):
    pieces = rng.sample(_PIECES, rng.randint(0, 3))
    if soc == "950":
        if rng.random() < 0.25:
            return LOCKED
        pieces = [*pieces[: rng.randrange(2)], *rng.sample(_PIECES_950, rng.randint(1, 2))]
    middle = [DOUBLE, _V, *(op for piece in pieces for op in piece)]
    if output == "summed":
        return [Op(Code.ATOMIC, 1), *tile_loop(middle, form=rng.choice([0, 2, SHARED])), Op(Code.ATOMIC)]
    count, form = rng.choice([(64, 0), (64, 0), (64, 3), (64, 1), (61, 1), (64, 2)])
    if rng.random() < 0.2:  # one pass fills the workspace, and another reads it
        half, back = TURNS // 2, rng.choice([Op(Code.MEET), Op(Code.FLAG, 2)])
        first = [op._replace(last=half) for op in tile_loop([DOUBLE], target=WORKSPACE)]
        second = [op._replace(first=half) for op in tile_loop([DOUBLE], source=WORKSPACE)]
        second[1] = second[1]._replace(shift=None)
        return [*first, back.only_in(half), *second]
    return tile_loop(middle, count=count, form=form, stored=rng.choice([None, None, None, 1, 8]))


def _spoil(rng, ops, step, cores):
    """Change one late turn, or all from one on."""
    turn, index = rng.choice([rng.randrange(20, TURNS), TURNS - 1]), rng.randrange(len(ops))
    near = rng.choice([0, -1, -1, -2, -3, -7, -15, 1, 2]) * step + rng.choice([0, 0, 0, 8, -64, 64])
    kind = rng.choice(["drop", "count", "shift", "shift", "extra", "extra", "extra"])
    if kind == "extra":
        extra = rng.choice(
            [
                Op(Code.LOAD, TEMP, rng.choice([Z, WORKSPACE]), shift=near),
                Op(Code.STORE, rng.choice([OUT, TEMP]), rng.choice([X, Z]), shift=near),
                Op(rng.choice([Code.GET_GM, Code.SET_GM]), 0, rng.choice([X, Z]), shift=near),
                Op(rng.choice([Code.GET, Code.SET]), rng.choice([IN, OUT, TEMP]), 70 * rng.randrange(2)),
                Op(Code.ADD, rng.choice([IN, OUT]), OUT, rng.choice([IN, TEMP])),
                Op(Code.FILL, rng.choice([IN, OUT, TEMP]), 25),
                Op(Code.LOAD, rng.choice([IN, OUT, TEMP]), X),
                Op(rng.choice([Code.ATOMIC, Code.PRINT, Code.MASK]), 1, count=8),
                Op(Code.DIVIDE),
                Op(Code.INDICES, rng.choice([1, 70])),
                Op(Code.PICK, OUT, IN, OUT),
                Op(Code.STORE, OUT, WORKSPACE, shift=near),
            ]
        )
        return [*ops[:index], extra.only_in(turn)._replace(core=rng.randrange(cores)), *ops[index:]]
    if kind == "shift":
        index = rng.choice([index for index, op in enumerate(ops) if op.code in (Code.LOAD, Code.STORE)])
    op, end = ops[index], rng.choice([turn + 1, turn + 1, TURNS])
    far = rng.choice([near, near, TURNS * step, -TURNS * step, 1 << 22])
    changed = {"count": [op._replace(count=rng.choice([8, 40, 72, 136]))], "shift": [op._replace(shift=far)]}
    parts = [(op, 0, turn), *[(each, turn, end) for each in changed.get(kind, [])], (op, end, TURNS)]
    spoilt = [each._replace(first=max(op.first, low), last=min(op.last, high)) for each, low, high in parts]
    if rng.random() < 0.7:  # the other cores do as before
        odd = max(rng.randrange(cores), rng.randrange(cores))
        spoilt = [each._replace(core=odd) for each in spoilt] + [op._replace(core=-2 - odd)]
    return [*ops[:index], *spoilt, *ops[index + 1 :]]


def launch_for(
    ops, *, cores=1, buffers=2, interleaved=False, turns=TURNS, soc="910B1", output="new", **options
):
    """The 950 computes in half. The output may be "in place" of x, or start as zeros to be "summed" into."""
    dtype, name = (np.float16, "half") if soc == "950" else (np.float32, "float")
    steps = (64 * cores, 64) if interleaved else (64, 64 * turns)
    table = [len(ops), turns, buffers, 64, *steps, *(word for op in ops for word in op.words())]
    x, y = np.random.default_rng(len(ops)).uniform(-1, 1, (2, 64 * cores * turns)).astype(dtype)
    inputs = {"x": x, "y": y, "table": np.array(table, np.int32)}
    path, outputs = Path(__file__).with_name("interpreter.cpp"), {"z": (x.dtype, x.shape)}
    options |= {"soc": soc, "kernel": {"defines": {"ELEMENT": name}}}
    launch = launch_of(path, inputs, outputs, block_dim=cores, workspace=x.nbytes, **options)
    start = {"new": {}, "in place": {"in_place_of": "x"}, "summed": {"data": np.zeros_like(x)}}[output]
    return replace(launch, outputs=[replace(launch.outputs[0], **start)])


def random_launch(seed, soc="910B1"):
    rng = random.Random(seed)
    cores, interleaved = rng.choice([3, 4] if soc == "950" else [1, 2, 3, 4]), rng.random() < 0.5
    output = rng.choice(["new", "new", "new", "in place", "summed"])
    step = 64 * cores if interleaved else 64
    ops = [
        op._replace(shift=-TURNS // 2 * step) if op.shift is None else op for op in _sound(rng, soc, output)
    ]
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        ops = _spoil(rng, ops, step, cores)
    if rng.random() < 0.3:  # a late look at what a skipped turn stored, on this core or on the one before
        back = rng.choice([step, 2 * step, 9 * step, 64 + 9 * step if interleaved else 64 * (TURNS + 9)])
        probe = Op(
            rng.choice([Code.LOAD, Code.STORE]), rng.choice([TEMP, OUT]), Z, shift=-back, core=cores - 1
        )
        ops = [probe.only_in(rng.randrange(30, TURNS)), *ops]
    options = {
        "buffers": rng.choice([1, 2, 2, 3]),
        "auto_sync": rng.random() < 0.8,
        "soc": soc,
        "output": output,
    }
    return launch_for(ops, cores=cores, interleaved=interleaved, **options)

"""Random kernels for mixed.cpp: sound ones, and ones in which something differs in a late block."""

import random
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.emulator.harness import launch_of
from ututil import matmul_tiling

Code = IntEnum(
    "Code",
    "LOAD STORE NARROW ADD BARRIER SET_A SET_B PRODUCT PRODUCT_TO_GM NEXT_TILE TAKE_TILE END TO_L1 TO_L0 "
    "MMAD FIXPIPE SIGNAL AWAIT MEET PRINT DIVIDE",
    start=0,
)
X, Y, Z, WORKSPACE = range(4)
CUBE, FIRST, SECOND, VECTORS = 1, 2, 4, 6
SIDE, SLOTS, TURNS, NARROWED = 32, 4, 3, 2


class Op(NamedTuple):
    code: Code
    a: int = 0
    b: int = 0
    slot: int = 0
    cores: int = VECTORS
    first: int = 0
    last: int = TURNS
    block: int = -1

    def words(self):
        return [self.code, self.first, self.last, self.cores, self.block, self.a, self.b, self.slot]


WAIT = Op(Code.BARRIER, cores=CUBE | VECTORS)


def each_own(code, a, memory, slot=0):
    """Each vector core has a slot of its own."""
    return [Op(code, a, memory, slot, FIRST), Op(code, a, memory, slot + 1, SECOND)]


def _on_cube(*ops):
    return [each for op in ops for each in (op._replace(cores=CUBE), WAIT._replace(cores=CUBE))]


_STORE = [WAIT, *each_own(Code.STORE, 0, Z), WAIT]
_SCORES = [*each_own(Code.SET_A, 0, X), Op(Code.SET_B, 0, Y)]
# Each with whether the cube core serves Matmul objects.
KERNELS = {
    # z = half(x @ y) @ y, with the first product passed through the workspace
    "attention": (True, [
        *_SCORES, Op(Code.PRODUCT), Op(Code.NARROW), WAIT, *each_own(Code.STORE, NARROWED, WORKSPACE), WAIT,
        *each_own(Code.SET_A, 0, WORKSPACE), Op(Code.PRODUCT), Op(Code.END), *_STORE,
    ]),
    "tile by tile": (True, [*_SCORES, Op(Code.NEXT_TILE), WAIT, Op(Code.TAKE_TILE), Op(Code.END), *_STORE]),
    # A and C both lie in the workspace, and A and B in one input.
    "in one tensor": (True, [
        *each_own(Code.SET_A, 0, X), Op(Code.SET_B, 0, X), Op(Code.PRODUCT), Op(Code.END), Op(Code.NARROW),
        WAIT, *each_own(Code.STORE, NARROWED, WORKSPACE), WAIT, *each_own(Code.SET_A, 1, WORKSPACE),
        Op(Code.SET_B, 1, Y), *each_own(Code.PRODUCT_TO_GM, 0, WORKSPACE, 2), Op(Code.END, 1),
        *each_own(Code.LOAD, 0, WORKSPACE, 2), *_STORE,
    ]),
    "summed": (True, [
        *each_own(Code.SET_A, 1, X), Op(Code.SET_B, 1, Y), Op(Code.PRODUCT_TO_GM, 1, Z), Op(Code.END, 1),
    ]),
    "by hand": (False, [
        *_on_cube(Op(Code.TO_L1, 0, X), Op(Code.TO_L1, 1, Y, last=1), Op(Code.TO_L0, 0), Op(Code.TO_L0, 1),
                  Op(Code.MMAD, last=1), Op(Code.MMAD, 1, first=1), Op(Code.FIXPIPE, 0, WORKSPACE)),
        Op(Code.SIGNAL, 1, cores=CUBE), Op(Code.AWAIT, 1), Op(Code.LOAD, 0, WORKSPACE), WAIT, Op(Code.ADD),
        *_STORE, Op(Code.SIGNAL, 2), Op(Code.AWAIT, 2, cores=CUBE),
    ]),
}  # fmt: skip


def _spoil(rng, ops, blocks):
    """Change one turn of one block."""
    turn, block, index = rng.randrange(TURNS), rng.randrange(1, blocks), rng.randrange(len(ops))
    near = rng.choice([-1, 1, 2, -SLOTS, -SLOTS * TURNS, -SLOTS * TURNS + 1, SLOTS * TURNS, 1 << 12])
    kind = rng.choice(["drop", "move", "move", "extra", "extra"])
    if kind == "extra":
        extra = rng.choice(
            [
                Op(rng.choice([Code.LOAD, Code.STORE]), rng.randrange(2), rng.choice([Z, WORKSPACE]), near),
                Op(rng.choice([Code.ADD, Code.NARROW]), 1),
                Op(rng.choice([Code.BARRIER, Code.PRINT]), cores=CUBE | VECTORS),
                Op(rng.choice([Code.SIGNAL, Code.AWAIT, Code.MEET, Code.DIVIDE])),
            ]
        )
        cores = extra.cores & rng.choice([CUBE | FIRST, SECOND, CUBE | VECTORS])
        return [
            *ops[:index],
            extra._replace(first=turn, last=turn + 1, block=block, cores=cores),
            *ops[index:],
        ]
    if kind == "move":
        placed = (Code.LOAD, Code.STORE, Code.SET_A, Code.SET_B, Code.PRODUCT_TO_GM, Code.TO_L1, Code.FIXPIPE)
        index = rng.choice([index for index, op in enumerate(ops) if op.code in placed])
    op = ops[index]
    parts = [
        (op, 0, turn),
        *[(op._replace(slot=op.slot + near), turn, turn + 1)] * (kind == "move"),
        (op, turn + 1, TURNS),
    ]
    spoilt = [
        each._replace(first=max(op.first, low), last=min(op.last, high), block=block)
        for each, low, high in parts
    ]
    return [*ops[:index], *spoilt, op._replace(block=-2 - block), *ops[index + 1 :]]


def launch_for(name, ops=None, *, blocks=4):
    serves, sound = KERNELS[name]
    ops = ops or sound
    table = [len(ops), TURNS, serves, SLOTS, *(word for op in ops for word in op.words())]
    shape = blocks, TURNS, SLOTS, SIDE, SIDE
    x, y = np.random.default_rng(len(ops)).uniform(-1, 1, (2, *shape[:3], 2, SIDE, SIDE)).astype(np.float16)
    launch = launch_of(
        Path(__file__).with_name("mixed.cpp"),
        {"x": x, "y": y, "table": np.array(table, np.int32)},
        {"z": (np.float32, shape)},
        block_dim=blocks,
        workspace=x.nbytes,
        kernel_args=[matmul_tiling(SIDE, SIDE, SIDE, base=(SIDE,) * 3, result_in_ub=True)],
    )
    zeros = np.zeros(shape, np.float32) if name == "summed" else None
    return replace(launch, outputs=[replace(launch.outputs[0], data=zeros)])


def random_launch(seed):
    rng = random.Random(seed)
    name, blocks = rng.choice(list(KERNELS)), rng.choice([3, 4])
    ops = KERNELS[name][1]
    for _ in range(rng.choice([1, 1, 2])):
        ops = _spoil(rng, ops, blocks)
    return launch_for(name, ops, blocks=blocks)

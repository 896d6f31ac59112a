"""Register calls that run as whole arrays give what they give one by one."""

import os
import random
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from tests.emulator.harness import launch_of
from tests.regbase.both_ways import compare

KERNEL = Path(__file__).with_name("programs.cpp")
TILE, MOST_STEPS = 1024, 48
OPERATIONS, PARTS, SLIPS = (
    re.findall(r"\w+", names) for names in re.findall(r"enum \w+ {(.*?)}", KERNEL.read_text(), re.DOTALL)
)
ALL, TAIL, COMPARED = range(3)
IN, OUT, WORK = range(3)
SEEDS = int(os.environ.get("UTUTIL_TEST_SEEDS", 40))


class Step(NamedTuple):
    part: str
    operation: str
    dst: int = 0
    a: int = 0
    b: int = 0
    mask: int = TAIL
    buffer: int = IN
    stray: int = 0


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batches")

    def run(steps, rows=6, columns=150, pitch=152, tiles=3, slip="NONE", slips_at=0, clears=True):
        table = np.zeros((1 + MOST_STEPS, 8), np.int32)
        table[0] = tiles, rows, columns, pitch, len(steps), SLIPS.index(slip), slips_at, clears
        for number, step in enumerate(steps, 1):
            table[number] = PARTS.index(step.part), OPERATIONS.index(step.operation), *step[2:]
        x = np.random.default_rng(0).standard_normal((2 * tiles, TILE)).astype(np.float32)
        launch = launch_of(
            KERNEL, {"table": table, "x": x}, {"y": (np.float32, x.shape)}, soc="Ascend950", block_dim=2
        )
        return x, *compare(launch, folder)

    return run


ROW_SUMS = [
    Step("ROW_START", "FILL", dst=1),
    Step("PIECE", "LOAD"),
    Step("PIECE", "SCALE", b=1),
    Step("PIECE", "ADD", dst=1, a=1, mask=ALL),
    Step("ROW_END", "STORE", a=1, mask=ALL, buffer=OUT),
]


def test_rows_are_summed_side_by_side_and_each_in_its_order(run):
    x, result, batches = run(ROW_SUMS)
    assert result.findings == []
    rows = np.zeros((6, 6, 192), np.float32)
    rows[..., :150] = x[:, : 6 * 152].reshape(6, 6, 152)[..., :150] * np.float32(0.75)
    sums = rows[..., :64] + rows[..., 64:128] + rows[..., 128:]
    np.testing.assert_array_equal(result.outputs["y"][:, : 6 * 152].reshape(6, 6, 152)[..., :64], sums)
    assert len(batches) == 6
    assert all(instructions > 80 and groups < 16 for instructions, groups in batches)


@pytest.mark.parametrize(
    "operation", sorted(set(OPERATIONS) - {"PEEK", "FORGET", "LOOK_UP"}), ids=lambda name: name.lower()
)
def test_what_operators_do_runs_in_batches(run, operation):
    steps = [
        Step("BEFORE", "FILL", dst=1),
        Step("PIECE", "LOAD"),
        Step("PIECE", "SCALE", b=1),
        Step("PIECE", "COMPARE", b=1),
        Step("PIECE", operation, dst=1, buffer=WORK if "STORE" in operation else IN),
        Step("PIECE", "ADD", dst=2, a=1, mask=COMPARED),
        Step("PIECE", "STORE", a=2, buffer=WORK),
    ]
    _, _, batches = run(steps, tiles=1)
    assert len(batches) == 2


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({1: {"stray": 1}}, "misaligned"),
        ({1: {"stray": 128}}, "out-of-bounds"),
        ({4: {"stray": 256}}, "out-of-bounds"),
        ({1: {"stray": 1 << 20}}, "out-of-bounds"),
        ({1: {"stray": 2 * TILE - 280}}, "pipe-race"),
        ({"slip": "NO_DEQUEUE"}, "pipe-race"),
        ({"slip": "NO_OUT_QUEUE"}, "pipe-race"),
        ({"slip": "EARLY_FREE"}, "use-after-free"),
    ],
)
def test_a_fault_in_the_last_turn_alone_is_found(run, change, kind):
    steps = [step._replace(**change.get(number, {})) for number, step in enumerate(ROW_SUMS)]
    _, result, batches = run(steps, slip=change.get("slip", "NONE"), slips_at=2)
    assert kind in {each.kind for each in result.findings if each.severity == "error"}
    assert len(batches) >= 4


def test_an_odd_call_leaves_the_others_in_batches(run):
    _, result, batches = run([Step("BEFORE", "FILL", 3), Step("BEFORE", "FORGET", 2, 3), *ROW_SUMS], tiles=1)
    assert result.findings == []
    assert sum(instructions > 80 for instructions, _ in batches) == 2


def test_a_mask_from_data_chooses_lanes_and_drops_the_garbage_of_the_others(run):
    steps = [
        Step("BEFORE", "FILL", dst=1),
        Step("PIECE", "FILL", dst=2, a=1),
        Step("PIECE", "LOAD"),
        Step("PIECE", "COMPARE", b=1, mask=ALL),  # past the data too
        Step("PIECE", "BOTH"),
        Step("PIECE", "KEEP_MAX", dst=2, b=1, mask=COMPARED),
        Step("PIECE", "ADD", dst=3, a=2, b=2, mask=COMPARED),
        Step("PIECE", "ADD", dst=2, a=2, b=3, mask=ALL),
        Step("PIECE", "STORE", a=2, mask=ALL, buffer=OUT),
    ]
    x, result, batches = run(steps, rows=1, columns=100, pitch=112, slip="SHORT_COPY")
    assert result.findings == []
    assert len(batches) == 6
    x = np.pad(x[:, :100], ((0, 0), (0, 28)))
    np.testing.assert_array_equal(result.outputs["y"][:, :128], np.where(x > 0, x + (x + x), 0.5))


def test_a_store_does_not_overtake_the_last_turns_load(run):
    steps = [
        Step("PIECE", "LOAD"),
        Step("PIECE", "STORE", buffer=WORK),
        Step("PIECE", "BARRIER"),
        Step("PIECE", "LOAD_PAIR", dst=1, buffer=WORK),
        Step("PIECE", "STORE", a=1, buffer=OUT),
    ]
    x, result, batches = run(steps, rows=1, columns=128, tiles=1)
    assert len(batches) == 2
    np.testing.assert_array_equal(result.outputs["y"][:, :64], np.c_[x[:, :64:2], np.ones((2, 32))])


def test_of_two_causes_the_later_is_blamed_though_its_group_runs_first(run):
    steps = [
        Step("PIECE", "FILL"),
        Step("PIECE", "STORE_FIRST", buffer=WORK),
        Step("PIECE", "BARRIER"),
        Step("PIECE", "LOAD", buffer=WORK),
        Step("PIECE", "LOAD_PAIR", dst=1),
        Step("PIECE", "ADD", b=1, mask=ALL),
        Step("PIECE", "STORE", mask=ALL, buffer=OUT),
    ]
    _, result, batches = run(steps, rows=1, columns=7, pitch=16, tiles=1, slip="SHORT_COPY", clears=False)
    assert len(batches) == 2
    spoilt = {"DINTLV" in each.source: each.message for each in result.findings}
    assert "y[1] and 5 more" in spoilt[False]
    assert "y[4] and 119 more" in spoilt[True]


def random_steps(chance):
    rare = {"PEEK": 0.15, "FORGET": 0.1, "LOAD": 5, "STORE": 4, "ADD": 3, "BARRIER": 2}
    weights = [rare.get(name, 1) for name in OPERATIONS]
    steps = [Step("BEFORE", chance.choice(["FILL", "LOAD"]), dst, a=dst) for dst in range(4)]
    for operation in chance.choices(OPERATIONS, weights, k=chance.randint(2, 9)):
        steps.append(
            Step(
                chance.choices(PARTS, [1, 2, 9, 2, 1])[0],
                operation,
                *chance.choices(range(4), k=3),
                chance.choices([ALL, TAIL, COMPARED], [2, 4, 2])[0],
                chance.choices([IN, OUT, WORK], [1, 4, 3] if "STORE" in operation else [5, 1, 2])[0],
                chance.choices([0, 8, 1, TILE - 200, -800], [40, 2, 1, 2, 1])[0],
            )
        )
    shown = Step(chance.choice(PARTS[2:]), "STORE", a=steps[-1].dst, mask=chance.randrange(2), buffer=OUT)
    return [*steps, shown]


def test_random_vector_functions(run):
    kinds, batched, clean = set(), 0, 0
    for seed in range(SEEDS):
        chance = random.Random(seed)
        columns = chance.choice([7, 40, 64, 100, 128, 150, 250])
        pitch = -(-columns // 8) * 8 + chance.choice([0, 0, 8])
        print("seed", seed)
        _, result, batches = run(
            random_steps(chance),
            min(chance.randint(2, 5), TILE // pitch),
            columns,
            pitch,
            chance.randint(1, 3),
            chance.choices(SLIPS, [10, 1, 1, 1, 4])[0],
            chance.randrange(2),
            chance.random() < 0.7,
        )
        kinds |= {each.kind for each in result.findings}
        batched, clean = batched + bool(batches), clean + (not result.findings)
    assert kinds >= {"uninitialized", "pipe-race"}
    assert batched > 0.7 * SEEDS
    assert clean > 0.2 * SEEDS

"""What the page's tooltips say, held against `diff` and `profile`."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.verdict.trees import Store, emulated_run, noise, real_line
from ututil.profile.figures import profile_run
from ututil.reports import tables
from ututil.reports.html.error_map import COARSE, FINE, error_map
from ututil.reports.html.timeline import timeline
from ututil.verdict.case import judge
from ututil.verdict.outputs import Places
from ututil.verdict.runs import open_run, ownership_of
from ututil_dumps.base.findings import Finding
from ututil_dumps.formats.emulated import flag_operands
from ututil_dumps.store.folders import ingest
from ututil_dumps.store.stored import StoredRun


def mapped(root, actual, expected, share, grid=FINE):
    """The map and `diff`'s verdict, for cores that each store `share` elements from a line of their own."""
    starts = enumerate(range(0, actual.size, share))
    stores = [Store(core, start, min(share, actual.size - start), 10 + core) for core, start in starts]
    run = open_run(emulated_run(root, actual, expected, stores))
    (output,), places = run.outputs, Places(run.writes, run.manifest.sources)
    return error_map(output, ownership_of(run, output), places, grid), judge(run.dump_dir).outputs[0]


def test_a_cell_that_spans_two_cores_blames_the_one_that_is_wrong(tmp_path):
    expected = noise(64000).reshape(1000, 64)
    actual = expected.copy()
    actual[625] += 3
    chart, judged = mapped(tmp_path, actual, expected, 8000)
    bad = [tip for tip in chart.tips if "mismatch" in tip]
    assert len(bad) == 64
    assert all("\ncore 5, stored at add.cpp:15\n" in tip for tip in bad)
    for tip, (row, _) in zip(bad, tables.first_mismatches(judged).rows[:8], strict=False):
        index, position, got, wanted, core, line = row
        assert tip.splitlines()[:3] == [
            f"z{position.replace(',', ', ')}, index {index}: a mismatch",
            f"actual {got}, expected {wanted}",
            f"core {core}, stored at {line}",
        ]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.sampled_from([(70001,), (300, 333), (9, 5, 70), (7,)]), st.integers(1, 9), st.integers(0, 99))
def test_each_tip_names_the_worst_element_of_its_cell(tmp_path_factory, shape, cores, seed):
    size, random = np.prod(shape), np.random.default_rng(seed)
    errors = random.integers(1, 50, size) * (random.random(size) < 0.02)
    expected = random.integers(1, 99, shape).astype("int32")
    actual, share = (expected + errors.reshape(shape)).astype("int32"), -(-size // cores)
    chart, judged = mapped(tmp_path_factory.mktemp("map"), actual, expected, share, COARSE)
    row, column = np.divmod(np.arange(size), chart.width)
    cell_of = row // chart.cell_rows * chart.columns + column // chart.cell_columns
    assert [cell for cell, tip in enumerate(chart.tips) if tip] == np.unique(cell_of).tolist()
    counted = 0
    for cell in np.unique(cell_of[errors > 0]):
        own, tip = np.flatnonzero(cell_of == cell), chart.tips[cell]
        worst = own[errors[own].argmax()]
        assert tip.startswith(f"z{list(map(int, np.unravel_index(worst, shape)))}")
        assert f"actual {actual.flat[worst]}, expected {expected.flat[worst]}\ncore {worst // share}," in tip
        counted += int(found[1]) if (found := re.search(r"has (\d+) bad", tip)) else 1
    assert counted == judged.mismatches


def test_a_lone_bad_element_is_marked_beside_a_bad_region(tmp_path):
    expected = noise(64000).reshape(1000, 64)
    actual = expected.copy()
    actual[900:], actual[333, 7] = 0, np.nan
    chart, _ = mapped(tmp_path, actual, expected, 8000)
    ((cell, index),) = chart.marks
    assert index == 333 * 64 + 7
    assert "actual nan" in chart.tips[cell]


def test_a_label_stands_beside_rows_that_its_core_mostly_wrote(tmp_path):
    values = noise(640).reshape(10, 64)
    chart, _ = mapped(tmp_path, values, values, 144)  # two rows and a quarter
    spans = [(label.text, round(10 * label.top), round(10 * label.bottom)) for label in chart.labels]
    # Cores 1 and 2 have half of row 4 each.
    assert spans == [
        ("core 0", 0, 2),
        ("core 1", 2, 4),
        ("core 2", 5, 7),
        ("core 3", 7, 9),
        ("core 4", 9, 10),
    ]


def timed_run(dump_dir, program):
    """From pipe, name, issue and retire, which may be None."""
    dump_dir.mkdir(parents=True)
    for kind, column in (("instr_popped_log", 2), ("instr_log", 3)):
        rows = sorted((row[column], 4 * n, *row[:2]) for n, row in enumerate(program) if row[column])
        lines = [real_line(tick, pipe, name, pc=pc) for tick, pc, pipe, name in rows]
        (dump_dir / f"core0_{kind}.dump").write_text("".join(lines))
    return dump_dir


def overlapping_copies(dump_dir):
    copies = [("MTE2", "MOV_A", 100, 500), ("MTE2", "SET_FLAG", 105, 546), ("MTE2", "MOV_B", 110, 546)]
    return timed_run(dump_dir, [*copies, ("FC", "END", 120, 121)])


def drawn(dump_dir):
    with StoredRun(ingest(dump_dir, dump_dir.parent / ".store").path) as stored:
        return timeline(stored, 10**6), profile_run(stored, "", top=99)


def test_a_copy_behind_another_keeps_its_name_and_its_cycles(tmp_path):
    chart, _ = drawn(overlapping_copies(tmp_path / "run"))
    lane = chart.lanes[0]
    assert [chart.labels[label] for label in lane.labels] == ["MOV_A at PC 0x0", "MOV_B at PC 0x8"]
    assert (lane.lengths, lane.leads, lane.cycles, lane.others) == ([400, 46], [0, 390], [400, 436], [0, 1])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 200), st.integers(1, 90)), min_size=1, max_size=30))
def test_bars_agree_with_the_profile(tmp_path_factory, spans):
    program = [("VEC", "VADD" if works else "BAR", issue, issue + cycles) for works, issue, cycles in spans]
    chart, profile = drawn(timed_run(tmp_path_factory.mktemp("bars") / "run", program))
    (lane,) = chart.lanes
    work = [bar for bar, label in enumerate(lane.labels) if not chart.waits[label]]
    assert min(lane.gaps) >= 0
    assert sum(lane.lengths[bar] for bar in work) == profile.cores[0].pipes["VEC"].busy
    hot = {f"{pc.name} at PC {pc.pc:#x}": pc.cycles for pc in profile.hot_pcs}
    for bar in work:
        assert lane.cycles[bar] == hot[chart.labels[lane.labels[bar]]]
        assert 0 <= lane.leads[bar] <= lane.cycles[bar] - lane.lengths[bar]


def test_a_real_wait_that_never_ends_stops_its_pipe(tmp_path):
    program = [("MTE2", "MOV", 10, 90), ("VEC", "WAIT_FLAG", 20, None)]
    chart, profile = drawn(timed_run(tmp_path / "run", program))
    (stop,), (wait,) = chart.stops, profile.flag_waits
    assert (stop.pipe, stop.at, False) == (wait.pipe, wait.issue, wait.ended)


FLAG = flag_operands("MTE2", "VEC", 0)
SET, WAIT = ("MTE2", "SET_FLAG", FLAG), ("VEC", "WAIT_FLAG", FLAG)
ADD, END = ("VEC", "Add", ""), ("FLOWCTRL", "END", "")


@pytest.mark.parametrize("rest", [[ADD, ADD, END], [ADD, SET]])
def test_an_emulated_core_is_drawn_only_up_to_where_it_hangs(tmp_path, rest):
    finding = Finding(kind="deadlock", core=1, file="op_kernel/add.cpp", line=3, message="waits forever")
    program = {"core0": [ADD, SET, WAIT, END], "core1": [SET, WAIT, WAIT, *rest], "core2": [ADD]}
    chart, _ = drawn(emulated_run(tmp_path, noise(8), noise(8), program=program, findings=[finding]))
    assert [(stop.core, stop.at, stop.caption) for stop in chart.stops] == [
        ("core1", 3, "hangs"),
        ("core2", 1, "did not finish"),
    ]
    assert chart.stops[0].tip.startswith("deadlock: WAIT_FLAG at add.cpp:3 never ends")
    assert sum(sum(lane.lengths) for lane in chart.lanes if lane.core == "core1") == 3

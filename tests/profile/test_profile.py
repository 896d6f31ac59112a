import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dumps.samples import CORE, line, memory_record, stored, timed, write
from tests.verdict.trees import emulated_run, noise
from ututil.profile import export
from ututil.profile.figures import check_cores, merge_intervals, profile_run
from ututil.reports.layout import plain
from ututil.reports.terminal.profile import profiled
from ututil_dumps.base.errors import InputError
from ututil_dumps.store.folders import ingest
from ututil_dumps.store.stored import StoredRun

FLAG = "PIPE:MTE2, TRIGGER PIPE:VEC, FLAG ID:{}, "
LOAD = "Src:OUT, Dst:UB, XD:X0=0, XN:X1=0x9000, XM:X2=0x40020, id: 1"
STORE = "Src:UB, Dst:OUT, XD:X0=0x8000, XN:X1=0, XM:X2=0x20010, id: 2"
KERNEL = [
    (100, 140, 0x10, "MTE2", "MOV_OUT_TO_UB", LOAD),
    (110, 150, 0x10, "MTE2", "MOV_OUT_TO_UB", LOAD),
    (111, 150, 0x14, "MTE2", "SET_FLAG", FLAG.format("0x1")),
    (112, 151, 0x18, "VEC", "WAIT_FLAG", FLAG.format(1)),
    (101, 175, 0x1C, "VEC", "BAR", "PIPE:VEC"),
    (151, 171, 0x20, "VEC", "VADD", ""),
    (190, 200, 0x24, "MTE3", "MOV_UB_TO_OUT", STORE),
]


@pytest.fixture
def two_cores(tmp_path):
    files = timed(KERNEL) | {"core1.veccore0.instr_log.dump": [line(100), line(400)]}
    files[f"{CORE}.ifu.icache_log.dump"] = [
        f"[info] 1: icache read address is 0x10, size is 0x80, status is {status}\n"
        for status in ("MISS", "HIT", "MISS")
    ]
    with stored(tmp_path, files) as run:
        yield run


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 12))))
def test_a_union_of_intervals_covers_each_tick_once(spans):
    starts, lengths = np.array(spans, np.int64).reshape(-1, 2).T
    merged = zip(*merge_intervals(starts, starts + lengths), strict=True)
    ticks = {tick for start, length in spans for tick in range(start, start + length)}
    assert [tick for start, end in merged for tick in range(start, end)] == sorted(ticks)


@pytest.mark.parametrize("piece_rows", [2, 1000])
def test_figures(two_cores, piece_rows, monkeypatch):
    monkeypatch.setattr("ututil_dumps.store.stored._PIECE_ROWS", piece_rows)
    profile = profile_run(two_cores, "run")
    core = profile.cores[0]
    assert (core.instructions, core.first_tick, core.last_tick, core.cycles) == (7, 140, 200, 100)
    pipes = {name: (pipe.instructions, pipe.busy, pipe.utilisation) for name, pipe in core.pipes.items()}
    assert pipes == {"MTE2": (3, 50, 0.5), "VEC": (3, 20, 0.2), "MTE3": (1, 10, 0.1)}
    assert (core.gm_bytes_read, core.gm_bytes_written, core.icache_misses) == (2 * 2 * 128, 64, 2)
    assert (profile.cores[1].gm_bytes_read, profile.cores[1].icache_misses) == (None, None)
    assert (profile.slowest_core, profile.imbalance) == ("core1.veccore0", 1.5)
    assert [(pc.pc, pc.count, pc.cycles) for pc in profile.hot_pcs[:3]] == [
        (0x10, 2, 80),
        (0x20, 1, 20),
        (0x24, 1, 10),
    ]
    assert [(wait.waits_for, wait.flag, wait.cycles) for wait in profile.flag_waits] == [("MTE2", 1, 39)]


def test_choosing_cores(two_cores):
    profile = profile_run(two_cores, "run", ["1"])
    assert [core.core for core in profile.cores] == ["core1.veccore0"]
    with pytest.raises(InputError, match="no core named '7'"):
        check_cores([profile], ["1", "7"])


def test_a_wait_that_never_ended_comes_first(tmp_path):
    with stored(tmp_path, timed([*KERNEL, (195, None, 0x28, "VEC", "WAIT_FLAG", FLAG.format(2))])) as run:
        profile = profile_run(run, "run")
    assert [(wait.flag, wait.ended) for wait in profile.flag_waits] == [(2, False), (1, True)]
    assert "never ended" in plain(profiled(profile, False))


def test_a_vector_function_is_not_counted_on_top_of_what_it_launches_and_the_bus_gives_loads(tmp_path):
    program = [
        (1, 90, 0, "PUSHQ", "VF", ""),
        (5, 9, 4, "RVECEX", "RV_VADD", ""),
        (1, 4, 8, "MTE2", "MOV", ""),
    ]
    reads = [
        memory_record("[0000000002] ", 0, bytes(64)),
        memory_record("[0000000004] MOV, pc: 0x8, id: 2", 0, bytes(24)),
    ]
    with stored(tmp_path, timed(program, 0) | {"core0.biu.brif.rd_log.dump": reads}) as run:
        profile = profile_run(run, "run")
    assert ([pc.name for pc in profile.hot_pcs], profile.cores[0].gm_bytes_read) == (["RV_VADD", "MOV"], 24)


def test_an_emulated_run_has_counts_and_bytes_but_no_cycles(tmp_path):
    load = ("MTE2", "DataCopy", "DST:UB=0x0/float16/4x16, SRC:GM=0x1000/float16/4x16/64x2")
    folder = emulated_run(tmp_path, noise(8), None, program={"core0": [load, load], "core1": [load]})
    with StoredRun(ingest(folder, tmp_path / "store").path) as run:
        profile = profile_run(run, "run")
    core = profile.cores[0]
    assert (core.gm_bytes_read, core.gm_bytes_written, core.cycles, core.pipes["MTE2"].busy) == (
        256,
        32,
        None,
        None,
    )
    assert (profile.ticks, profile.hot_pcs[0].line, profile.hot_pcs[0].cycles) == ("order", 1, None)
    assert "order, not time" in plain(profiled(profile, True), 200)


def test_the_trace_has_every_core_no_overlap_on_a_track_and_arrows_inside_their_slices(two_cores, tmp_path):
    export.write_trace(tmp_path / "trace.json", {two_cores.path: profile_run(two_cores, "run")})
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [e["args"]["name"] for e in events if e["name"] == "process_name"] == [CORE, "core1.veccore0"]
    slices = [event for event in events if event["ph"] == "X"]
    assert len(slices) == 9
    ticks = [(s["pid"], s["tid"], tick) for s in slices for tick in range(s["ts"], s["ts"] + s["dur"])]
    assert len(ticks) == len(set(ticks))
    ends = [
        (arrow["ph"], around["name"])
        for arrow in events
        for around in slices
        if arrow["ph"] in "sf"
        and (around["pid"], around["tid"]) == (arrow["pid"], arrow["tid"])
        and around["ts"] <= arrow["ts"] <= around["ts"] + around["dur"]
    ]
    assert ends == [("s", "SET_FLAG"), ("f", "WAIT_FLAG")]


def test_tables_keep_text_as_text_and_overwrite_only_their_own(two_cores, tmp_path):
    profiles = [profile_run(two_cores, "=cmd()")]
    for _ in range(2):
        paths = export.write_tables(tmp_path / "tables", profiles)
    with paths[0].open() as file:
        assert next(csv.DictReader(file)) == {
            "dump_dir": "'=cmd()",
            "core": CORE,
            "pipe": "MTE2",
            "instructions": "3",
            "busy": "50",
            "utilisation": "0.5",
        }
    mine = tmp_path / "mine.csv"
    mine.write_text("my,own\n")
    with pytest.raises(InputError, match="left alone"):
        export.write_tables(mine, profiles)
    assert mine.read_text() == "my,own\n"


def test_it_fits_a_narrow_terminal(two_cores):
    shown = plain(profiled(profile_run(two_cores, "run"), every_core=True), 60)
    assert ["MTE2", "3", "50", "50.0%", "########"] in [row.split() for row in shown.splitlines()]


def test_the_command(tmp_path, ututil):
    write(tmp_path / "model/run", timed(KERNEL))
    [run] = json.loads(ututil("profile", "model", "--json", "--trace", "t.json", "--csv", "out").stdout)[
        "runs"
    ]
    assert (run["dump_dir"], run["cores"][0]["pipes"]["VEC"]["busy"]) == ("model/run", 20)
    assert (tmp_path / "t.json").is_file()
    assert (tmp_path / "out/hot_pcs.csv").is_file()
    assert "longest flag waits" in ututil("profile", next(tmp_path.rglob("*.h5"))).stdout

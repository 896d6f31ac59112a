"""A launch on several processes gives what one process gives, or is not split."""

from dataclasses import replace
from functools import partial
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.emulator.harness import CPP_HEADER, launch_of
from ututil.running import large_launch
from ututil_dumps.formats import emulated
from ututil_simulators.device.emulate import emulate
from ututil_simulators.device.split import pace, parts
from ututil_simulators.device.split.part import NotApart
from ututil_simulators.emulator.machine import polling, trace

WAYS = "PLAIN UNEVEN SCALARS "
WAYS += "SAME_BYTES READS_ANOTHER SAME_LINE ATOMIC MEETS CLOCK TAIL_FAULT WRITES_INPUT ENDLESS"
SOURCE = f"""
enum {{ {WAYS.replace(" ", ", ")} }};
__global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR z, int32_t way) {{
    const int block = GetBlockIdx(), last = GetBlockNum() - 1, own = 128 * block;
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)x), out.SetGlobalBuffer((__gm__ float*)z);
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 32);
    LocalTensor<float> tile = buffer.Get<float>();
    if (way == MEETS) SyncAll();
    if (way == ATOMIC) SetAtomicAdd<float>();
    for (int at = own; at < own + (way == UNEVEN ? 8 + block * 24 % 96 : 96); at += 8) {{
        DataCopy(tile, in[at], 8);
        PipeBarrier<PIPE_ALL>();
        if (way == UNEVEN && block % 3 == 2) Adds(tile, tile, 1.0f, 8);
        else Muls(tile, tile, way == CLOCK ? float(GetSystemCycle()) : 2.0f, 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(out[at], tile, 8);
        PipeBarrier<PIPE_ALL>();
    }}
    SetAtomicNone();
    if (block % 2) printf("block %d\\n", block);
    if (way == SCALARS) out.SetValue(own + 113, in.GetValue(own));
    if (way == SAME_LINE && block % last == 0) out.SetValue(112 + block, 1);
    if (block < last) return;
    Abs(tile, tile, 8);
    if (way != TAIL_FAULT) PipeBarrier<PIPE_ALL>();
    if (way == READS_ANOTHER) DataCopy(tile, out, 8);
    else DataCopy(way == WRITES_INPUT ? in : out[way == SAME_BYTES ? 0 : own + 96], tile, 8);
    while (way == ENDLESS) Abs(tile, tile, 8), PipeBarrier<PIPE_V>();
}}
"""


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    path = tmp_path_factory.mktemp("split") / "kernel.cpp"
    path.write_text(CPP_HEADER + SOURCE)

    def make(way, blocks=5):
        x = np.random.default_rng(0).random(128 * blocks, np.float32)
        arguments = [WAYS.split().index(way)]
        return launch_of(path, {"x": x}, {"z": (x.dtype, x.shape)}, block_dim=blocks, kernel_args=arguments)

    return make


def all_of(run, launch, folder):
    result = run(launch, folder)
    outputs = {name: values.tobytes() for name, values in result.outputs.items()}
    return replace(result, outputs=outputs), {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("way", "blocks", "patience"),
    [("PLAIN", 5, None), ("SCALARS", 5, None), ("UNEVEN", 53, None), ("UNEVEN", 7, 10)],
    ids=["tiles", "scalars", "more blocks than cores", "cores that take turns"],
)
def test_nothing_tells_the_parts_from_one_process(launch, tmp_path, monkeypatch, way, blocks, patience):
    if patience:
        monkeypatch.setattr(polling, "_PATIENCE", patience)
    whole = all_of(emulate, launch(way, blocks), tmp_path / "whole")

    split = all_of(partial(parts.emulate_in_parts, processes=3), launch(way, blocks), tmp_path / "split")

    assert split == whole
    assert len(whole[1]) == 3 * blocks
    assert len(whole[0].printed) == blocks // 2


@pytest.mark.parametrize(
    ("way", "why", "kind"),
    [
        ("SAME_BYTES", "blocks share memory", "core-race"),
        ("READS_ANOTHER", "blocks share memory", "core-race"),
        ("SAME_LINE", "blocks share memory", "core-race"),
        ("WRITES_INPUT", "finding|may share", "core-race"),
        ("TAIL_FAULT", "finding", "pipe-race"),
        ("ATOMIC", "finding|may share", "uninitialized"),
        ("MEETS", "waits for another", None),
        ("CLOCK", "asks for the time", None),
    ],
)
def test_blocks_that_may_affect_each_other_run_in_one_process(launch, tmp_path, monkeypatch, way, why, kind):
    monkeypatch.setattr(
        pace, "time", SimpleNamespace(monotonic=count().__next__)
    )  # each block takes a second
    whole = all_of(emulate, launch(way, 12), tmp_path / "whole")

    with pytest.raises(NotApart, match=why):
        parts.emulate_in_parts(launch(way, 12), tmp_path / "split", 2)

    assert all_of(partial(large_launch.emulate_on, 4), launch(way, 12), tmp_path / "case") == whole
    assert kind in ([finding.kind for finding in whole[0].findings] or [None])


@pytest.mark.parametrize(("processes", "seconds", "asked"), [(3, 1, [3]), (1, 1, []), (3, 0.001, [])])
def test_only_a_long_launch_with_idle_processors_is_split(
    launch, tmp_path, monkeypatch, processes, seconds, asked
):
    counts, in_parts = [], parts.emulate_in_parts
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=count(0, seconds).__next__))
    monkeypatch.setattr(parts, "emulate_in_parts", lambda *given: counts.append(given[2]) or in_parts(*given))

    case = all_of(partial(large_launch.emulate_on, processes), launch("PLAIN", 12), tmp_path / "case")

    assert counts == asked
    assert case == all_of(emulate, launch("PLAIN", 12), tmp_path / "whole")


def test_a_part_that_runs_out_of_time_says_where(launch, tmp_path):
    result = parts.emulate_in_parts(replace(launch("ENDLESS"), only_blocks=(4,)), tmp_path, 2, deadline=0)

    assert (result.completed, [(each.kind, each.core) for each in result.findings]) == (
        False,
        [("timeout", 4)],
    )


def test_the_parts_share_the_room_for_dumps(launch, tmp_path, monkeypatch):
    monkeypatch.setattr(trace, "MAX_DUMP_BYTES", 60_000)
    whole, whole_dumps = all_of(emulate, launch("PLAIN", 12), tmp_path / "whole")

    split, dumps = all_of(
        partial(parts.emulate_in_parts, processes=2), launch("PLAIN", 12), tmp_path / "split"
    )

    assert 0 < split.traced_until <= whole.traced_until
    assert split.outputs == whole.outputs
    assert sum(map(len, dumps.values())) < 1.5 * sum(map(len, whole_dumps.values()))
    assert all(dumps[name] == text for name, text in whole_dumps.items() if emulated.GM_WRITE_LOG in name)


@given(st.lists(st.integers(1, 2_000_000)), st.integers(0, 20_000_000), st.booleans())
def test_lines_are_renumbered_as_if_written_so(ticks, shift, are_stores):
    def lines(shift, pc):
        if are_stores:
            return "".join(emulated.gm_write_line(tick + shift, pc, 3, 64, 4, 2, 8, False) for tick in ticks)
        return "".join(
            emulated.instruction_line(tick + shift, pc, "VEC", "Abs", "ARG:100%") for tick in ticks
        )

    new = emulated.renumbered(
        lines(0, 16).encode(), lambda own: [tick + shift for tick in own], {b"00000010": b"00000abc"}
    )

    assert new.decode() == lines(shift, 0xABC)

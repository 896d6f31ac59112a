"""A device that keeps its memory across launches, and launches that have to be stopped."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.emulator.harness import CPP_HEADER, errors
from ututil_dumps.formats.emulated import GM_WRITE_LOG, RETIRE_LOG
from ututil_simulators.chips import MIB, find_chip
from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.device.device import Device
from ututil_simulators.device.emulate import emulate
from ututil_simulators.emulator.machine import core_log, scheduler, trace
from ututil_simulators.emulator.machine.arena import Arena
from ututil_simulators.emulator.machine.events import Listener
from ututil_simulators.launch import Kernel, Launch, Tensor

F4 = np.dtype("float32")
RAMP = np.arange(64, dtype=F4)
DOUBLE, SCALAR, TILES, POLLS, COUNTS, REGISTERS = range(6)
CPP = """
extern "C" __global__ __aicore__ void twice(GM_ADDR x, GM_ADDR y, int count, int way, int tiles) {
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)x), out.SetGlobalBuffer((__gm__ float*)y);
    if (way == 1) return out.SetValue(1, 7.0f);
    if (GetBlockIdx() + 1 < GetBlockNum()) return;
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 256);
    LocalTensor<float> tile = buffer.Get<float>();
    for (int i = 0; i != tiles; i += way != 2) {
        DataCopy(tile, in, count);
        PipeBarrier<PIPE_ALL>();
        Muls(tile, tile, 2.0f, count);
        PipeBarrier<PIPE_ALL>();
        DataCopy(out, tile, count);
        PipeBarrier<PIPE_ALL>();
    }
    volatile int counted = 0;
    if (way == 3) while (in.GetValue(0) >= 0) {}
    if (way == 4) while (counted >= 0) counted = counted ^ 1;
    if (way == 5) for (;;) __asm__ volatile("");
}
"""
PYTHON = """
from ututil import ascendc as ac
def twice(x, y, count, way, tiles):
    y.SetValue(0, x.GetValue(1))
    while way == 3: x.GetValue(0)
    while way == 4: count += 1
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("device")
    (folder / "twice.cpp").write_text(CPP_HEADER + CPP)
    (folder / "twice.py").write_text(PYTHON)
    return folder


@pytest.fixture(scope="module")
def twice(folder):
    def launch(x, y, count=64, way=DOUBLE, tiles=1, blocks=1, file="twice.cpp"):
        chip = find_chip("Ascend910B1")
        return Launch(Kernel(folder / file), chip, blocks, [x], [y], kernel_args=[count, way, tiles])

    return launch


def part(tensor, name, start, count):
    return replace(tensor, name=name, shape=(count,), at=tensor.at + 4 * start)


def test_launches_are_chained_in_memory_and_leave_no_file(twice, folder, monkeypatch):
    monkeypatch.chdir(folder)
    device, heard, before = Device(), [], set(folder.iterdir())

    class Names(Listener):
        def on_instruction(self, event):
            heard.append(event.name)

    x, y = device.upload("x", RAMP), device.empty("y", F4, (64,))
    assert device.launch(twice(x, y), [Names]).findings == []
    result = device.launch(twice(y, Tensor("z", F4, (64,))))
    assert result.findings == [] and heard == ["DataCopy", "Muls", "DataCopy"]
    device.launch(twice(y, x))
    assert result.outputs["z"].tolist() == device.download(x).tolist() == (4 * RAMP).tolist()
    assert set(folder.iterdir()) == before


def test_tensors_may_start_inside_an_allocation_and_share_it(twice):
    device = Device()
    both = device.upload("both", RAMP)
    result = device.launch(twice(part(both, "x", 8, 16), part(both, "y", 40, 16), 16))
    assert result.findings == [] and result.addresses["y"] - result.addresses["x"] == 128
    assert device.launch(twice(part(both, "x", 0, 8), part(both, "y", 0, 8), 8)).findings == []
    device.launch(twice(part(both, "x", 8, 2), part(both, "y", 63, 1), file="twice.py"))
    expected = [*range(0, 16, 2), *range(8, 40), *range(16, 48, 2), *range(56, 63), 9]
    assert device.download(both).tolist() == expected
    (past,) = device.launch(twice(part(both, "x", 0, 16), part(both, "y", 56, 16), 16)).findings
    assert (past.kind, past.severity, past.buffer) == ("out-of-bounds", "error", "both")


def test_what_nothing_has_written_is_known_across_launches(twice):
    device = Device()
    x, y, z = device.upload("x", RAMP), device.empty("y", F4, (64,)), device.empty("z", F4, (64,))
    assert device.launch(twice(x, part(y, "y", 8, 56), 16)).findings == []
    device.launch(twice(x, y, way=SCALAR))
    assert np.flatnonzero(device.written(y.at, 256)).tolist() == [*range(4, 8), *range(32, 96)]
    assert device.launch(twice(part(y, "y", 8, 16), z, 16)).findings == []
    (finding,) = device.launch(twice(part(y, "y", 8, 24), part(z, "z", 8, 24), 24)).findings
    assert (finding.kind, finding.severity, finding.buffer) == ("uninitialized", "error", "y")
    assert "z[16] and 7 more" in finding.message


def test_misused_pointers(twice):
    device = Device()
    x, y = device.upload("x", RAMP), device.upload("y", RAMP)
    device.free(x.at)
    for kind, misuse in [
        ("use-after-free", lambda: device.free(x.at)),
        ("use-after-free", lambda: device.download(x)),
        ("invalid-argument", lambda: device.free(y.at + 4)),
        ("invalid-argument", lambda: device.launch(twice(replace(x, at=RAMP.ctypes.data), y))),
        ("out-of-bounds", lambda: device.copy_in(y.at + 4, RAMP)),
        ("out-of-bounds", lambda: device.copy_out(y.at - 1, 4)),
    ]:
        with pytest.raises(DeviceError) as caught:
            misuse()
        assert caught.value.kind == kind
    assert errors(device.launch(twice(x, y))) == [("use-after-free", "DataCopy(tile, in, count);")]
    assert [kind for kind, _ in errors(device.launch(twice(y, x, way=SCALAR)))] == ["use-after-free"]
    assert device.download(y).tolist() == RAMP.tolist()


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 40), st.integers(0, 40), st.integers(0, 24))))
def test_fills_and_copies_agree_with_a_list(steps):
    device, model = Device(1 << 30), [None] * 64
    pointer = device.allocate(64, "bytes")
    for copies, target, source, size in steps:
        if copies:
            device.copy(pointer + target, pointer + source, size)
        else:
            device.fill(pointer + target, size, source)
        model[target : target + size] = model[source : source + size] if copies else [source] * size
    held = zip(device.copy_out(pointer, 64).tolist(), device.written(pointer, 64), strict=True)
    assert [byte if written else None for byte, written in held] == model


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 20 * MIB)), max_size=60))
def test_addresses_are_used_again_but_never_while_an_array_is_on_them(steps):
    arena, held = Arena(800 * MIB), {}
    for number, (slot, size) in enumerate(steps, 1):
        memory = arena.carve("GM", "", "workspace", size)
        assert not memory.data[0] and arena.nearest(memory.pointer + size) is memory
        memory.data[0] = number
        held[slot] = number, memory.data[:1]
        arena.release(memory, "freed")
        assert all(view[0] == mark for mark, view in held.values())


def test_threads_launch_one_kernel_at_once(twice):
    def scale(factor):
        x = Tensor("x", F4, (64,), RAMP * factor)
        return emulate(twice(x, Tensor("y", F4, (64,)), tiles=100)).outputs["y"].tolist()

    thresholds = gc.get_threshold()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(scale, range(8))) == [(2 * n * RAMP).tolist() for n in range(8)]
    assert gc.get_threshold() == thresholds


@pytest.mark.parametrize(
    ("file", "way", "lines"),
    [
        ("twice.cpp", TILES, ("for (int i", "DataCopy", "PipeBarrier", "Muls")),
        ("twice.cpp", POLLS, "if (way == 3)"),
        ("twice.cpp", COUNTS, "if (way == 4)"),
        ("twice.cpp", REGISTERS, "if (way == 5)"),
        ("twice.py", POLLS, "while way == 3"),
        ("twice.py", COUNTS, "while way == 4"),
    ],
)
def test_an_endless_loop_is_stopped_at_its_line(twice, monkeypatch, file, way, lines):
    class LetTheLoopBegin(Listener):
        """Time passes only once the core in question has used the processor for a while."""

        def on_core_start(self, core):
            if core.core_id.block == blocks - 1:
                started = time.process_time()
                self.machine.scheduler.deadline = 0.01
                clock.monotonic = lambda: float(time.process_time() > started + 0.1)

    class clock:
        def monotonic():
            return 0.0

    monkeypatch.setattr(scheduler, "time", clock)
    blocks, x = 3 if file == "twice.cpp" else 1, Tensor("x", F4, (64,), RAMP)
    launch = twice(x, Tensor("y", F4, (56,)), way=way, blocks=blocks, file=file)
    result = emulate(launch, listeners=[LetTheLoopBegin], deadline=0.01)
    *earlier, stop = [finding for finding in result.findings if finding.severity == "error"]
    assert (stop.core, result.completed) == (blocks - 1, False)
    # A loop that polls may be known as such before the time is up.
    assert stop.kind == "timeout" or (way, stop.kind) == (POLLS, "deadlock")
    assert stop.source.startswith(lines)
    assert [finding.kind for finding in earlier] == ["out-of-bounds"] * (file == "twice.cpp")


def test_dumps_stop_growing_but_keep_the_last_stores(twice, tmp_path, monkeypatch):
    monkeypatch.setattr(trace, "MAX_DUMP_BYTES", 20_000)
    monkeypatch.setattr(core_log, "_LINES_PER_WRITE", 10)
    launch = twice(Tensor("x", F4, (64,), RAMP), Tensor("y", F4, (64,)), tiles=500)
    result = emulate(launch, tmp_path)
    assert result.outputs["y"].tolist() == (2 * RAMP).tolist() and 0 < result.traced_until < 200
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 25_000
    end, store = (
        (tmp_path / f"core0_{kind}.dump").read_text().splitlines()[-1] for kind in (RETIRE_LOG, GM_WRITE_LOG)
    )
    assert " END " in end and int(store.split()[1].strip("[]")) > 2990

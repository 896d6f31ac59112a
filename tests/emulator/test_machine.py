"""Queues, cores that wait for each other, and Python kernels."""

import gc
import threading

import numpy as np
import pytest

from tests.emulator.harness import errors, run_python
from ututil_dumps.base.errors import InputError
from ututil_simulators.emulator.machine.machine import Machine

OUT = {"z": ("int32", 8)}
QUEUE = """
    def kernel(z):
        pipe = ac.TPipe()
        queue = ac.TQue(ac.TPosition.VECIN, 1)
        pipe.InitBuffer(queue, 2, 33)
"""


def test_buffers_are_rounded_to_blocks_and_rotate(tmp_path):
    source = f"""{QUEUE}
        for i in range(4):
            tensor = queue.AllocTensor(ac.int32)
            z.SetValue(i, tensor.start)
            z.SetValue(4 + i, tensor.GetSize())
            queue.FreeTensor(tensor)
    """
    assert run_python(tmp_path, source, {}, OUT).outputs["z"].tolist() == [0, 64, 0, 64, 16, 16, 16, 16]


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("queue.DeQue(ac.half)", "deadlock"),
        ("[queue.AllocTensor(ac.half) for _ in range(3)]", "deadlock"),
        ("ac.TQue(ac.TPosition.VECOUT, 1).AllocTensor(ac.half)", "queue-misuse"),
        ("pipe.InitBuffer(ac.TBuf(), 192 * 1024 - 127)", "capacity"),
        ("z.GetValue(-1)", "out-of-bounds"),
        ("ac.Levitate(z)", "unsupported"),
        ("queue.Levitate()", "unsupported"),
        ("1 / 0", "crash"),
        ("raise SystemExit(0)", "crash"),
    ],
)
def test_a_fault_ends_the_launch_at_its_line(tmp_path, line, kind):
    result = run_python(tmp_path, f"{QUEUE}        {line}\n", {}, OUT)
    assert errors(result) == [(kind, line)]
    assert result.outputs == {}


def test_capacity_is_the_chips(tmp_path):
    source = f"{QUEUE}        pipe.InitBuffer(ac.TBuf(), 256 * 1024 - 128)\n"
    assert run_python(tmp_path, source, {}, OUT, soc="Ascend310P3").findings == []


EXCHANGE = """
    def kernel(z, workspace, absent):
        me, count = ac.GetBlockIdx(), ac.GetBlockNum()
        shared = workspace.ReinterpretCast(ac.int32)
        shared.SetValue(16 * me, me + 1)
        ac.DataCacheCleanAndInvalid(shared[16 * me])
        if me != absent:
            ac.SyncAll()
        z.SetValue(16 * me, shared.GetValue(16 * ((me + 1) % count)))
"""


def exchange(folder, block_dim, absent=-1):
    outputs = {"z": ("int32", (block_dim, 16))}
    return run_python(
        folder, EXCHANGE, {}, outputs, block_dim=block_dim, workspace=4096, kernel_args=[absent]
    )


def test_sync_all_lets_cores_see_each_others_work(tmp_path):
    result = exchange(tmp_path, 4)
    assert errors(result) == []
    assert result.outputs["z"][:, 0].tolist() == [2, 3, 4, 1]


def test_a_core_that_skips_sync_all_is_named(tmp_path):
    threads = threading.active_count()
    result = exchange(tmp_path, 3, absent=1)
    (deadlock,) = (finding for finding in result.findings if finding.kind == "deadlock")
    assert deadlock.message == "core0, core2 wait at line 8 for core1 to reach SyncAll"
    assert threading.active_count() == threads


def test_sync_all_needs_every_block_on_the_chip_at_once(tmp_path):
    (deadlock,) = exchange(tmp_path, 49).findings
    assert "for core48 to reach SyncAll" in deadlock.message
    assert "48 blocks at a time" in deadlock.fix


def test_ib_wait_holds_a_core_until_ib_set(tmp_path):
    source = """
        def kernel(slots, z):
            slot = ac.LocalMemAllocator().Alloc(ac.int32, 8)
            if ac.GetBlockIdx() == 0:
                ac.IBWait(slots, slot, 1, 0)
                z.SetValue(16, z.GetValue(0) + 1)
            else:
                ac.InitGlobalMemory(z, 16, 41)
                ac.IBSet(slots, slot, 1, 0)
    """
    result = run_python(
        tmp_path, source, {"slots": np.zeros(16, np.int32)}, {"z": ("int32", 17)}, block_dim=2
    )
    assert errors(result) == []
    assert result.outputs["z"].tolist() == [41] * 16 + [42]


def test_tiling_fields_and_printf(tmp_path):
    source = """
        def kernel(x, z, tiling):
            ac.printf("%d%% of %5.2f is %#x\\n", tiling.share, x.GetValue(0), ac.GetBlockIdx() + 10)
    """
    result = run_python(tmp_path, source, {"x": np.array(1.5)}, OUT, tiling={"share": 7}, block_dim=2)
    assert [(each.core, each.text) for each in result.printed] == [
        ("core0", "7% of  1.50 is 0xa\n"),
        ("core1", "7% of  1.50 is 0xb\n"),
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def kernel(z:\n", r"kernel.py:2: "),
        ("import no_such_module\n", "kernel.py:2: ModuleNotFoundError"),
        ("def kernal(z): pass\ndef other(): pass\n", "Did you mean kernal"),
        ("def kernel(x, y, z): pass\n", "does not fit the case's 0 inputs, 1 outputs"),
    ],
)
def test_a_python_kernel_that_cannot_start(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        run_python(tmp_path, source, {}, OUT)


def test_a_launch_gives_its_memory_back(tmp_path):
    gc.collect()
    run_python(tmp_path, QUEUE, {}, OUT)
    assert not any(type(each) is Machine for each in gc.get_objects())

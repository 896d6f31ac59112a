"""What a launch through `ututil exec` costs beyond the same launch, with its dumps, on a Device."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from table import row

from ututil_simulators.chips import find_chip
from ututil_simulators.device.device import Device
from ututil_simulators.launch import Kernel, Launch

SOURCE = """
#include "acl/acl.h"
#include "kernel_operator.h"
__global__ __vector__ void move(GM_ADDR x, GM_ADDR y) {
    AscendC::GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float*)x), to.SetGlobalBuffer((__gm__ float*)y);
    AscendC::LocalTensor<float> local(AscendC::TPosition::VECIN, 0, 1024);
    AscendC::DataCopy(local, from, 1024);
    AscendC::PipeBarrier<PIPE_ALL>();
    AscendC::DataCopy(to, local, 1024);
}
int main(int, char** argv) {
    uint8_t *x, *y;
    aclrtMalloc((void**)&x, 4096, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&y, 4096, ACL_MEM_MALLOC_HUGE_FIRST);
    for (int i = 0; i < atoi(argv[1]); i++) {
        aclrtMemset(x, 4096, i, 4096);
        move<<<1, 0, nullptr>>>(x, y);
        aclrtSynchronizeDevice();
    }
}
"""
LAUNCHES = 250


def whole_command(source: Path, launches: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ututil", "exec", source, "--json", "--", str(launches)]
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


def on_a_device(source: Path) -> float:
    device = Device()
    x, y = (device.upload(name, np.ones(1024, np.float32)) for name in "xy")
    launch = Launch(Kernel(source), find_chip("Ascend910B1"), 1, [x], [y])
    device.launch(launch)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        for number in range(LAUNCHES):
            assert device.launch(launch, dump_dir=Path(folder, str(number))).completed
        return (time.perf_counter() - started) / LAUNCHES


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "move.asc")
        source.write_text(SOURCE)
        one, many = (min(whole_command(source, count) for _ in range(3)) for count in (1, LAUNCHES + 1))
        emulation = 1000 * min(on_a_device(source) for _ in range(3))
    extra = 1000 * (many - one) / LAUNCHES - emulation
    baseline = f"on a `Device`: {emulation:.1f} ms"
    row(
        "a launch through `exec`, with its files and verdict",
        f"{extra:.1f} ms more",
        baseline,
        "under 5 ms",
        extra < 5,
    )

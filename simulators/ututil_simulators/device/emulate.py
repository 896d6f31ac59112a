"""The NumPy machine, which executes a kernel core by core."""

import math
from pathlib import Path

import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import Printed
from ututil_simulators.device.replay import describe_launch
from ututil_simulators.emulator.checks import CHECKS
from ututil_simulators.emulator.machine.garbage import collected_afterwards
from ututil_simulators.emulator.machine.machine import Machine, Program
from ututil_simulators.emulator.machine.trace import TraceWriter
from ututil_simulators.launch import Launch, LaunchResult, UnsupportedKernel, flatten

MAX_BLOCKS = 65535


def load_program(launch: Launch) -> Program:
    if not 1 <= launch.block_dim <= MAX_BLOCKS:
        raise InputError(f"block_dim is {launch.block_dim}; a launch has from 1 to {MAX_BLOCKS} blocks")
    if not launch.kernel.path.is_file():
        raise InputError(f"{launch.kernel.path}: no such kernel file")
    if launch.kernel.path.suffix.lower() == ".py":
        from ututil_simulators.emulator.python.program import PythonProgram

        return PythonProgram(launch)
    from ututil_simulators.ascendc.program import CppProgram

    return CppProgram(launch)


@collected_afterwards()
def emulate(launch: Launch, dump_dir: Path) -> LaunchResult:
    """Run a launch, writing its dumps into a folder that holds none yet.

    A kernel that does not compile or does not fit the launch raises InputError. What goes wrong while it
    runs is a finding.
    """
    if launch.block_dim == 0 and not any(math.prod(tensor.shape) for tensor in flatten(launch.outputs)):
        # CANN does not start a kernel whose outputs are all empty.
        return LaunchResult(
            {each.name: np.zeros(each.shape, each.dtype) for each in flatten(launch.outputs)}, 0
        )
    try:
        machine = Machine(launch, load_program(launch))
    except UnsupportedKernel as error:
        return LaunchResult({}, launch.block_dim, findings=error.findings)
    replay = describe_launch(launch)
    dump_dir.mkdir(parents=True, exist_ok=True)
    trace = TraceWriter(machine, dump_dir)
    completed = machine.run([lambda _: trace, *(CHECKS if launch.checks else ())])
    return LaunchResult(
        outputs={tensor.name: machine.gm.read(tensor) for tensor in flatten(launch.outputs) if completed},
        block_dim=launch.block_dim,
        addresses={name: memory.address for name, memory in machine.gm.tensors.items()},
        findings=machine.findings.all(),
        printed=[Printed(core, "".join(parts)) for core, parts in machine.printed.items() if parts],
        sources=trace.sources(),
        replay=replay,
    )

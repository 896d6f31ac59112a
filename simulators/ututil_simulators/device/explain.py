"""Traces one element of an output back to the inputs, by running the launch again."""

from pathlib import Path

import numpy as np

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.explanation import Explanation
from ututil_dumps.base.manifest import Manifest, digest
from ututil_simulators.device.device import Device
from ututil_simulators.device.replay import rebuild_launch
from ututil_simulators.emulator.explain.recording import Recording
from ututil_simulators.emulator.explain.tracing import Tracer
from ututil_simulators.emulator.machine.global_memory import room_for
from ututil_simulators.emulator.machine.machine import Machine
from ututil_simulators.launch import Tensor, flatten

_MOST_REPLAYS = 4


def explain(dump_dir: Path, manifest: Manifest, output: str, index: int) -> Explanation:
    """`index` is flat. This runs the user's kernel, so call it in a worker. It writes nothing."""
    launch = rebuild_launch(dump_dir, manifest)
    tensor = next(each for each in flatten(launch.outputs) if each.name == output)
    recorded = next(each.file for each in manifest.tensors if each.role == "output" and each.name == output)
    # A long run has too many values to keep, so each replay keeps those that the last one's trace lacked.
    wanted: set[int] = set()
    for _ in range(_MOST_REPLAYS):
        with Device(room_for(launch)).machine(launch) as machine:
            tracer = Tracer(_replay(machine, tensor, recorded.digest, wanted))
            explanation = tracer.trace(tensor, index)
        if not tracer.lacking:
            break
        wanted |= tracer.lacking
    return explanation


def _replay(machine: Machine, output: Tensor, known: str, wanted: set[int]) -> Recording:
    recording = Recording(machine, wanted)
    if not machine.run([lambda _: recording]):
        raise InputError(f"the replay stopped: {machine.findings.all()[0].message}")
    if digest(machine.gm.read(output).reshape(-1).view(np.uint8)) != known:
        raise InputError(
            f"the replay gives another {output.name} than the run did, so something has changed; "
            "run the case again"
        )
    return recording

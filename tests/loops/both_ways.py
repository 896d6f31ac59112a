"""Runs a launch with and without skipping, and requires that nothing tells the two apart."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ututil_simulators.device.device import Device
from ututil_simulators.emulator.explain.recording import Recording
from ututil_simulators.emulator.explain.tracing import Tracer
from ututil_simulators.emulator.machine.events import Listener

_STORE = re.compile(r"\[(\d+)\] \(PC: (\w+)\) block:(\d+), addr:(\w+)")


def run_once(device, launch):
    skipped, memory = [], {}

    class Onlooker(Listener):
        def on_repeats(self, core, repeats):
            skipped.append(repeats.ticks)

        def on_finish(self, completed):
            gm = self.machine.gm
            memory.update({name: each.data.tobytes() for name, each in gm.tensors.items()})
            memory.update(workspace=gm.workspace.data.tobytes(), ticks=self.machine.tick)

    with TemporaryDirectory() as folder:
        result = device.launch(launch, [Onlooker], dump_dir=Path(folder))
        dumps = {path.name: path.read_text().splitlines() for path in Path(folder).iterdir()}
    told = result.findings, result.printed, result.sources, result.completed
    return result, sum(skipped) / max(memory["ticks"], 1), (told, dumps, memory)


def _check_explanation(launch, result, dumps):
    """`--explain` replays without skipping. It must blame the store that the skipping run's dumps name."""
    (output,), lines = launch.outputs, [line for name in dumps if "gm_write" in name for line in dumps[name]]
    first, size = result.addresses[output.name], output.dtype.itemsize
    stores = sorted(
        [int(number, 0 if "x" in number else 10) for number in _STORE.search(line).groups()] for line in lines
    )
    if not (stores := [each for each in stores if first <= each[3] < first + output.nbytes]):
        return
    _, pc, block, address = stores[-1]
    index = (address - first) // size
    with new_device().machine(launch) as machine:
        recording = Recording(machine, set())
        assert machine.run([lambda _: recording])
        assert machine.gm.read(output).tobytes() == result.outputs[output.name].tobytes()
        step = Tracer(recording).trace(output, index).steps[0]
    assert (step.core, step.line) == (block, next(each.line for each in result.sources if each.pc == pc))


def new_device(built={}):  # noqa: B006 (a kernel is read once for all tests)
    """Each launch gets its own, so that the addresses are the same."""
    device = Device()
    device._built = built
    return device


def run_both_ways(launch, *, explain=False):
    """Returns the result, and the share of its instructions that the listeners did not hear."""
    _, none, plain = run_once(new_device(), replace(launch, skip_repeats=False))
    result, share, skipping = run_once(new_device(), launch)
    assert none == 0
    for ours, theirs in zip(skipping, plain, strict=True):
        assert ours == theirs
    if explain and result.completed:
        _check_explanation(launch, result, skipping[1])
    return result, share

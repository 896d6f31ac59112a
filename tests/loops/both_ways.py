"""Runs a launch with and without skipping, and requires that nothing tells the two apart."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ututil_simulators.device.device import Device
from ututil_simulators.emulator.machine.events import Listener


def _run(device, launch):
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


def run_both_ways(launch, built={}):  # noqa: B006 (a kernel is read once for all tests)
    """Returns the result, and the share of its instructions that the listeners did not hear."""
    devices = Device(), Device()  # two, so that the addresses are the same
    for device in devices:
        device._built = built
    _, none, plain = _run(devices[0], replace(launch, skip_repeats=False))
    result, share, skipping = _run(devices[1], launch)
    assert none == 0
    for ours, theirs in zip(skipping, plain, strict=True):
        assert ours == theirs
    return result, share

"""Runs a launch with its register calls in batches and one by one, and compares all that a user can see."""

from itertools import zip_longest
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import numpy as np

from ututil_simulators.device.emulate import emulate
from ututil_simulators.emulator.batches import running
from ututil_simulators.emulator.machine.events import Listener


class OneByOne(Listener):
    """It hears instructions and knows nothing of batches, so none is made."""

    def on_instruction(self, event):
        pass


def compare(launch, folder):
    """Returns the result, and for each batch how many instructions and groups it had."""
    sizes = []

    class Sizes(Listener):
        def on_batch(self, core, batch):
            sizes.append((len(batch.stream.singles), len(batch.groups)))

    def run(*listeners):
        dumps = Path(mkdtemp(dir=folder))
        result = emulate(launch, dumps, [Sizes, *listeners])
        return result, {path.name: path.read_text() for path in dumps.iterdir()}

    plain, plain_dumps = run(OneByOne)
    assert not sizes
    # Also where a batch would not pay.
    with patch.multiple(running, FEWEST_CALLS=1, CALLS_FOR_A_NEW_ONE=0):
        fast, fast_dumps = run()
    assert fast.findings == plain.findings, f"{fast.findings}\n{plain.findings}"
    assert (fast.completed, fast.sources, fast.printed) == (plain.completed, plain.sources, plain.printed)
    for name, values in plain.outputs.items():
        np.testing.assert_array_equal(fast.outputs[name].view(np.uint8), values.view(np.uint8))
    assert fast_dumps.keys() == plain_dumps.keys()
    for name, text in plain_dumps.items():
        for ours, theirs in zip_longest(fast_dumps[name].splitlines(), text.splitlines()):
            assert ours == theirs, f"{name}:\n{ours}\n{theirs}"
    return fast, sizes

"""How a test shows that a piece of advice works.

Such a test has a faulty kernel, which is way 0, and one more way for each that the advice offers. Way 0 must
get the advice, word for word. Every other way must have no finding, and give the values that were intended.
"""

import functools
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest

from tests.emulator.harness import launch_of
from ututil import ascendc as ac
from ututil_simulators.device.emulate import emulate


class Outcome(NamedTuple):
    findings: list
    actual: Any
    expected: Any
    rtol: float = 0


def judge(advice, way, outcome):
    said = [(each.line, each.message, each.fix) for each in outcome.findings]
    if not way:
        assert advice in [fix for *_, fix in said], said
        return
    assert said == []
    assert np.size(outcome.expected)
    actual, expected = (np.ravel(each).astype(np.float64) for each in (outcome.actual, outcome.expected))
    np.testing.assert_allclose(actual, expected, outcome.rtol, equal_nan=False)


def follows(advice, ways=1):
    """For a test that takes `way` and returns an Outcome."""

    def decorate(test):
        @pytest.mark.parametrize("way", range(ways + 1))
        @functools.wraps(test)
        def judged(**arguments):
            judge(advice, arguments["way"], test(**arguments))

        return judged

    return decorate


def counting(length=256, dtype=np.float32):
    return np.arange(1, length + 1).astype(dtype)


class Job:
    """What a Python kernel is given: its tensors in GM by name, and sound steps to put it together from."""

    def __init__(self, tensors, workspace, tiling):
        vars(self).update(tensors)
        self.workspace, self.tiling = workspace.ReinterpretCast(np.float32), tiling
        self.pipe, self.core = ac.TPipe(), ac.GetBlockIdx()

    def buffer(self, count, dtype=np.float32, position="VECCALC"):
        buffer = ac.TBuf(position)
        self.pipe.InitBuffer(buffer, count * np.dtype(dtype).itemsize)
        return buffer.Get(dtype)

    def load(self, source=None, count=None):
        source = source or self.x
        count = count or source.GetSize()
        tile = self.buffer(count, source.dtype)
        ac.DataCopy(tile, source, count)
        wait()
        return tile

    def doubled(self):
        tile = self.load()
        ac.Add(tile, tile, tile, tile.GetSize())
        return tile

    def store(self, tile, target=None):
        target = target or self.z
        wait()
        ac.DataCopy(target, tile, min(target.GetSize(), tile.GetSize()))
        wait()


def wait():
    ac.PipeBarrier(ac.PIPE_ALL)


_KERNEL = """
from ututil import ascendc as ac
import tests.advice.following
{kind}
def kernel({names}, workspace, tiling):
    tests.advice.following.running[0](dict({pairs}), workspace, tiling)
"""
running = [None]


def launch_for(folder, body, inputs, z, kind=None, **options):
    """Of a Python kernel that calls `body(job)`. `kind` is its KERNEL_TYPE, and `z` is like its output."""
    names = [*inputs, "z"]
    running[0] = lambda *given: body(Job(*given))
    path = folder / "kernel.py"
    path.write_text(
        _KERNEL.format(
            kind=f"KERNEL_TASK_TYPE_DEFAULT = ac.KERNEL_TYPE_{kind}" if kind else "",
            names=", ".join(names),
            pairs=", ".join(f"{name}={name}" for name in names),
        )
    )
    options = {"workspace": 8192, "tiling": {"unused": 0}} | options
    return launch_of(path, inputs, {"z": (z.dtype, z.shape)}, **options)


def run(body, expected=None, inputs=None, rtol=0, **options):
    """By default the kernel is given x = 1, 2, ... 256, and must store z = 2x."""
    inputs = {"x": counting()} if inputs is None else inputs
    expected = 2 * inputs["x"] if expected is None else expected
    with tempfile.TemporaryDirectory() as folder:
        result = emulate(launch_for(Path(folder), body, inputs, expected, **options))
    return Outcome(result.findings, result.outputs.get("z"), expected, rtol)


def advice_above(lines, number):
    """What a comment above this line of a fault suite says that the kernel's twin follows."""
    _, mark, advice = lines[number - 2].partition("// advice: ")
    return advice if mark else None

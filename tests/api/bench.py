"""Runs a few calls on tensors that start in UB, so that a test needs no kernel of its own."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from tests.emulator.harness import run_python
from ututil import ascendc as ac

_KERNEL = """
import tests.api.bench
def kernel(*pointers):
    tests.api.bench.body[0](pointers)
"""
body = [None]


def run(calls, *, soc="Ascend910B1", options=None, **arrays):
    """Call `calls(t)`, where `t` has each array as a LocalTensor, and `t.gm` its first copy in GM.

    Returns the LocalTensors as they end up.
    """
    padded = {}
    for name, array in arrays.items():
        raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        padded[name] = np.pad(raw, (0, -len(raw) % 32))
    returned = []

    def kernel(pointers):
        pipe, tensors = ac.TPipe(), {}
        for (name, raw), pointer in zip(padded.items(), pointers, strict=False):
            buffer = ac.TBuf()
            pipe.InitBuffer(buffer, len(raw))
            tensors[name] = buffer.Get(np.uint8)
            ac.DataCopy(tensors[name], pointer, len(raw))
        ac.PipeBarrier(ac.PIPE_ALL)
        typed = {name: tensor.ReinterpretCast(arrays[name].dtype) for name, tensor in tensors.items()}
        in_gm = {
            name: pointer.ReinterpretCast(arrays[name].dtype)
            for name, pointer in zip(arrays, pointers, strict=True)
        }
        returned.append(calls(SimpleNamespace(**typed, pipe=pipe, gm=SimpleNamespace(**in_gm))))
        for name, tensor in tensors.items():
            after[name] = tensor.span(arrays[name].nbytes).load().copy().view(arrays[name].dtype)

    after, body[0] = {}, kernel
    with tempfile.TemporaryDirectory() as folder:
        result = run_python(Path(folder), _KERNEL, padded, {}, soc=soc, **(options or {}))
    shaped = {name: values.reshape(arrays[name].shape) for name, values in after.items()}
    # The arrays in GM are there to be written too.
    findings = [each for each in result.findings if "overwrites the input" not in each.message]
    return SimpleNamespace(**shaped, findings=findings, returned=returned and returned[0])


def clean(calls, **arguments):
    """As `run`, for calls that must give no error."""
    result = run(calls, **arguments)
    assert not kinds(result), [finding.message for finding in result.findings]
    return result


def kinds(result, severity="error"):
    return [finding.kind for finding in result.findings if finding.severity == severity]


def random(dtype, *shape, low=-4, high=4, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


def full(dtype, count, value=77):
    return np.full(count, value, dtype)


def same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual, np.longdouble), np.asarray(expected, np.longdouble))

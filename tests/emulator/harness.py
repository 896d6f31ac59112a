"""Runs small kernels on the emulator, in this process."""

import textwrap
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Kernel, Launch, Tensor

CPP_HEADER = '#include "kernel_operator.h"\nusing namespace AscendC;\n'


def launch_of(path, inputs, outputs, *, soc="Ascend910B1", block_dim=1, kernel=None, **options):
    """`inputs` maps names to arrays; `outputs` maps names to (dtype, shape)."""
    return Launch(
        Kernel(Path(path), **(kernel or {})),
        find_chip(soc),
        block_dim,
        [Tensor(name, data.dtype, data.shape, data) for name, data in inputs.items()],
        [
            Tensor(name, np.dtype(dtype), np.empty(shape, bool).shape)
            for name, (dtype, shape) in outputs.items()
        ],
        **options,
    )


def run_file(folder, path, inputs, outputs, **options):
    return emulate(launch_of(path, inputs, outputs, **options), Path(mkdtemp(dir=folder)))


def run_cpp(folder, source, inputs, outputs, **options):
    """The source follows two lines that include the header and open its namespace."""
    path = folder / "kernel.cpp"
    path.write_text(CPP_HEADER + textwrap.dedent(source).lstrip("\n"))
    return run_file(folder, path, inputs, outputs, **options)


def run_python(folder, source, inputs, outputs, **options):
    """The source follows one line that imports the API as `ac`."""
    path = folder / "kernel.py"
    path.write_text("from ututil import ascendc as ac\n" + textwrap.dedent(source).lstrip("\n"))
    return run_file(folder, path, inputs, outputs, **options)


def errors(result):
    """Each error as (kind, the text of its line)."""
    return [(finding.kind, finding.source) for finding in result.findings if finding.severity == "error"]

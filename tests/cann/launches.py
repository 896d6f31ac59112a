import numpy as np

from ututil_simulators.chips import find_chip
from ututil_simulators.launch import Kernel, Launch, Tensor

X = np.arange(1, 17, dtype=np.float16).reshape(2, 8)
ENTRY = 'extern "C" __global__ __aicore__ void add_custom(GM_ADDR x, GM_ADDR y, GM_ADDR z)'


def tensor(name, data):
    return Tensor(name, data.dtype, data.shape, data)


def add_launch(folder, body="", text=None, chip="Ascend910A", kernel=None, **fields):
    path = folder / "add_custom.cpp"
    path.write_text(text or f'#include "kernel_operator.h"\n{ENTRY} {{ {body} }}\n')
    defaults = {"inputs": [tensor("x", X), tensor("y", 2 * X)], "outputs": [Tensor("z", X.dtype, X.shape)]}
    return Launch(Kernel(path, **kernel or {}), find_chip(chip), 2, **defaults | fields)

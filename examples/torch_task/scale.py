"""A KernelBench-style task. `ututil run` builds csrc/scale.asc against CPU torch, and judges ModelNew."""

import scale_ops
import torch
import torch_npu  # noqa: F401

batch_size = 4096
width = 4096


class Model(torch.nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        return x * self.factor


class ModelNew(Model):
    def forward(self, x):
        return scale_ops.scale(x.npu(), self.factor)


def get_inputs():
    return [torch.randn(batch_size, width)]


def get_init_inputs():
    return [2.5]

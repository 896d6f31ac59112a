"""Lays a launch's tensors, workspace and tiling out in GM."""

import math

import numpy as np

from ututil_simulators.emulator.machine.memory import POISON, Arena, Memory
from ututil_simulators.launch import Argument, Launch, Tensor, flatten


class GlobalMemory:
    def __init__(self, launch: Launch, tiling: bytes, ub_count: int) -> None:
        inputs, outputs = flatten(launch.inputs), flatten(launch.outputs)
        lists = [argument for argument in (*launch.inputs, *launch.outputs) if isinstance(argument, list)]
        chip, workspace = launch.chip, launch.workspace or 0
        sizes = [chip.system_workspace, workspace, len(tiling), *map(_allocation, inputs + outputs)]
        sizes += [8 * len(_list_words(each, {})) for each in lists]
        self.arena = Arena([("GM", size) for size in sizes] + [("UB", chip.ub)] * ub_count)
        # First, because it is large: a pointer that overshoots a tensor must not find a home in it.
        self.system_workspace = self.arena.carve("GM", "system workspace", "system", chip.system_workspace)
        self.tensors: dict[str, Memory] = {}
        for tensor in inputs:
            memory = self.tensors[tensor.name] = self.arena.carve(
                "GM", tensor.name, "input", _allocation(tensor)
            )
            _elements(memory, tensor)[...] = tensor.data
        for tensor in outputs:
            if tensor.in_place_of:
                memory = self.tensors[tensor.in_place_of]
                memory.role = "output"
            else:
                memory = self.arena.carve("GM", tensor.name, "output", _allocation(tensor))
                if tensor.data is not None:
                    _elements(memory, tensor)[...] = tensor.data
            self.tensors[tensor.name] = memory
        self._lists = {
            id(each): self._holding(
                "a tensor list", np.array(_list_words(each, self.tensors), "<u8").tobytes()
            )
            for each in lists
        }
        self.workspace = self.arena.carve("GM", "workspace", "workspace", workspace)
        self.workspace.data[:] = POISON
        self.tiling = self._holding("tiling", tiling)
        # Raw pointers reach UB too, so it lies in the arena, after GM.
        self.first_ub = len(self.arena.memories)
        for _ in range(ub_count):
            self.arena.carve("UB", "UB", "local", chip.ub)

    def _holding(self, name: str, content: bytes) -> Memory:
        memory = self.arena.carve("GM", name, "argument", len(content))
        memory.data[: len(content)] = np.frombuffer(content, np.uint8)
        return memory

    def memory_of(self, argument: Argument) -> Memory | None:
        """What the kernel's pointer for this argument points at."""
        if isinstance(argument, list):
            return self._lists[id(argument)]
        return self.tensors[argument.name] if argument else None

    def read(self, tensor: Tensor) -> np.ndarray:
        return _elements(self.tensors[tensor.name], tensor)


def _allocation(tensor: Tensor) -> int:
    return max(math.prod(tensor.shape) * tensor.dtype.itemsize, tensor.size or 0)


def _elements(memory: Memory, tensor: Tensor) -> np.ndarray:
    length = math.prod(tensor.shape) * tensor.dtype.itemsize
    return memory.data[:length].view(tensor.dtype).reshape(tensor.shape)


def _list_words(tensors: list[Tensor], memories: dict[str, Memory]) -> list[int]:
    """A dynamic input as kernels read it: the offset of the pointers, each rank and shape, the pointers."""
    shapes = [word for tensor in tensors for word in (len(tensor.shape) | 1 << 32, *tensor.shape)]
    pointers = [memories[tensor.name].pointer if memories else 0 for tensor in tensors]
    return [8 * (1 + len(shapes)), *shapes, *pointers]

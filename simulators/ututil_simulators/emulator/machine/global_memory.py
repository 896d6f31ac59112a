"""Lays a launch's tensors, workspace and tiling out in GM."""

import numpy as np

from ututil_dumps.base.dtypes import from_stored, is_packed, to_stored
from ututil_simulators.chips import MIB
from ututil_simulators.emulator.machine.arena import GUARD, Arena, footprint
from ututil_simulators.emulator.machine.memory import POISON, Memory, Role
from ututil_simulators.launch import Argument, Launch, Tensor, flatten

_LARGEST_STRUCT = 16 * MIB


def room_for(launch: Launch) -> int:
    """Addresses enough for this launch alone."""
    arguments, chip = [*launch.inputs, *launch.outputs], launch.chip
    tiling = len(launch.tiling) if isinstance(launch.tiling, bytes) else _LARGEST_STRUCT
    sizes = [chip.system_workspace, launch.workspace or 0, tiling, *map(_allocation, flatten(arguments))]
    sizes += [8 * len(_list_words(each, [0] * len(each))) for each in arguments if isinstance(each, list)]
    cores = min(3 * max(launch.block_dim, 0), chip.vector_cores + 3 * chip.cube_cores)
    on_chip = footprint("UB", chip.ub + chip.ub_reserve) + footprint("SSBUF", chip.ssbuf) // 2
    return GUARD + sum(footprint("GM", size) for size in sizes) + cores * on_chip


class GlobalMemory:
    def __init__(self, launch: Launch, tiling: bytes, arena: Arena) -> None:
        lists = [argument for argument in (*launch.inputs, *launch.outputs) if isinstance(argument, list)]
        chip, workspace = launch.chip, launch.workspace or 0
        self.arena = arena
        # First, because it is large: a pointer that overshoots a tensor must not find a home in it.
        self.system_workspace = arena.carve("GM", "system workspace", "system", chip.system_workspace)
        # By name, the memory that a tensor lies in, and where. Several may share one.
        self.tensors: dict[str, Memory] = {}
        self.offsets: dict[str, int] = {}
        for tensor in flatten(launch.inputs):
            self._place(tensor, "input")
        for tensor in flatten(launch.outputs):
            self._place(tensor, "output")
        self._lists = {
            id(each): self._holding(
                "a tensor list", np.array(_list_words(each, [*map(self.pointer_of, each)]), "<u8").tobytes()
            )
            for each in lists
        }
        self.workspace = self.arena.carve("GM", "workspace", "workspace", workspace)
        self.workspace.data[:] = POISON
        self.tiling = self._holding("tiling", tiling)
        self._sizes = {"UB": chip.ub + chip.ub_reserve, "SSBUF": chip.ssbuf}
        self.spare: dict[str, list[Memory]] = {
            space: [] for space in self._sizes
        }  # of blocks that have ended

    def _place(self, tensor: Tensor, role: Role) -> None:
        name, source = tensor.name, tensor.in_place_of
        if source:
            memory, offset = self.tensors[source], self.offsets[source]
        elif tensor.at is not None and (found := self.arena.nearest(tensor.at)):
            memory, offset = found, tensor.at - found.pointer
        else:
            memory, offset = self.arena.carve("GM", name, role, _allocation(tensor)), 0
        self.tensors[name], self.offsets[name] = memory, offset
        if memory.role != "freed":
            memory.role = role
        if tensor.data is not None and tensor.at is None and not source:
            if is_packed(tensor.dtype):
                values = np.broadcast_to(tensor.data, tensor.shape).astype(tensor.dtype)
                self.bytes_of(tensor)[:] = to_stored(values)
            else:
                self.read(tensor)[...] = tensor.data

    def fresh(self, space: str) -> Memory:
        """Raw pointers reach UB and SSBUF, so they lie in the arena. Listeners forget a used one's past."""
        if self.spare[space]:
            memory = self.arena.renew(self.spare[space].pop())
        else:
            memory = self.arena.carve(space, space, "local", self._sizes[space])
        memory.data[:] = POISON
        return memory

    def _holding(self, name: str, content: bytes) -> Memory:
        memory = self.arena.carve("GM", name, "argument", len(content))
        memory.data[: len(content)] = np.frombuffer(content, np.uint8)
        return memory

    def pointer_of(self, argument: Argument) -> int:
        """What the kernel is given for this argument."""
        if isinstance(argument, list):
            return self._lists[id(argument)].pointer
        return self.tensors[argument.name].pointer + self.offsets[argument.name] if argument else 0

    def bytes_of(self, tensor: Tensor) -> np.ndarray:
        """Fewer than its shape needs, if it lies in an allocation that is too short or freed."""
        memory, start = self.tensors[tensor.name], self.offsets[tensor.name]
        return memory.data[start : min(start + tensor.nbytes, memory.size)]

    def read(self, tensor: Tensor) -> np.ndarray:
        data = self.tensors[tensor.name].data[self.offsets[tensor.name] :]
        return from_stored(data[: tensor.nbytes], tensor.dtype, tensor.shape)


def _allocation(tensor: Tensor) -> int:
    return max(tensor.nbytes, tensor.size or 0)


def _list_words(tensors: list[Tensor], pointers: list[int]) -> list[int]:
    """A dynamic input as kernels read it: the offset of the pointers, each rank and shape, the pointers."""
    shapes = [word for tensor in tensors for word in (len(tensor.shape) | 1 << 32, *tensor.shape)]
    return [8 * (1 + len(shapes)), *shapes, *pointers]

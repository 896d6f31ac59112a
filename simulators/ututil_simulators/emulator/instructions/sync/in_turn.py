"""Blocks that take turns, the scalar unit's barrier, and scalar access to GM that bypasses the cache."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import SYNC
from ututil_simulators.emulator.instructions.system import get_block_index
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, Signal, unchanged
from ututil_simulators.emulator.machine.memory import BLOCK, local_memory
from ututil_simulators.emulator.machine.polling import give_way
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import Tensor


@dataclass
class Turns:
    notices: dict[int, list[Signal]] = field(default_factory=dict)  # of each block that is set up, in order
    waits: Counter[int] = field(default_factory=Counter)


@instruction("InitDetermineComputeWorkspace", like=SYNC)
def prepare_turns(core: Core, gm: Tensor, ub: Tensor) -> None:
    """The machine keeps the turns, and only checks that the two workspaces have their sizes."""
    needed = core.machine.launch.block_dim * BLOCK
    for tensor, size in ((gm, needed), (ub, needed + BLOCK)):
        end = tensor.buffer.start + tensor.buffer.size if tensor.buffer else tensor.memory.size
        if end - tensor.start < size:
            message = f"{core.call} needs {size} bytes of {tensor.memory.space}, and has {end - tensor.start}"
            core.report("out-of-bounds", message, fix="Allow 32 bytes for each block, and 32 more in UB.")
    core.machine.state(Turns).notices.setdefault(get_block_index(core), [])


def _turns(core: Core) -> Turns:
    turns = core.machine.state(Turns)
    if get_block_index(core) not in turns.notices:
        raise Fault("invalid-argument", f"{core.call} comes before InitDetermineComputeWorkspace")
    return turns


@instruction("NotifyNextBlock", like=SYNC, waits=(Wait("ALL"),))
def notify_next(core: Core, gm: Tensor, ub: Tensor) -> None:
    _turns(core).notices[get_block_index(core)].append(core.send_signal("ALL"))


@instruction("WaitPreBlock", like=SYNC, waits=(Wait("ALL", before=True),))
def await_previous(core: Core, gm: Tensor, ub: Tensor) -> None:
    """This and NotifyNextBlock also order all pipes, which the vendor's sample relies on."""
    turns, previous = _turns(core), get_block_index(core) - 1
    if previous < 0:
        return
    turn = turns.waits[previous]
    turns.waits[previous] += 1
    core.wait_until(
        lambda: len(turns.notices.get(previous, ())) > turn, lambda: f"NotifyNextBlock of block {previous}"
    )
    core.receive_signals("ALL", [turns.notices[previous][turn]])


@instruction("DataSyncBarrier", like=SYNC)
def finish_scalar_stores(core: Core) -> None:
    """Those to UB are done before any later instruction is issued. A store to GM only reaches the cache."""
    core.imply_wait("S", "S")


class ScalarRegister:
    def __init__(self) -> None:
        self.memory = local_memory("REG", 8)


@instruction("ReadGmByPassDCache")
def read_uncached(core: Core, src: Tensor) -> np.generic:
    give_way(core)
    register = Tensor(core.state(ScalarRegister).memory, 0, src.dtype, 8, "REG").span(1)
    core.execute("S", Effect(register, (src.span(1),), unchanged, "bits"))
    return core.read_addresses(register)[0]


@instruction("WriteGmByPassDCache")
def write_uncached(core: Core, dst: Tensor, value: Any) -> None:
    core.execute("S", Effect(dst.span(1), (), lambda: np.array([value], dst.dtype)))

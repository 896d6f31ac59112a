"""What a kernel can ask about its launch, and how it talks to the user."""

import math
import re
from typing import Any

import numpy as np

from ututil_simulators.emulator.instructions.declarations import COPY
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault
from ututil_simulators.emulator.machine.modes import ALL_LANES, CopyState, MaskRegister
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.rules import Wait
from ututil_simulators.emulator.machine.tensors import GlobalTensor, Tensor

MAX_PRINTS = 10_000  # for each core
MAX_DUMPED = 16_384  # elements; DumpTensor shows the ends of a longer tensor
_CONVERSION = re.compile(r"%([-+ #0]*\d*(?:\.\d+)?)(?:hh|h|ll|l|z|j|t|L)?([diuxXofFeEgGscp%])")


@instruction("GetBlockIdx")
def get_block_index(core: Core) -> int:
    return core.core_id.block * core.core_id.ratio + core.core_id.sub_block


@instruction("GetBlockNum")
def get_block_count(core: Core) -> int:
    return core.machine.launch.block_dim


@instruction("GetSubBlockIdx")
def get_sub_block_index(core: Core) -> int:
    return core.core_id.sub_block


@instruction("GetSubBlockNum", "GetTaskRation", "GetTaskRatio")
def get_sub_block_count(core: Core) -> int:
    return core.core_id.ratio


@instruction("GetSystemCycle")
def get_system_cycle(core: Core) -> int:
    """It rises as a clock does, but counts instructions: the emulator has no time."""
    return core.machine.tick


@instruction("GetUserWorkspace")
def get_user_workspace(core: Core, workspace: Any = None) -> GlobalTensor:
    """The kernel's workspace pointer is already past the system's share, so the argument is ignored."""
    memory = core.machine.gm.workspace
    return GlobalTensor(memory, 0, np.dtype(np.uint8), memory.size)


@instruction("GetSysWorkSpacePtr")
def get_system_workspace(core: Core) -> GlobalTensor:
    memory = core.machine.gm.system_workspace
    return GlobalTensor(memory, 0, np.dtype(np.uint8), memory.size)


@instruction("InitSocState")
def init_soc_state(core: Core) -> None:
    register = core.state(MaskRegister)
    register.bits, register.counter = ALL_LANES, False
    core.state(CopyState).atomic = None


def say(core: Core, text: str) -> None:
    parts = core.machine.printed[core.core_id.label]
    if len(parts) < MAX_PRINTS:
        parts.append(text)
    elif len(parts) == MAX_PRINTS:
        parts.append(f"\n[output after {MAX_PRINTS} prints is left out]\n")


def c_format(template: str, values: tuple[Any, ...]) -> str:
    remaining = list(values)

    def convert(match: re.Match[str]) -> str:
        flags, kind = match.groups()
        if kind == "%":
            return "%"
        if not remaining:
            return match[0]
        value = remaining.pop(0)
        if kind == "p":
            return hex(
                value.memory.address + value.start if isinstance(value, GlobalTensor) else int(value or 0)
            )
        try:
            number = float(value) if kind in "fFeEgG" else value if kind == "s" else int(value)
            return f"%{flags}{kind}" % number
        except (TypeError, ValueError, OverflowError):
            return str(value)

    return _CONVERSION.sub(convert, template)


@instruction("printf", "PRINTF")
def printf(core: Core, template: str, *values: Any) -> None:
    say(core, c_format(template, values))


@instruction("DumpTensor")
def dump_tensor(core: Core, tensor: Tensor, label: int, count: int, shape: tuple[int, ...] = ()) -> None:
    """Only looks, so it is no instruction: printing a tensor must not change what the checks find."""
    room = (len(tensor.memory.data) - tensor.start) // tensor.dtype.itemsize if tensor.start >= 0 else 0
    values = tensor.span(max(0, min(count, room))).load()
    if shape and math.prod(shape) <= len(values):
        values = values[: math.prod(shape)].reshape(shape)
    say(
        core,
        f"DumpTensor: desc={label}, addr={tensor.start}, data_type={tensor.dtype.name}, "
        f"position={tensor.memory.space}, dump_size={count}\n"
        f"{np.array2string(values, separator=', ', threshold=MAX_DUMPED, max_line_width=100)}\n",
    )


@instruction("InitGlobalMemory", like=COPY)
def fill_global(core: Core, dst: Tensor, count: int, value: Any) -> None:
    """A copy out like any other: the kernel must order what follows it."""
    core.execute("MTE3", Effect(dst.span(count), (), lambda: value))


@instruction("InitOutput", like=COPY, waits=(Wait("ALL"),))
def fill_output(core: Core, dst: Tensor, count: int, value: Any = 0) -> None:
    """No document says what this call waits for, so it is taken to be finished when it returns."""
    fill_global(core, dst, count, value)


@instruction("ascendc_assert")
def kernel_assert(core: Core, holds: Any, condition: str = "", template: str = "", *values: Any) -> None:
    if not holds:
        detail = c_format(template, values).strip()
        raise Fault("crash", f"assertion failed: {condition}" + (f" ({detail})" if detail else ""))


@instruction("Trap")
def trap(core: Core) -> None:
    raise Fault("crash", "the kernel called Trap")

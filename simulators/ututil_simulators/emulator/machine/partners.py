"""How a block's cube core and vector cores reach each other's on-chip memory."""

from dataclasses import dataclass, field, replace

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.tensors import Buffer, LocalTensor, Tensor


class Reached:
    """The note on a memory that more than one core uses."""


class MatmulClient:
    """A vector core with a Matmul object keeps TSCM to itself, since the object reads it there."""

    is_registered = False


@dataclass
class _Twins:
    buffers: dict[tuple[Buffer, Memory], Buffer] = field(default_factory=dict)


def in_partner(core: Core, tensor: Tensor, sub_block: int = 0) -> Tensor:
    """The same place in a vector core's UB, or in the cube core's L1."""
    unit = "vector" if tensor.memory.space == "UB" else "cube"
    if not core.chip.split_cores or core.core_id.unit == unit:
        return tensor
    if tensor.position == "TSCM" and (core.state(MatmulClient).is_registered or not core.chip.cores_share):
        return tensor
    if not core.chip.cores_share:
        path = "a cube core to UB" if unit == "vector" else "a vector core's UB to its cube core's L1"
        raise Fault("unsupported", f"{core.call} from {path} is not emulated on {core.chip.name}")
    partners = [each for each in core.machine.running[core.core_id.block] if each.core_id.unit == unit]
    if sub_block >= len(partners):
        missing = f"vector core {sub_block}" if unit == "vector" else "cube core"
        raise Fault(
            "invalid-argument",
            f"{core.call} writes to the {tensor.memory.space} of its block's {missing}, and there is none",
            fix="Declare the entry __mix__(1, 2), or its type KERNEL_TYPE_MIX_AIC_1_2.",
        )
    core.regular = False  # a later turn or block may find the other core elsewhere
    memory, buffer = partners[sub_block].memory(tensor.memory.space), tensor.buffer
    memory.notes.setdefault(Reached, Reached())
    if buffer:  # the cores run the same InitBuffer calls, so this core's buffer gives the bounds
        twins = core.state(_Twins).buffers
        buffer = twins.get((buffer, memory)) or twins.setdefault(
            (buffer, memory), replace(buffer, memory=memory, state="plain", tensors={})
        )
    return LocalTensor(memory, tensor.start, tensor.dtype, tensor.length, tensor.position, buffer)

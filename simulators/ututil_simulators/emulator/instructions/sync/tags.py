"""Tags that a kernel puts on its buffers, to tell the next stage what they hold."""

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Buffer, Tensor


class _Tags(dict[Buffer | None, int]):
    """One core's."""


@instruction("SetUserTag")
def set_tag(core: Core, tensor: Tensor, tag: int) -> None:
    if tensor.buffer is None:
        raise Fault("invalid-argument", f"{core.call} needs a tensor from a TQue or a TBuf")
    core.state(_Tags)[tensor.buffer] = tag


@instruction("GetUserTag")
def get_tag(core: Core, tensor: Tensor) -> int:
    """A buffer begins with -1."""
    return core.state(_Tags).get(tensor.buffer, -1)

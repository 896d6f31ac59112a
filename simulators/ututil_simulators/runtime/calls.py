"""The runtime calls of acl/acl.h. Each gets its arguments as 64-bit words, and may return an error code.

A call that the program misuses raises DeviceError, which becomes a finding at the program's line.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass

from ututil_simulators.chips import Chip
from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.runtime.memory import Memory, name_allocation
from ututil_simulators.runtime.process import HostProcess, Stack
from ututil_simulators.runtime.streams import Streams, Task

INVALID_ARGUMENT = 100000
_CONTEXT = 0x80
_ACL_HOST = 1

Handler = Callable[..., int | None]
CALLS: dict[str, Handler] = {}


@dataclass
class State:
    chip: Chip
    host: HostProcess
    memory: Memory
    streams: Streams
    # Of the call being served.
    name: str = ""
    stack: Stack = ()
    device: int | None = None
    # Of the last call that failed.
    error: int = 0
    message: str = ""

    def task(self, stream: int | None = None) -> Task:
        return self.streams.begin(self.name, self.stack, stream)

    def give(self, at: int, layout: str, value: float) -> None:
        """Store a result in the program's variable."""
        if not at:
            raise DeviceError("invalid-argument", "the pointer for its result is null")
        self.host.write(at, struct.pack(layout, value))

    def fail(self, message: str) -> int:
        self.error, self.message = INVALID_ARGUMENT, message
        return self.error


def serves(names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        CALLS.update(dict.fromkeys(names.split(), handler))
        return handler

    return register


@serves("aclInit aclrtSetCurrentContext")
def _nothing_to_set_up(state: State) -> None:
    """There is one device, with one context."""


@serves("aclrtSetDevice")
def _set_device(state: State, device: int) -> None:
    """Any one number will do, since programs name whichever device was free on their machine."""
    if state.device not in (None, device):
        raise DeviceError("unsupported", "a second device is not emulated")
    state.device = device


@serves("aclrtCreateContext")
def _create_context(state: State, at: int, device: int) -> None:
    _set_device(state, device)
    _get_context(state, at)


@serves("aclrtGetCurrentContext")
def _get_context(state: State, at: int) -> None:
    state.give(at, "<Q", _CONTEXT)


@serves("aclrtGetDevice")
def _get_device(state: State, at: int) -> None:
    state.give(at, "<I", (state.device or 0) & 0xFFFF_FFFF)


@serves("aclrtGetDeviceCount")
def _get_device_count(state: State, at: int) -> None:
    state.give(at, "<I", 1)


@serves("aclrtGetRunMode")
def _get_run_mode(state: State, at: int) -> None:
    state.give(at, "<I", _ACL_HOST)


@serves("aclrtGetDeviceInfo")
def _get_device_info(state: State, attribute: int, at: int) -> None:
    chip = state.chip
    known = {
        101: chip.cube_cores,
        102: chip.cube_cores,
        201: chip.vector_cores,
        204: chip.ub,
        601: chip.npu_arch,
    }
    if attribute not in known:
        raise DeviceError("unsupported", f"attribute {attribute} is not emulated")
    state.give(at, "<q", known[attribute])


@serves("aclGetDeviceCapability")
def _get_capability(state: State, info: int, at: int) -> None:
    if info > 1:
        raise DeviceError("unsupported", f"capability {info} is not emulated")
    state.give(at, "<q", state.chip.vector_cores if info else state.chip.cube_cores)


@serves("aclrtGetResInCurrentThread")
def _get_resource(state: State, is_vector: int, at: int) -> None:
    state.give(at, "<I", state.chip.vector_cores if is_vector else state.chip.cube_cores)


@serves("aclrtGetSysParamOpt aclrtCtxGetSysParamOpt")
def _get_option(state: State, option: int, at: int) -> None:
    """All are off, and nothing can set one."""
    state.give(at, "<q", 0)


@serves("aclrtPeekAtLastError")
def _peek_at_error(state: State) -> int:
    return state.error


@serves("aclrtGetLastError")
def _take_error(state: State) -> int:
    error, state.error = state.error, 0
    return error


@serves("aclGetRecentErrMsg")
def _take_message(state: State, at: int, room: int) -> int:
    text, state.message = state.message.encode(errors="replace")[: room - 1], ""
    state.host.write(at, text + b"\0")
    return len(text)


@serves("aclrtMalloc aclrtMallocAlign32 aclrtMallocHost")
def _allocate(state: State, at: int, size: int) -> int | None:
    if not size:  # programs ask for a workspace of no bytes, and never use it
        return state.fail(f"{state.name}: the size is 0")
    if on_device := state.name != "aclrtMallocHost":
        state.memory.check_reuse(state.task())
    block = state.memory.allocate(size, name_allocation(state.stack), on_device=on_device)
    state.give(at, "<Q", block.pointer)
    return None


@serves("aclrtFree aclrtFreeHost")
def _free(state: State, pointer: int) -> int | None:
    if not pointer:
        return state.fail(f"{state.name}: the pointer is null")
    state.memory.free(state.task(), pointer, on_device=state.name == "aclrtFree")
    return None


def _check_room(room: int, size: int) -> None:
    if size > room:
        raise DeviceError(
            "invalid-argument", f"it does nothing, as the target is said to hold {room} bytes of {size}"
        )


@serves("aclrtMemcpy aclrtMemcpyAsync")
def _copy(state: State, target: int, room: int, source: int, size: int, stream: int | None = None) -> None:
    _check_room(room, size)
    if size:
        state.memory.copy(state.task(stream), target, source, size)


@serves("aclrtMemcpy2d aclrtMemcpy2dAsync")
def _copy_rows(
    state: State,
    target: int,
    target_pitch: int,
    source: int,
    source_pitch: int,
    width: int,
    height: int,
    stream: int | None = None,
) -> None:
    if width > min(target_pitch, source_pitch):
        raise DeviceError("invalid-argument", f"a row of {width} bytes is longer than a pitch")
    task = state.task(stream)
    for row in range(height if width else 0):
        state.memory.copy(task, target + row * target_pitch, source + row * source_pitch, width)


@serves("aclrtMemset aclrtMemsetAsync")
def _fill(state: State, target: int, room: int, value: int, size: int, stream: int | None = None) -> None:
    _check_room(room, size)
    if size:
        state.memory.fill(state.task(stream), target, size, value & 0xFF)


@serves("aclrtCreateStream aclrtCreateStreamWithConfig")
def _create_stream(state: State, at: int) -> None:
    state.give(at, "<Q", state.streams.new_stream())


@serves("aclrtDestroyStream aclrtDestroyStreamForce")
def _destroy_stream(state: State, stream: int) -> None:
    state.streams.destroy_stream(stream)


@serves("aclrtSynchronizeStream aclrtSynchronizeStreamWithTimeout")
def _wait_for_stream(state: State, stream: int) -> None:
    state.streams.wait_for_stream(stream)


@serves("aclrtStreamQuery")
def _query_stream(state: State, stream: int, at: int) -> None:
    state.streams.wait_for_stream(stream)
    state.give(at, "<I", 0)  # complete


@serves("aclrtSynchronizeDevice aclrtSynchronizeDeviceWithTimeout aclrtDestroyContext")
def _wait_for_device(state: State) -> None:
    state.streams.wait_for_all()


@serves("aclrtResetDevice aclrtResetDeviceForce aclFinalize")
def _reset_device(state: State) -> None:
    state.streams.wait_for_all()
    state.device = None


@serves("aclrtCreateEvent aclrtCreateEventWithFlag aclrtCreateEventExWithFlag")
def _create_event(state: State, at: int) -> None:
    state.give(at, "<Q", state.streams.new_event())


@serves("aclrtDestroyEvent")
def _destroy_event(state: State, event: int) -> None:
    state.streams.destroy_event(event)


@serves("aclrtRecordEvent")
def _record_event(state: State, event: int, stream: int) -> None:
    state.streams.record(event, stream)


@serves("aclrtResetEvent")
def _reset_event(state: State, event: int) -> None:
    state.streams.reset(event)


@serves("aclrtStreamWaitEvent")
def _stream_waits(state: State, stream: int, event: int) -> None:
    state.streams.stream_waits(stream, event)


@serves("aclrtSynchronizeEvent aclrtSynchronizeEventWithTimeout")
def _wait_for_event(state: State, event: int) -> None:
    state.streams.wait_for_event(event)


@serves("aclrtQueryEventStatus")
def _query_event(state: State, event: int, at: int) -> None:
    state.streams.wait_for_event(event)
    state.give(at, "<I", 1)  # complete


@serves("aclrtEventElapsedTime")
def _elapsed_time(state: State, at: int, start: int, end: int) -> None:
    """The time that the emulator took, which says nothing of the chip's."""
    state.give(at, "<f", 1000 * state.streams.seconds_between(start, end))

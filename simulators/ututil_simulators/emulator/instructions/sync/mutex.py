"""The 950's locks, which order pipes in place of flags."""

from dataclasses import dataclass, field

from ututil_simulators.emulator.instructions.declarations import SYNC
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault, Signal
from ututil_simulators.emulator.machine.registry import instruction

_USERS_IDS = 28


@dataclass
class _Mutexes:
    allocated: set[int] = field(default_factory=set)
    held: dict[int, str] = field(default_factory=dict)  # the pipe, by id
    released: dict[int, tuple[str, Signal]] = field(default_factory=dict)


@instruction("AllocMutexID")
def allocate(core: Core) -> int:
    allocated = core.state(_Mutexes).allocated
    if len(allocated) == _USERS_IDS:
        fix = "Call ReleaseMutexID when done with one."
        core.stop_unless_waived(Fault("capacity", "every mutex id is taken", fix=fix))
        return _USERS_IDS  # the first of those that the library keeps for itself
    number = min(set(range(_USERS_IDS)) - allocated)
    allocated.add(number)
    return number


@instruction("ReleaseMutexID")
def release(core: Core, number: int) -> None:
    core.state(_Mutexes).allocated.discard(number)


@instruction("Mutex.Lock", like=SYNC)
def lock(core: Core, pipe: str, number: int) -> None:
    """The pipe waits for the last one that held the lock, unless that was itself."""
    mutexes, pipe = core.state(_Mutexes), pipe.removeprefix("PIPE_")
    if number in mutexes.held:
        message = f"{pipe} locks mutex {number}, which {mutexes.held[number]} has not unlocked"
        core.report("invalid-argument", message, fix="Follow each Lock with its Unlock.")
    mutexes.held[number] = pipe
    if number in mutexes.released:
        last, signal = mutexes.released[number]
        if last != pipe:
            core.receive_signals(pipe, [signal])


@instruction("Mutex.Unlock", like=SYNC)
def unlock(core: Core, pipe: str, number: int) -> None:
    mutexes, pipe = core.state(_Mutexes), pipe.removeprefix("PIPE_")
    if mutexes.held.pop(number, None) != pipe:
        message = f"{pipe} unlocks mutex {number}, which it has not locked"
        core.report("invalid-argument", message, fix="Lock and Unlock must name the same pipe and id.")
    mutexes.released[number] = pipe, core.send_signal(pipe)

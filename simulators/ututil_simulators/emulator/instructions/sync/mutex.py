"""The 950's locks, which order pipes in place of flags."""

from dataclasses import dataclass, field

from ututil_simulators.emulator.instructions.declarations import SYNC
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.event_ids import LOCKS, USERS_LOCKS, EventIds
from ututil_simulators.emulator.machine.events import Fault, Signal
from ututil_simulators.emulator.machine.registry import instruction


@dataclass
class _Mutexes:
    held: dict[int, str] = field(default_factory=dict)  # the pipe, by id
    released: dict[int, tuple[str, Signal]] = field(default_factory=dict)


@instruction("AllocMutexID", counts=True)
def allocate(core: Core) -> int:
    """The buffers of queues take their locks from the same ids."""
    if core.state(EventIds).lowest_free(LOCKS) >= USERS_LOCKS:
        fix = "Call ReleaseMutexID when done with one."
        core.stop_unless_waived(Fault("capacity", "every mutex id is taken", fix=fix))
    return core.state(EventIds).take(LOCKS)


@instruction("ReleaseMutexID")
def release(core: Core, number: int) -> None:
    core.state(EventIds).release(LOCKS, number)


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

"""GroupBarrier, with which one group of vector cores waits for another."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ututil_simulators.emulator.instructions.declarations import SYNC
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault, Signal
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Tensor

_ARRIVING, _WAITING = 0, 1


@dataclass
class _Barrier:
    """The machine keeps what the chip counts in the workspace."""

    signals: dict[tuple[int, int], list[Signal]] = field(
        default_factory=lambda: defaultdict(list)
    )  # by group, round
    rounds: Counter[tuple[int, str]] = field(default_factory=Counter)  # by group and core


class _Barriers(dict[tuple[object, int], _Barrier]):
    """By workspace."""


def _pass(core: Core, workspace: Tensor, sizes: tuple[int, int], index: int, group: int) -> None:
    """A round's waits follow its arrivals, and the next round's arrivals follow those waits."""
    if core.core_id.unit != "vector":
        return
    if index >= sizes[group]:
        message = f"{core.call} is given the index {index}, in a group of {sizes[group]}"
        raise Fault("invalid-argument", message, fix="Count each group's cores from 0.")
    barrier = core.machine.state(_Barriers).setdefault((workspace.memory, workspace.start), _Barrier())
    turn, other = barrier.rounds[group, core.core_id.label], 1 - group
    barrier.rounds[group, core.core_id.label] += 1
    if turn or group == _WAITING:
        awaited, call = barrier.signals[other, turn - (group == _ARRIVING)], ("Arrive", "Wait")[other]
        core.wait_until(
            lambda: len(awaited) >= sizes[other], lambda: f"{sizes[other] - len(awaited)} more to call {call}"
        )
        core.receive_signals("ALL", list(awaited))
    barrier.signals[group, turn].append(core.send_signal("MTE3"))


@instruction("GroupBarrier.Arrive", like=SYNC)
def arrive(core: Core, workspace: Tensor, sizes: tuple[int, int], index: int) -> None:
    _pass(core, workspace, sizes, index, _ARRIVING)


@instruction("GroupBarrier.Wait", like=SYNC)
def wait(core: Core, workspace: Tensor, sizes: tuple[int, int], index: int) -> None:
    _pass(core, workspace, sizes, index, _WAITING)

"""Which core does a Matmul object's work.

In a mixed launch the vector cores hold the objects, and the cube core, parked in REGIST_MATMUL_OBJ, does
the work for them. It runs at once; the signals announce what a vector core has really waited for.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ututil_simulators.emulator.instructions.cube.matmul_object import Matmul
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault, Signal
from ututil_simulators.emulator.machine.partners import MatmulClient
from ututil_simulators.emulator.machine.registry import instruction


@dataclass
class Servers:
    cores: dict[int, Core] = field(default_factory=dict)  # by block

    def steady_state(self) -> object:
        return self.cores or None


@instruction("Matmul.Serve")
def serve(core: Core) -> bool:
    """Park a cube core until its vector cores end. False, at once, on any other core or if it has none."""
    machine = core.machine
    clients = [core_id for core_id in machine.program.core_ids(core.core_id.block) if core_id != core.core_id]
    core.state(MatmulClient).is_registered = True
    if core.core_id.unit != "cube" or not clients:
        return False
    call = core.site, core.prepared, core.call, core.arguments
    servers = machine.state(Servers).cores
    servers[core.core_id.block] = core
    core.wait_until(
        lambda: machine.finished.issuperset(clients), lambda: "its vector cores to end", in_block=True
    )
    del servers[core.core_id.block]
    core.site, core.prepared, core.call, core.arguments = call
    return True


def is_client(core: Core, matmul: Matmul) -> bool:
    return core.chip.split_cores and core.core_id.unit == "vector" and not matmul.direct


def idles(core: Core, matmul: Matmul) -> bool:
    return not is_client(core, matmul) and not core.is_unit("cube")


@dataclass
class _Meeting:
    """With IBShare on both A and B, both vector cores make each call, and the first one's is carried out."""

    requests: deque[Signal] = field(default_factory=deque)  # of the second core
    answers: deque[Signal] = field(default_factory=deque)


class _Meetings(defaultdict[int, _Meeting]):
    def __init__(self) -> None:
        super().__init__(_Meeting)


def _meet(core: Core, matmul: Matmul) -> _Meeting | None:
    if not (matmul.types[0].ibShare and matmul.types[1].ibShare and core.core_id.ratio == 2):
        return None
    meeting = core.machine.state(_Meetings)[core.core_id.block]
    matmul.follows = bool(core.core_id.sub_block)
    if matmul.follows:
        meeting.requests.append(core.send_signal("ALL"))
    awaited = meeting.answers if matmul.follows else meeting.requests
    core.wait_until(lambda: bool(awaited), lambda: "the other vector core to make this call too, for IBShare")
    return meeting


@contextmanager
def on_cube(core: Core, matmul: Matmul, wait: bool = True, will_wait: bool = False) -> Iterator[Core]:
    """The core that does the work, with the synchronisation that the library puts around it."""
    if not is_client(core, matmul):
        yield core
        return
    if not any(core_id.unit == "cube" for core_id in core.machine.core_ids):
        raise Fault(
            "deadlock",
            f"{core.call} waits forever: the launch has no cube core",
            fix="Declare the entry __mix__(1, 2), or its type KERNEL_TYPE_MIX_AIC_1_2.",
        )
    servers, block = core.machine.state(Servers).cores, core.core_id.block
    core.wait_until(
        lambda: block in servers, lambda: "its cube core to reach REGIST_MATMUL_OBJ", in_block=True
    )
    cube, meeting = servers[block], _meet(core, matmul)
    cube.site, cube.call, cube.arguments = core.site, core.call, core.arguments
    cube.prepared, cube.client = core.prepared, core
    own = cube.recalled, cube.observed
    cube.recalled, cube.observed = core.recalled, core.observed
    if not meeting:
        cube.receive_signals("ALL", [core.send_signal("ALL")])
        yield cube
        answer = cube.send_signal("ALL")
    elif matmul.follows:
        yield cube
        answer = meeting.answers.popleft()
    else:
        cube.receive_signals("ALL", [core.send_signal("ALL"), meeting.requests.popleft()])
        yield cube
        meeting.answers.append(answer := cube.send_signal("ALL"))
    cube.client, (cube.recalled, cube.observed) = None, own
    core.regular &= cube.regular
    if wait:
        core.receive_signals("ALL", [answer])
    elif will_wait:
        matmul.unfinished.append(answer)

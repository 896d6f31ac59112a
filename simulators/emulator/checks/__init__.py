"""The checks. Each is a listener in a file of its own, and all are on for every launch."""

from simulators.emulator.checks.alignment import AlignmentCheck
from simulators.emulator.checks.bounds import BoundsCheck
from simulators.emulator.checks.capacity import CapacityCheck
from simulators.emulator.checks.core_race import CoreRaceCheck
from simulators.emulator.checks.dtypes import DtypeCheck
from simulators.emulator.checks.flags import FlagCheck
from simulators.emulator.checks.leftovers import LeftoverCheck
from simulators.emulator.checks.lifetime import LifetimeCheck
from simulators.emulator.checks.overlap import OverlapCheck
from simulators.emulator.checks.pipe_race import PipeRaceCheck
from simulators.emulator.checks.queues import QueueCheck
from simulators.emulator.checks.ranges import RangeCheck
from simulators.emulator.checks.register_order import RegisterOrderCheck
from simulators.emulator.checks.register_types import RegisterTypeCheck
from simulators.emulator.checks.scalar_cache import ScalarCacheCheck
from simulators.emulator.checks.state.clocks import Ordering
from simulators.emulator.checks.tails import TailCheck
from simulators.emulator.checks.uninitialized import UninitializedCheck
from simulators.emulator.checks.wraps import WrapCheck
from simulators.emulator.events import Listener

# Findings are listed as they are found, so causes come before the checks that see their consequences.
CHECKS: tuple[type[Listener], ...] = (
    Ordering,
    DtypeCheck,
    RegisterTypeCheck,
    RangeCheck,
    AlignmentCheck,
    BoundsCheck,
    WrapCheck,
    OverlapCheck,
    QueueCheck,
    LifetimeCheck,
    FlagCheck,
    PipeRaceCheck,
    CoreRaceCheck,
    ScalarCacheCheck,
    UninitializedCheck,
    TailCheck,
    RegisterOrderCheck,
    CapacityCheck,
    LeftoverCheck,
)

"""The checks. Each is a listener in a file of its own, and all are on for every launch."""

from ututil_simulators.emulator.checks.alignment import AlignmentCheck
from ututil_simulators.emulator.checks.block_race import BlockRaceCheck
from ututil_simulators.emulator.checks.bounds import BoundsCheck
from ututil_simulators.emulator.checks.capacity import CapacityCheck
from ututil_simulators.emulator.checks.core_race import CoreRaceCheck
from ututil_simulators.emulator.checks.dtypes import DtypeCheck
from ututil_simulators.emulator.checks.flags import FlagCheck
from ututil_simulators.emulator.checks.inputs import InputCheck
from ututil_simulators.emulator.checks.leftovers import LeftoverCheck
from ututil_simulators.emulator.checks.lifetime import LifetimeCheck
from ututil_simulators.emulator.checks.overlap import OverlapCheck
from ututil_simulators.emulator.checks.pipe_race import PipeRaceCheck
from ututil_simulators.emulator.checks.polling import PollingCheck
from ututil_simulators.emulator.checks.queues import QueueCheck
from ututil_simulators.emulator.checks.ranges import RangeCheck
from ututil_simulators.emulator.checks.raw_pointers import RawPointerCheck
from ututil_simulators.emulator.checks.register_order import RegisterOrderCheck
from ututil_simulators.emulator.checks.scalar_cache import ScalarCacheCheck
from ututil_simulators.emulator.checks.state.clocks import Ordering
from ututil_simulators.emulator.checks.tails import TailCheck
from ututil_simulators.emulator.checks.threads.addresses import ThreadAddressCheck
from ututil_simulators.emulator.checks.threads.cache import ThreadCacheCheck
from ututil_simulators.emulator.checks.threads.cores import ThreadCoreCheck
from ututil_simulators.emulator.checks.threads.order import ThreadOrdering
from ututil_simulators.emulator.checks.threads.race import ThreadRaceCheck
from ututil_simulators.emulator.checks.threads.scalar_code import ThreadScalarCheck
from ututil_simulators.emulator.checks.threads.values import ThreadValueCheck
from ututil_simulators.emulator.checks.uninitialized import UninitializedCheck
from ututil_simulators.emulator.checks.unset import UnsetCheck
from ututil_simulators.emulator.checks.wraps import WrapCheck
from ututil_simulators.emulator.machine.events import Listener

# Findings are listed as they are found, so causes come before the checks that see their consequences.
CHECKS: tuple[type[Listener], ...] = (
    Ordering,
    DtypeCheck,
    RangeCheck,
    AlignmentCheck,
    BoundsCheck,
    WrapCheck,
    UnsetCheck,
    RawPointerCheck,
    OverlapCheck,
    QueueCheck,
    LifetimeCheck,
    FlagCheck,
    ThreadScalarCheck,
    PipeRaceCheck,
    PollingCheck,
    CoreRaceCheck,
    BlockRaceCheck,
    ThreadAddressCheck,
    ThreadOrdering,
    ThreadRaceCheck,
    ThreadCoreCheck,
    ThreadCacheCheck,
    ThreadValueCheck,
    ScalarCacheCheck,
    UninitializedCheck,
    TailCheck,
    RegisterOrderCheck,
    CapacityCheck,
    InputCheck,
    LeftoverCheck,
)

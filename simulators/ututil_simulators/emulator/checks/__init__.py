"""The checks. Each is a listener in a file of its own, and all are on for every launch that they concern."""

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
    PipeRaceCheck,
    PollingCheck,
    CoreRaceCheck,
    BlockRaceCheck,
    ScalarCacheCheck,
    UninitializedCheck,
    TailCheck,
    RegisterOrderCheck,
    CapacityCheck,
    InputCheck,
    LeftoverCheck,
)


def checks_with_threads() -> tuple[type[Listener], ...]:
    """For a kernel that has SIMT code."""
    from ututil_simulators.emulator.checks.threads import (
        addresses,
        cache,
        cores,
        order,
        race,
        scalar_code,
        values,
    )

    first, second = CHECKS.index(PipeRaceCheck), CHECKS.index(ScalarCacheCheck)
    return (
        *CHECKS[:first],
        scalar_code.ThreadScalarCheck,
        *CHECKS[first:second],
        addresses.ThreadAddressCheck,
        order.ThreadOrdering,
        race.ThreadRaceCheck,
        cores.ThreadCoreCheck,
        cache.ThreadCacheCheck,
        values.ThreadValueCheck,
        *CHECKS[second:],
    )

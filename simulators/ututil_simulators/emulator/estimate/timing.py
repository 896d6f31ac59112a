"""The figures of each chip on which an estimate rests. docs/evidence.md tells how well they do.

Each comment names the figure's source:

    single    a straight line through the measurements of single instructions in Ascend/mskpp
    guide     the vendor's programming guide and API reference, in asc-devkit
    add, copy, gelu
              fitted to the times that asc-devkit records for its samples add_high_performance,
              data_copy and gelu_high_performance
    assumed   no measurement was found
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ututil_simulators.chips import MIB, Chip


@dataclass(frozen=True)
class Timing:
    """Times are in cycles and rates in bytes a cycle, unless a comment says otherwise."""

    cycles_per_microsecond: float
    launch: float
    launch_per_core: float

    call: float  # on the scalar pipe, to issue one call
    flag: float  # likewise, a flag or a barrier
    scalar_access: float
    cross_core: float  # from a signal to the core that waits for it

    vector_latency: float
    slow_lanes: int  # elements a cycle, of division, roots, Exp and Ln
    reduce: float  # for 256 bytes
    gather: float  # likewise
    write_groups: int  # data blocks that are this many apart cannot be written in one cycle
    read_groups: int

    copy_gap: float  # the least time between two copies of one pipe
    copy_row: float  # the least time for each separate stretch of GM
    copy_latency: float  # to L2 and back
    miss_latency: float  # more, where L2 does not have the data
    unaligned_row: int  # bytes that are moved in vain for each row that is not aligned to a data block
    rates: Mapping[tuple[str, str], float]  # by source and destination, for one core
    float_depth: int  # of k, that the cube multiplies in one cycle for float; it is 32 bytes otherwise

    # Shared by all cores
    memory_rate: float
    l2_rate: float
    l2_size: int


_910B = Timing(
    cycles_per_microsecond=1850,  # copy
    launch=900,  # add
    launch_per_core=80,  # add
    call=4,  # add
    flag=1.5,  # add
    scalar_access=11,  # add
    cross_core=200,  # assumed
    vector_latency=22,  # add
    slow_lanes=32,  # guide
    reduce=7,  # single
    gather=12,  # single
    write_groups=16,  # guide
    read_groups=16,  # guide
    copy_gap=20,  # copy
    copy_row=5.3,  # copy
    copy_latency=195,  # single
    miss_latency=370,  # add
    unaligned_row=512,  # copy
    rates={  # single
        ("GM", "UB"): 123,
        ("GM", "L1"): 166,
        ("UB", "GM"): 77,
        ("L0C", "GM"): 131,
        ("L1", "L0A"): 256,
        ("L1", "L0B"): 128,
        ("L1", "BT"): 32,
        ("L1", "FB"): 32,
        ("UB", "UB"): 256,
    },
    float_depth=4,  # guide
    memory_rate=795,  # copy
    l2_rate=2810,  # guide
    l2_size=192 * MIB,  # guide
)

_950 = replace(
    _910B,
    cycles_per_microsecond=1650,  # copy
    launch=900,  # gelu
    launch_per_core=10,  # gelu
    vector_latency=30,  # add
    slow_lanes=16,  # guide
    reduce=2,  # assumed
    write_groups=8,  # guide
    copy_gap=39,  # copy
    copy_latency=175,  # single
    miss_latency=450,  # add
    unaligned_row=40,  # copy
    rates={  # single
        **_910B.rates,
        ("GM", "UB"): 113,
        ("GM", "L1"): 273,
        ("UB", "GM"): 79,
        ("L0C", "GM"): 153,
        ("L1", "L0B"): 256,
    },
    float_depth=1,  # guide
    memory_rate=975,  # copy
    l2_rate=3150,  # guide
    l2_size=128 * MIB,  # guide
)

OTHER_RATE = 128  # for a route that `rates` does not list; those that were measured on the 950 have it
_BY_FAMILY = {"910B": _910B, "950": _950}


def timing_of(chip: Chip) -> Timing | None:
    """None where no times from the chip are public."""
    return _BY_FAMILY.get(chip.family)

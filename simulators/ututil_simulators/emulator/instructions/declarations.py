"""Words for declaring instructions: groups of chips and of types, and the rules that whole families share.

The types of each call are as the vendor's reference lists them.
"""

from ututil_simulators.emulator.machine.memory import BLOCK
from ututil_simulators.emulator.machine.modes import ALL_LANES, CompareBits, CopyState, MaskRegister
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.rules import Condition, Leaves, Rules, Scratch, Wait

EVERY_CHIP = "910A 310P 310B 910B 950"
FROM_310P = "310P 310B 910B 950"
FROM_310B = "310B 910B 950"
LIBRARY_CHIPS = "310P 910B 950"  # those for which most library calls are documented

FLOATS = "f16 f32"
SIGNED = f"i16 i32 {FLOATS}"
LONG = "i64 u64"
INTEGERS = f"i8 u8 i16 u16 i32 u32 {LONG}"
NUMBERS = f"{INTEGERS} f16 bf16 f32"
# Calls that only move elements are judged by width: kernels do use them for every type of a listed width.
B16, B32 = "i16 u16 f16 bf16", "i32 u32 f32"
WORDS = f"{B16} {B32}"
NARROW = f"bool i8 u8 {WORDS}"
ANY = f"{NARROW} {LONG} f64 c64 e4m3 e5m2 e8m0 hif8 e2m1 e1m2"

EXTENT = "count | mask repeats params"
FULL_MASK = Leaves(MaskRegister, {"bits": ALL_LANES, "counter": False})
ALL_LANES_ON = Leaves(MaskRegister, {"bits": ALL_LANES}, lambda call: call.chip.mask_in_hardware)
FRESH_STATE = (FULL_MASK, Leaves(CopyState, {"atomic": None}))
ONE_DATA_BLOCK = Scratch(lambda call, first: BLOCK)  # the least that a library call overwrites
DATA_BLOCK_OR_STACK = ONE_DATA_BLOCK._replace(from_stack=True)

ALWAYS_SCRATCH = DATA_BLOCK_OR_STACK._replace(always=lambda call: True)

SYNC = Rules("sync")
COPY = Rules("copy", reusable=True)
VECTOR = Rules("vector", rest=EXTENT, reusable=True)
REARRANGE = Rules("rearrange", reusable=True)


def in_steps(call: PreparedCall) -> bool:
    """Whether the library is built from the kernel's own vector calls, and shares their mask."""
    return not call.chip.library_in_registers


def passes_scalars(when: Condition = in_steps) -> tuple[Wait, ...]:
    """The scalar unit reads results part of the way through, and so waits for all earlier vector work."""
    return Wait("V", "S", before=True, when=when), Wait("S", "V", before=True, when=when)


def takes_compare_register(when: Condition = in_steps) -> Leaves:
    return Leaves(CompareBits, {"overwritten_by": lambda call: call.name}, when)


RESETS_MASK = FULL_MASK._replace(when=in_steps)
LIBRARY = Rules("library", types={LIBRARY_CHIPS: FLOATS}, leaves=(RESETS_MASK,), reusable=True)


def one_element(size: int) -> int:
    """An alignment."""
    return size

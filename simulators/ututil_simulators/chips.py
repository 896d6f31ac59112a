"""The chips that the emulator knows, as data."""

from dataclasses import dataclass, replace

from ututil_dumps.base.errors import InputError, did_you_mean

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Chip:
    name: str
    family: str  # 910A, 310P, 310B, 910B or 950: the key of every per-chip table
    cce_aicore: int  # the value of __CCE_AICORE__
    npu_arch: int  # the value of __NPU_ARCH__
    cube_cores: int
    vector_cores: int  # cores that can run a vector kernel
    split_cores: bool  # cube and vector units are separate cores, one to two
    ub: int
    l1: int
    l0c: int
    system_workspace: int
    l0a: int = 64 * KIB
    l0b: int = 64 * KIB
    event_ids: int = 8  # for each pair of pipes; a queue's tensor takes one while it is allocated


_910A = Chip("", "910A", 100, 1001, 32, 32, False, 256 * KIB, 1024 * KIB, 256 * KIB, 2 * MIB, event_ids=4)
_310P = Chip("", "310P", 200, 2002, 8, 8, False, 256 * KIB, 1024 * KIB, 256 * KIB, 2 * MIB)
_310B = Chip("", "310B", 300, 3002, 1, 1, False, 248 * KIB, 1024 * KIB, 128 * KIB, 16 * MIB)
_910B = Chip("", "910B", 220, 2201, 24, 48, True, 192 * KIB, 512 * KIB, 128 * KIB, 16 * MIB)
_950 = Chip("", "950", 310, 3510, 32, 64, True, 248 * KIB, 512 * KIB, 256 * KIB, 16 * MIB)

_950PR = "950z 9579 957b 957bx 957c 957d 9589 958a 958b 9599"
_950DT = """
    950x 950y 9571 9572 9573 9574 9575 9576 9577 9578 9581 9582 9582x 9583 9584 9585 9586 9587 9588
    9591 9592 9595 9596 95A1 95A2
"""
_MODELS = (
    (_910A, "910A 910 910ProA 910PremiumA"),
    # Plain "Ascend910B" is a first-generation part, unrelated to 910B1 and its siblings.
    (replace(_910A, cube_cores=30, vector_cores=30), "910B 910ProB"),
    (replace(_310P, cube_cores=10, vector_cores=10), "310P1"),
    (_310P, "310P3 310P"),
    (_310B, "310B1 310B4 310B"),
    (_910B, "910B1 910B2 910B2C 910_9381 910_9382 910_9391 910_9392"),
    (replace(_910B, cube_cores=20, vector_cores=40), "910B3 910B4 910_9362 910_9372"),
    # The vendor does not publish each 950 model's core count; all have that of its examples.
    (_950, "950 950PR 950DT"),
    (_950, " ".join(f"950PR_{model}" for model in _950PR.split())),
    (_950, " ".join(f"950DT_{model}" for model in _950DT.split())),
)
CHIPS = {
    f"Ascend{model}": replace(chip, name=f"Ascend{model}")
    for chip, models in _MODELS
    for model in models.split()
}
DEFAULT_CHIP = "Ascend910B1"


def find_chip(name: str) -> Chip:
    """The chip of that name, in any letter case and with or without "Ascend"."""
    wanted = name.strip().lower().removeprefix("ascend")
    for chip in CHIPS.values():
        if chip.name.lower() == f"ascend{wanted}":
            return chip
    raise InputError(f"unknown chip {name!r}.{did_you_mean(name, CHIPS)}")

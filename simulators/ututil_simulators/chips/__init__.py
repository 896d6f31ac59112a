"""The chips that the emulator knows, as data."""

from msgspec.structs import replace

from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_simulators.chips.chip import KIB, MIB, Chip
from ututil_simulators.chips.families import ASCEND_310B1, ASCEND_310P3, ASCEND_910A, ASCEND_910B1, ASCEND_950

__all__ = ["CHIPS", "DEFAULT_CHIP", "KIB", "MIB", "Chip", "find_chip"]

_910B3 = replace(ASCEND_910B1, cube_cores=20, vector_cores=40)


def _950(cube_cores: int, pr: str, dt: str) -> tuple[Chip, str]:
    models = [*(f"950PR_{model}" for model in pr.split()), *(f"950DT_{model}" for model in dt.split())]
    return replace(ASCEND_950, cube_cores=cube_cores, vector_cores=2 * cube_cores), " ".join(models)


# Core counts and memory sizes are those of the platform_config files in CANN's runtime repository.
_MODELS = (
    (ASCEND_910A, "910A 910 910ProA 910PremiumA"),
    # Plain "Ascend910B" is a first-generation part, unrelated to 910B1 and its siblings.
    (replace(ASCEND_910A, cube_cores=30, vector_cores=30), "910B 910ProB"),
    (replace(ASCEND_310P3, cube_cores=10, vector_cores=10), "310P1"),
    (ASCEND_310P3, "310P3 310P5 310P7 310P"),
    (ASCEND_310B1, "310B1 310B2 310B3 310B4 310B"),
    (ASCEND_910B1, "910B1 910B2 910B2C"),
    (_910B3, "910B3 910B4 910B4-1"),
    (replace(ASCEND_910B1, soc="ascend910_93"), "910_9381 910_9382 910_9391 910_9392"),
    (replace(_910B3, soc="ascend910_93"), "910_9362 910_9363 910_9372"),
    # These have no such file, and are assumed to have the cores of the vendor's examples.
    (ASCEND_950, "950 950PR 950DT 950PR_958a"),
    _950(4, "950z", ""),
    _950(8, "", "950x 950y"),
    _950(28, "9579 957b 957bx 957c 957d", "9571 9572 9573 9574 9575 9576 9577 9578"),
    _950(32, "9589 958b", "9581 9581x 9582 9582x 9583 9584 9585 9586 9587 9588"),
    _950(36, "9599", "9591 9592 9595 9596 95A1 95A2"),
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

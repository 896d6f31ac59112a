"""The combinations that `tune` tries, and what came of each."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Literal

import msgspec

from ututil.limits import MAX_BLOCK_DIM
from ututil.settings import split_commas
from ututil_dumps.base.errors import InputError

MOST_VARIANTS = 512


class Candidate(msgspec.Struct, kw_only=True):
    """With no values, it is the kernel as written."""

    defines: dict[str, str] = {}
    tiling: dict[str, int] = {}
    block_dim: int | None = None
    status: Literal["passed", "failed", "not estimated"] = "failed"
    message: str = ""  # why it is not ranked
    microseconds: float | None = None  # estimated, summed over the cases
    bound: str | None = None  # of the longest case

    @property
    def label(self) -> str:
        values = [f"{name}={value}" for name, value in (*self.defines.items(), *self.tiling.items())]
        return " ".join(values + [f"block_dim={self.block_dim}"] * bool(self.block_dim)) or "as written"


def _axes(flag: str, given: Sequence[str]) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for text in given:
        name, _, listed = text.partition("=")
        if not re.fullmatch(r"[A-Za-z_][\w.]*", name) or not (values := split_commas([listed])):
            raise InputError(f"{flag} takes a name and its values, such as TILE=256,512, not {text!r}")
        axes[name] = list(dict.fromkeys([*axes.get(name, []), *values]))
    return axes


def _numbers(flag: str, values: Sequence[str], least: int, most: int) -> list[int]:
    for value in values:
        if not re.fullmatch(r"-?\d{1,20}", value) or not least <= int(value) <= most:
            raise InputError(f"{flag}: {value!r} is not a whole number from {least} to {most}")
    return list(dict.fromkeys(map(int, values)))


def plan_variants(macros: Sequence[str], tiling: Sequence[str], block_dims: Sequence[str]) -> list[Candidate]:
    """The kernel as written, and then every combination."""
    defines = _axes("--macro", macros)
    fields = {
        name: _numbers(f"--tiling {name}", values, -(2**63), 2**63 - 1)
        for name, values in _axes("--tiling", tiling).items()
    }
    cores = _numbers("--block-dim", split_commas(block_dims), 1, MAX_BLOCK_DIM)
    if not (defines or fields or cores):
        raise InputError("nothing to tune: give --macro TILE=256,512, --tiling FIELD=1,2 or --block-dim 8,16")
    count = math.prod([*map(len, defines.values()), *map(len, fields.values()), len(cores) or 1])
    if count > MOST_VARIANTS:
        raise InputError(f"these values make {count:,} combinations, and the limit is {MOST_VARIANTS}")
    counts: Sequence[int | None] = cores or [None]
    return [Candidate()] + [
        Candidate(
            defines=dict(zip(defines, chosen, strict=True)),
            tiling=dict(zip(fields, numbers, strict=True)),
            block_dim=block_dim,
        )
        for chosen in itertools.product(*defines.values())
        for numbers in itertools.product(*fields.values())
        for block_dim in counts
    ]


def ranked(variants: Sequence[Candidate]) -> list[Candidate]:
    return sorted(variants, key=lambda each: math.inf if each.microseconds is None else each.microseconds)


def without_effect(variants: Sequence[Candidate]) -> list[str]:
    """The names whose values all gave the same time, whatever the others were."""
    timed = [each for each in variants if each.microseconds is not None and (each.defines or each.tiling)]
    idle = []
    for name in (timed[0].defines | timed[0].tiling) if timed else ():
        times: dict[object, list[float | None]] = {}
        for each in timed:
            rest = tuple(item for item in (*each.defines.items(), *each.tiling.items()) if item[0] != name)
            times.setdefault((rest, each.block_dim), []).append(each.microseconds)
        if len(times) < len(timed) and all(len(set(group)) == 1 for group in times.values()):
            idle.append(name)
    return idle

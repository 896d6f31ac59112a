"""Writes docs/api.md from the declarations: `python -m ututil_simulators.emulator.api_page > docs/api.md`."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib import import_module

from ututil_simulators.chips import CHIPS
from ututil_simulators.emulator.machine.registry import all_instructions

FAMILIES = tuple(dict.fromkeys(chip.family for chip in CHIPS.values()))
# Steps that our headers ask of the machine, which no kernel can name.
_INTERNAL = ("BypassL2", "ExpSeries", "Matmul.Serve", "VF", "Reg::TooManyRegisters")
_HEAD = """\
# Supported calls

<!-- Generated: python -m ututil_simulators.emulator.api_page > docs/api.md -->

Every call that the [emulator](emulator.md) executes, for C++ and Python kernels alike. Any other call of
Ascend C ends the case with an `unsupported` finding. Types, constants, scalar helpers, tensor methods and the
[calls that do nothing](emulator.md#calls-that-do-nothing) need no emulation and are not listed.
[vector.md](vector.md) tells how the vector calls behave and which raw intrinsics there are. The `Reg::` calls
are for C++ only; see [regbase.md](regbase.md).
"""
_TYPES = """\
## Element types by chip

From the vendor's reference. Using a type that the chip lacks is an `invalid-argument` finding. An empty cell
means that the chip lacks the call, and `a→b` is a source and a destination type.
"""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n".replace(">", "→") for line in lines)


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _grouped(cells_by_name: dict[str, tuple[str, ...]]) -> list[list[str]]:
    """One row for all the names that have the same cells."""
    names = defaultdict(list)
    for name, cells in cells_by_name.items():
        names[cells].append(name)
    return [[_code(alike), *cells] for cells, alike in names.items()]


def _calls() -> str:
    by_module = defaultdict(list)
    for name, instruction in sorted(all_instructions().items()):
        function = instruction.function
        if name not in _INTERNAL and not function.__module__.endswith((".reports", ".simt")):
            by_module[function.__module__].append(name)
    rows = [
        [
            (import_module(module).__doc__ or "")
            .split("\n\n")[0]
            .replace("\n", " ")
            .split(". ")[0]
            .rstrip(".\n "),
            _code(names),
        ]
        for module, names in sorted(by_module.items(), key=lambda item: (item[0].count("."), item[0]))
    ]
    return _table(["Family", "Calls"], rows)


def _types(registers: bool) -> str:
    families = ("950",) if registers else FAMILIES
    cells = {
        name: tuple(" ".join(each.rules.types_on(family)) for family in families)
        for name, each in sorted(all_instructions().items())
        if each.rules.types and not each.rules.roundings and name not in _INTERNAL
        if (each.rules.cost == "register") == registers
    }
    return _table(["Calls", *families], _grouped(cells))


def _casts() -> str:
    modes = all_instructions()["Cast"].rules.roundings or {}
    pairs = sorted({pair for casts in modes.values() for pair in casts})
    cells = {pair: tuple(" ".join(modes[family].get(pair, ())) for family in FAMILIES) for pair in pairs}
    return _table(["Types", *FAMILIES], _grouped(cells))


def page() -> str:
    return "\n".join(
        [
            _HEAD,
            "## Calls\n",
            _calls(),
            _TYPES,
            _types(registers=False),
            _types(registers=True),
            "## Cast's rounding modes by chip\n",
            _casts(),
        ]
    )


if __name__ == "__main__":
    sys.stdout.write(page())

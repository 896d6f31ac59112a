"""Finds the source line of an address in a kernel's library, for raw pointer accesses and crashes."""

import bisect
import json
import os
from pathlib import Path
from typing import Any

from ututil_simulators.emulator.machine.events import Site
from ututil_simulators.toolchain.compiler import is_users, source_name, write_whole


class LineTable:
    def __init__(self, library: Path) -> None:
        cached = library.with_suffix(".lines")
        if not cached.exists():
            write_whole(cached, json.dumps(_read_rows(library)))
        self._anchor, self._rows = json.loads(cached.read_text())
        self._addresses = [row[0] for row in self._rows]

    def find(self, address: int, run_address: int) -> Site | None:
        """`run_address` is where `ututil_run` was loaded, which tells where everything else was."""
        index = bisect.bisect_right(self._addresses, address - run_address + self._anchor) - 1
        _, file, line = self._rows[index] if index >= 0 else (0, "", 0)
        return Site(file, line) if line else None


def _read_rows(library: Path) -> tuple[int, list[tuple[int, str, int]]]:
    """The address of `ututil_run`, and where each of the user's lines starts (line 0: not theirs)."""
    from elftools.elf.elffile import ELFFile

    rows: list[tuple[int, str, int]] = []
    with library.open("rb") as file:
        elf = ELFFile(file)
        symbols = {symbol.name: symbol for symbol in elf.get_section_by_name(".symtab").iter_symbols()}
        functions = {
            symbol["st_value"] for symbol in symbols.values() if symbol["st_info"]["type"] == "STT_FUNC"
        }
        dwarf = elf.get_dwarf_info()
        for unit in dwarf.iter_CUs():
            program = dwarf.line_program_for_CU(unit)
            files = _file_names(program, unit.get_top_DIE().attributes["DW_AT_comp_dir"].value)
            users = {number: name for number, name in files.items() if is_users(name)}
            for state in (entry.state for entry in program.get_entries() if entry.state):
                if not state.end_sequence and state.line and state.file in users:
                    rows.append((state.address, users[state.file], state.line))
                elif state.end_sequence or state.address in functions:
                    # Our own code counts as the user's line only where it is inlined into it.
                    rows.append((state.address, "", 0))
    rows.sort(key=lambda row: (row[0], row[2] > 0))
    return symbols["ututil_run"]["st_value"], rows


def _file_names(program: Any, compiled_in: bytes) -> dict[int, str]:
    """clang names files relative to the folder that it ran in."""
    first = 0 if program.header.version >= 5 else 1
    folders = [b""] * first + list(program["include_directory"])
    return {
        number: source_name(os.fsdecode(os.path.join(compiled_in, folders[entry.dir_index], entry.name)))  # noqa: PTH118
        for number, entry in enumerate(program["file_entry"], first)
    }

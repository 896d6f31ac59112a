"""Finds the source line of an address in a library or program, for callers, raw accesses and crashes."""

import bisect
import os
import struct
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ututil_dumps.base.findings import Caller
from ututil_simulators.toolchain.cache import code_version, remembered
from ututil_simulators.toolchain.compiler import is_users, source_name

_SYMBOL = struct.Struct("<IBxHQQ")  # name, type, section, address and size, in 64-bit ELF
_OBJECT, _FUNCTION, _FILE = 1, 2, 4
_WRITABLE = (".data", ".bss")
_IN_RUNTIME = "_GLOBAL__N_113stack_buckets"  # a private variable of stacks.h
# Generated code, which bears the entry's line so that the compiler's errors point there.
_LAUNCHER = b"ututil_call_entry\0"


class _Rows(msgspec.Struct):
    """Where each of the user's lines starts, as columns that a warm run can use without parsing them."""

    anchor: int  # the address of `ututil_run`
    names: list[bytes]
    addresses: bytes
    files: bytes
    lines: bytes  # 0 where the code is not the user's
    variables: list[tuple[str, int, int]]  # the symbol, address and size of each that can be written


class LineTable:
    def __init__(self, library: Path) -> None:
        rows = remembered(["lines", str(library), code_version(__file__)], lambda: _read_rows(library))
        self._anchor, self._names = rows.anchor, rows.names
        self._variables = rows.variables
        self._addresses, self._files, self._lines = (
            memoryview(column).cast("Q") for column in (rows.addresses, rows.files, rows.lines)
        )

    def variables(self, run_address: int) -> list[tuple[str, int, int]]:
        return [(name, at + run_address - self._anchor, size) for name, at, size in self._variables]

    def find(self, address: int, run_address: int) -> Caller | None:
        """`run_address` is where `ututil_run` was loaded, which tells where everything else was."""
        row = bisect.bisect_right(self._addresses, address - run_address + self._anchor) - 1
        if row < 0 or not self._lines[row]:
            return None
        return Caller(os.fsdecode(self._names[self._files[row]]), self._lines[row])


def _read_rows(library: Path) -> _Rows:
    from elftools.elf.elffile import ELFFile

    rows: list[tuple[int, int, int]] = []
    names: dict[str, int] = {}
    with library.open("rb") as file:
        elf = ELFFile(file)
        functions, anchor, launcher = _read_symbols(elf)
        variables = _read_variables(elf)
        dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False)  # the linker has done that
        code = dwarf.debug_line_sec.stream.getvalue()
        for unit in dwarf.iter_CUs():
            program = dwarf.line_program_for_CU(unit)
            files = _file_names(program, unit.get_top_DIE().attributes["DW_AT_comp_dir"].value)
            users = {n: names.setdefault(name, len(names)) for n, name in files.items() if is_users(name)}
            steps = code[program.program_start_offset : program.program_end_offset]
            for address, number, line in _run_line_program(steps, program.header):
                if line and number in users and address not in launcher:
                    rows.append((address, users[number], line))
                elif number is None or address in functions:
                    # Our own code counts as the user's line only where it is inlined into it.
                    rows.append((address, 0, 0))
    rows.sort(key=lambda row: (row[0], row[2] > 0))
    addresses, numbers, lines = (array("Q", [row[column] for row in rows]).tobytes() for column in range(3))
    return _Rows(anchor, list(map(os.fsencode, names)), addresses, numbers, lines, variables)


def _read_symbols(elf: Any) -> tuple[set[int], int, range]:
    """Where functions start, where `ututil_run` does, and the launcher's addresses."""
    names = elf.get_section_by_name(".strtab").data()
    functions, anchor, launcher = set(), 0, range(0)
    for name, kind, _, address, size in _SYMBOL.iter_unpack(elf.get_section_by_name(".symtab").data()):
        if kind & 0xF == _FUNCTION:
            functions.add(address)
            if names.startswith(b"ututil_run\0", name):
                anchor = address
            elif names.startswith(_LAUNCHER, name):
                launcher = range(address, address + size)
    return functions, anchor, launcher


def _read_variables(elf: Any) -> list[tuple[str, int, int]]:
    """Without those that are private to our own runtime."""
    names = elf.get_section_by_name(".strtab").data()
    sections = {elf.get_section_index(name) for name in _WRITABLE}
    files: list[list[tuple[str, int, int]]] = [
        []
    ]  # the public ones, then the private ones of each object file
    for at, kind, section, address, size in _SYMBOL.iter_unpack(elf.get_section_by_name(".symtab").data()):
        if kind & 0xF == _FILE:
            files.append([])
        elif kind & 0xF == _OBJECT and section in sections and size:
            name = names[at : names.index(b"\0", at)].decode(errors="replace")
            files[0 if kind >> 4 else -1].append((name, address, size))
    return [each for file in files if not any(_IN_RUNTIME in name for name, *_ in file) for each in file]


def _run_line_program(steps: bytes, header: Any) -> Iterator[tuple[int, int | None, int]]:
    """Each row's address, file and line (DWARF 5, 6.2.5). A row without a file ends a run of code.

    Every build needs this, and pyelftools would take longer over it than the compiler did.
    """
    first_special, unit = header.opcode_base, header.minimum_instruction_length
    line_base, line_range = header.line_base, header.line_range
    address, file, line = 0, 1, 1
    stream = iter(steps)
    for opcode in stream:
        if opcode >= first_special:
            ahead, down = divmod(opcode - first_special, line_range)
            address, line = address + ahead * unit, line + line_base + down
            yield address, file, line
        elif opcode == 0:
            extended, *operand = (next(stream) for _ in range(_leb128(stream)))
            if extended == 1:  # end_sequence
                yield address, None, 0
                address, file, line = 0, 1, 1
            elif extended == 2:  # set_address
                address = int.from_bytes(operand, "little")
        elif opcode == 1:  # copy
            yield address, file, line
        elif opcode == 2:  # advance_pc
            address += _leb128(stream) * unit
        elif opcode == 3:  # advance_line
            line += _leb128(stream, signed=True)
        elif opcode == 4:  # set_file
            file = _leb128(stream)
        elif opcode == 8:  # const_add_pc
            address += (255 - first_special) // line_range * unit
        elif opcode == 9:  # fixed_advance_pc
            address += next(stream) | next(stream) << 8
        else:
            for _ in range(header.standard_opcode_lengths[opcode - 1]):
                _leb128(stream)


def _leb128(stream: Iterator[int], *, signed: bool = False) -> int:
    value = bits = 0
    for byte in stream:
        value, bits = value | (byte & 0x7F) << bits, bits + 7
        if byte < 0x80:
            break
    return value - (1 << bits) if signed and value >> (bits - 1) else value


def _file_names(program: Any, compiled_in: bytes) -> dict[int, str]:
    """clang names files relative to the folder that it ran in."""
    first = 0 if program.header.version >= 5 else 1
    folders = [b""] * first + list(program["include_directory"])
    return {
        number: source_name(os.fsdecode(os.path.join(compiled_in, folders[entry.dir_index], entry.name)))  # noqa: PTH118
        for number, entry in enumerate(program["file_entry"], first)
    }

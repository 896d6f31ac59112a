"""Turns the numbers that stacks.h gives to call stacks into sites, each when it is first needed."""

import ctypes
import functools
import os
from pathlib import Path

from ututil_dumps.base.findings import Caller
from ututil_simulators.emulator.machine.sites import Site, site_of
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.compiler import is_users, source_name
from ututil_simulators.toolchain.lines import LineTable

_ADDRESS_BITS = 48  # of a place; the bits above them are its line
_line_table = functools.lru_cache(maxsize=16)(LineTable)  # a library is named after its content


class Stacks:
    """The stacks of one loaded library. `site` gives None for one that has no line of the user's."""

    def __init__(self, dll: ctypes.CDLL, library: Path) -> None:
        self._library = library
        table = ctypes.c_uint64.in_dll(dll, "ututil_stacks")
        self._words = ctypes.cast(ctypes.addressof(table), ctypes.POINTER(ctypes.c_uint64))
        self._run_address = ctypes.cast(dll.ututil_run, ctypes.c_void_p).value or 0
        self._deepest = (ctypes.c_uint64 * 4).in_dll(dll, "ututil_deepest")
        self._sites: dict[int, Site | None] = {0: None}
        self._file = functools.cache(_file_at)
        self._caller = functools.cache(self._line_before)

    @functools.cached_property
    def _lines(self) -> LineTable:
        return _line_table(self._library)

    def variables(self) -> list[tuple[str, int, int]]:
        """The symbol, address and size of each global that can be written."""
        return self._lines.variables(self._run_address)

    def deepest(self) -> tuple[int, int]:
        """The bytes and the number of the largest stack so far."""
        return self._deepest[0], self._deepest[1]

    def widest(self) -> tuple[int, int]:
        """The bytes of the largest single frame so far, and the number of a stack that has it."""
        return self._deepest[2], self._deepest[3]

    def _line_before(self, return_address: int) -> Caller | None:
        return self._lines.find(return_address - 1, self._run_address)

    def site(self, number: int, kernel: Kernel) -> Site | None:
        if number not in self._sites:
            stack = self._stack(number)
            self._sites[number] = site_of(stack, kernel) if stack else None
        return self._sites[number]

    def _stack(self, number: int) -> list[Caller]:
        place, *addresses = self._words[number + 2 : number + 2 + self._words[number]]
        stack = [caller for caller in map(self._caller, addresses) if caller]
        if line := place >> _ADDRESS_BITS:
            file, by_user = self._file(place & (1 << _ADDRESS_BITS) - 1)
            # The place and the user's innermost frame are the same call, unless that frame was left out.
            stack = [Caller(file, line), *stack[bool(by_user and addresses[0]) :]]
        return stack


def _file_at(address: int) -> tuple[str, bool]:
    name = source_name(os.fsdecode(ctypes.string_at(address)))
    return name, is_users(name)

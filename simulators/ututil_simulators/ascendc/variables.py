"""A C++ kernel's own memory: its stack and its plain globals.

On the chip the globals lie in GM, and each core sees them through its own scalar cache. So no core sees what
another has stored, and here each gets a copy of them.
"""

import ctypes
import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ututil_simulators.ascendc.scan import Scan
from ututil_simulators.ascendc.stacks import Stacks
from ututil_simulators.chips import KIB
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.scheduler import Suspension

_STACK = 32 * KIB  # what the vendor's build gives a core
# Frames are larger here, since nothing is optimised and our tensors are larger than the vendor's.
_SUSPECT, _CERTAIN = 3 * _STACK // 2, 4 * _STACK
_WIDE_FRAME = _STACK + 2 * KIB  # only an array makes one function's frame so large, and it is no larger here
_OURS = re.compile(r"ututil|UTUTIL|AscendC|^_Z(GV)?Z?N?St|^_ZT|^_?_[a-z]")


class _Global(NamedTuple):
    name: str
    address: int
    first: bytes  # its value when the library was loaded

    def load(self) -> bytes:
        return ctypes.string_at(self.address, len(self.first))

    def store(self, value: bytes) -> None:
        ctypes.memmove(self.address, value, len(value))


class Variables:
    """Of one loaded library."""

    def __init__(self, stacks: Stacks, scan: Scan) -> None:
        self._stacks = stacks
        users = [each for each in stacks.variables() if not _OURS.search(each[0])]
        self.has_globals = bool(users)
        self._globals = [
            _Global(name, address, ctypes.string_at(address, size))
            for symbol, address, size in users
            if (name := _plain_global(symbol, scan.code))
        ]
        self._left: dict[_Global, tuple[str, bytes]] = {}  # by the first core that ended

    @contextmanager
    def lent_to(self, core: Core) -> Iterator[None]:
        """For the whole of the core's kernel."""
        if self._globals:
            core.state(Suspension).around = self._kept
        for each in self._globals:
            each.store(each.first)
        yield
        self._compare_globals(core)
        self._check_stack(core)

    @contextmanager
    def _kept(self) -> Iterator[None]:
        values = [each.load() for each in self._globals]
        yield
        for each, value in zip(self._globals, values, strict=True):
            each.store(value)

    def _compare_globals(self, core: Core) -> None:
        for each in self._globals:
            label, value = self._left.setdefault(each, (core.core_id.label, each.load()))
            if value != each.load():
                core.machine.findings.add(
                    "core-race",
                    f"{label} and {core.core_id.label} leave different values in the global {each.name}; "
                    "on the chip they share it, but each sees it through a cache of its own",
                    core.core_id.block,
                    core.machine.entry_site,
                    "warning",
                    buffer=each.name,
                    fix="Declare it __BLOCK_LOCAL__ and set it on every core, or pass the value through GM.",
                )

    def _check_stack(self, core: Core) -> None:
        size, stack = self._stacks.deepest()
        frame, its_stack = self._stacks.widest()
        if size <= _SUSPECT and frame > _WIDE_FRAME:
            size, stack = frame, its_stack
        if size > _SUSPECT or frame > _WIDE_FRAME:
            core.machine.findings.add(
                "capacity",
                f"the variables of this function and its callers take about {size // KIB} KiB, "
                f"and a core's stack has {_STACK // KIB}",
                core.core_id.block,
                self._stacks.site(stack, core.machine.launch.kernel) or core.machine.entry_site,
                "error" if size > _CERTAIN else "warning",
                fix="Keep large arrays in a TBuf, and not in local variables.",
            )


def _plain_global(symbol: str, code: str) -> str | None:
    """Its name in the user's code, unless it is declared to be shared."""
    names, at = [], 0
    while length := re.compile(r"\d+").search(symbol, at):
        at = length.end() + int(length[0])
        names.append(symbol[length.end() : at])
    name = next(filter(str.isidentifier, reversed(names)), "") if symbol.startswith("_Z") else symbol
    return name if name in _unshared_names(code) else None


@functools.lru_cache(maxsize=4)
def _unshared_names(code: str) -> set[str]:
    """Of all that may be declared as variables."""
    shared = re.findall(r"\b(?:__gm__|volatile) [\w :]*?(\w+) ?[=;\[{]", code)
    return set(re.findall(r"(?<!return)[ *>,](\w+) ?(?=[=;,\[{])", code)) - set(shared)

"""Learns what a register call does by running its instruction on a stand-in for the core.

The stand-in moves nothing. It keeps the effects, and sees what they were chosen by: a mode, or what a mask
holds. Whatever else a call does, such as making a finding, is left to the real core by raising `Declined`.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from ututil_simulators.emulator.instructions.reg.registers import (
    VL,
    RegisterFile,
    RegisterName,
    Storage,
    UbPointer,
)
from ututil_simulators.emulator.instructions.reg.unaligned import Carries
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Event, Fault, Site
from ututil_simulators.emulator.machine.memory import Memory
from ututil_simulators.emulator.machine.modes import Mode
from ututil_simulators.emulator.machine.operands import Operand
from ututil_simulators.emulator.machine.prepared import PreparedCall
from ututil_simulators.emulator.machine.tensors import Buffer

_State = TypeVar("_State")
RegisterKey = tuple[str, int, int]  # its kind, line and number


class Declined(Exception):
    """These calls must run one by one."""

    position: int | None = None  # in the log, if one call alone is to blame


class Form(NamedTuple):
    """What an instruction can know of a register without looking at its contents."""

    defined: int = 0  # a bit for each byte that has a value
    stale: bool = True
    fixed: bool = False


class LoggedCall:
    """A call but for the address in its pointer."""

    def __init__(self, site: Site, prepared: PreparedCall, arguments: tuple[Any, ...]) -> None:
        self.site, self._prepared, self._arguments = site, prepared, arguments
        names = [each for each in arguments if type(each) is RegisterName]
        by_key = {name[:3]: name._replace(is_new=False) for name in names}
        self.keys: list[RegisterKey] = list(by_key)
        self.names = list(by_key.values())
        self.new = [name[:3] for name in names if name.is_new]
        self.wide = any(name.width > 1 or name.part for name in names)

    def at(self, address: int) -> PreparedCall:
        call = self._prepared
        arguments = tuple(
            each._replace(is_new=False)
            if type(each) is RegisterName
            else each._replace(address=address)
            if type(each) is UbPointer
            else each
            for each in self._arguments
        )
        return PreparedCall(call.instruction, call.chip, arguments, call.options)


class Watched(Memory):
    """Notes that an instruction looks at its bytes, which it may only if they do not depend on data."""

    __slots__ = ("known", "looked_at", "raw")

    def __init__(self, like: Memory) -> None:
        self.space, self.name, self.role, self.size = like.space, like.name, like.role, like.size
        self.address, self.pointer, self.unwritten, self.notes = like.address, 0, None, {}
        self.raw, self.known, self.looked_at = like.data, False, False

    @property
    def data(self) -> np.ndarray:  # type: ignore[override]
        if not self.known:
            raise Declined(f"a call depends on the data in {self.name}")
        self.looked_at = True
        return self.raw


class _WatchedStorage(Storage):
    memory: Watched

    def __init__(self, name: RegisterName) -> None:
        super().__init__(name)
        self.memory = Watched(self.memory)
        self.memory.notes[RegisterName] = name._replace(is_new=False)

    def renew(self) -> NoReturn:
        raise Declined(f"{self.memory.name} is read before it is set")


class _Registers(RegisterFile):
    storage_type = _WatchedStorage

    def holder(self, core: Core, start: int, stop: int) -> Buffer:
        """Only notes the question, whose answer depends on the address."""
        return Buffer(-1, core.memory("UB"), "VECCALC", start, stop - start, core.site, "plain")


class _NoFindings:
    def add(self, *_: Any, **__: Any) -> NoReturn:
        raise Declined("a call has a finding")


class _Hooks:
    def __init__(self) -> None:
        self.marks: list[str] = []
        self.on_vector_function = [lambda _, mark: self.marks.append(mark)]

    def __getattr__(self, name: str) -> NoReturn:
        raise Declined(f"a call needs {name}")


@dataclass
class Rehearsed:
    call: PreparedCall
    effects: Sequence[Effect] | None  # None if it is no instruction, and takes no tick
    memories: list[Watched]  # of the call's registers
    flags: list[tuple[bool, bool]]  # whether it leaves each stale, and fixed
    looked_at: tuple[int, ...]  # which of them
    is_barrier: bool
    carries: bool  # it depends on what earlier calls left in an UnalignReg


class StandIn(Core):
    def __init__(self, core: Core, modes: list[type[Mode]]) -> None:
        """Adds to `modes` the kinds that calls look at."""
        machine = copy.copy(core.machine)
        machine.findings, machine.hooks = _NoFindings(), _Hooks()  # type: ignore[assignment]
        super().__init__(machine, core.core_id, Watched(core.memory("UB")))
        self._modes, self._registers = modes, _Registers()
        self._made: list[Sequence[Effect]] = []
        self._copies: dict[type, Any] = {}
        self._carried = False
        self.begin(core)

    def begin(self, core: Core) -> None:
        """Stand in for this core, from the start of a run of calls."""
        self._real, self.carries = core, Carries()

    def state(self, kind: type[_State]) -> _State:
        state: Any
        if kind is RegisterFile:
            state = self._registers
        elif kind is Carries:
            state, self._carried = self.carries, True
        elif issubclass(kind, Mode):
            if kind not in self._modes:
                self._modes.append(kind)
            state = self._copies.setdefault(kind, copy.copy(self._real.state(kind)))
        else:
            raise Declined(f"a call needs {kind.__name__}")
        return state

    def execute(self, pipe: str, *effects: Effect) -> None:
        call, hooks = self.prepared, self._real.hooks
        if pipe != "V" or self._made or call.rules.scratch or call.rules.borrows:
            raise Declined(f"{call.name} is more than one vector instruction")
        event = Event(self, 0, self.site, pipe, self.call, self.arguments, effects)
        for hook in (*hooks.on_new_call, *hooks.on_new_effects):
            hook(event, call)
        self._made.append(effects)

    def read_addresses(self, operand: Operand) -> np.ndarray:
        return operand.load()

    def rehearse(
        self, logged: LoggedCall, address: int, forms: Sequence[Form], contents: Sequence[bytes | None]
    ) -> Rehearsed:
        storages: list[Any] = [self._registers.find(name).storage for name in logged.names]
        for storage, form, content in zip(storages, forms, contents, strict=True):
            storage.stale, storage.fixed = form.stale, form.fixed
            storage.rows = {}  # an operand that has been loaded once would not look again
            fill(storage.memory, content)
        self.site, self.prepared = logged.site, logged.at(address)
        self.call, self.arguments = self.prepared.name, self.prepared.arguments
        self._made, self._copies, self._carried = [], {}, False
        self.hooks.marks.clear()
        try:
            self.prepared.run(self, *self.arguments)
        except Fault as fault:
            raise Declined(fault.message) from None
        if any(vars(mode) != vars(self._real.state(kind)) for kind, mode in self._copies.items()):
            raise Declined(f"{self.call} changes a mode")
        return Rehearsed(
            self.prepared,
            self._made[0] if self._made else None,
            [storage.memory for storage in storages],
            [(storage.stale, storage.fixed) for storage in storages],
            tuple(index for index, storage in enumerate(storages) if storage.memory.looked_at),
            bool(self.hooks.marks),
            self._carried,
        )


def fill(memory: Watched, content: bytes | None) -> None:
    memory.known, memory.looked_at = content is not None, False
    if content is not None:
        memory.raw[: len(content)] = np.frombuffer(content, np.uint8)


def all_bytes(size: int = VL) -> int:
    return (1 << size) - 1

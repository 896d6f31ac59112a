"""Ascend C's calls and parameter structs, by name. C++ and Python kernels both end up here."""

import importlib
import pkgutil
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ututil_simulators.emulator.machine.rules import Rules

if TYPE_CHECKING:
    from ututil_simulators.emulator.machine.core import Core


@dataclass(frozen=True, eq=False)
class Instruction:
    name: str  # as findings and dumps show it
    function: Callable[..., Any]  # takes the core, then the call's arguments
    rules: Rules


_Function = TypeVar("_Function", bound=Callable[..., Any])
_Type = TypeVar("_Type", bound=type)

_INSTRUCTIONS: dict[str, Instruction] = {}
_FORMS: dict[str, dict[type, Instruction]] = {}
_TYPES: dict[str, type] = {}
_thread = threading.local()


def instruction(
    *names: str, form: type | None = None, shown_as: str = "", like: Rules | None = None, **rules: Any
) -> Callable[[_Function], _Function]:
    """Register a call under each of its spellings; methods are "Class.Method".

    `form` registers the overload that takes a parameter struct of that type. `rules` are fields of Rules,
    and the other fields are as in `like`.
    """
    declared = replace(like or Rules(), **rules)

    def register(function: _Function) -> _Function:
        for name in names:
            entry = Instruction(shown_as or name, function, declared)
            if form is None:
                assert name not in _INSTRUCTIONS, f"{name} is registered twice"
                _INSTRUCTIONS[name] = entry
            else:
                _FORMS.setdefault(name, {})[form] = entry
        return function

    return register


def api_type(cls: _Type) -> _Type:
    """Register a parameter struct: a NamedTuple with the C++ field names."""
    _TYPES[cls.__name__] = cls
    return cls


def api_enum(name: str, members: str) -> None:
    """Register an enum for Python kernels. Instructions get its members as their names, as from C++."""
    _TYPES[name] = StrEnum(name, {member: member for member in members.split()})  # type: ignore[assignment]


def _load_modules() -> Iterator[None]:
    """Import the instruction modules one by one, the commonest first: few kernels need them all."""
    package = "ututil_simulators.emulator.instructions"
    for name in ("system", "sync.queues", "copy.copies", "vector.arithmetic", "sync.ordering"):
        importlib.import_module(f"{package}.{name}")
    yield
    for module in pkgutil.walk_packages([str(Path(__file__).parents[1] / "instructions")], f"{package}."):
        importlib.import_module(module.name)
        yield


_unloaded = _load_modules()


def _load_until(found: Callable[[], bool]) -> None:
    if not found():
        for _ in _unloaded:
            if found():
                return


def find_instruction(name: str, arguments: Sequence[Any] = ()) -> Instruction | None:
    if name in _FORMS:
        for argument in reversed(arguments):
            if overload := _FORMS[name].get(type(argument)):
                return overload
    if name not in _INSTRUCTIONS:
        _load_until(lambda: name in _INSTRUCTIONS)
        if name in _INSTRUCTIONS or any(type(argument) in _FORMS.get(name, ()) for argument in arguments):
            return find_instruction(name, arguments)
    return _INSTRUCTIONS.get(name)


def find_type(name: str) -> type | None:
    _load_until(lambda: name in _TYPES)
    return _TYPES.get(name)


def is_instruction(name: str) -> bool:
    _load_until(lambda: name in _INSTRUCTIONS or name in _FORMS)
    return name in _INSTRUCTIONS or name in _FORMS


def all_instructions() -> dict[str, Instruction]:
    """One for each name, for the table of supported calls."""
    _load_until(lambda: False)
    return {name: next(iter(forms.values())) for name, forms in _FORMS.items()} | _INSTRUCTIONS


def running_core() -> "Core":
    """Each core runs on a thread of its own, so a Python kernel need not pass its core around."""
    try:
        return _thread.core
    except AttributeError:
        raise RuntimeError("Ascend C calls work only inside a kernel that ututil is running") from None


def set_running_core(core: "Core") -> None:
    _thread.core = core


class Handle:
    """An object in the machine, such as a queue. C++ holds its number; Python calls its methods."""

    api_class = ""

    def __getattr__(self, method: str) -> Callable[..., Any]:
        name = f"{self.api_class}.{method}"
        if not method[0].isupper():
            raise AttributeError(name)
        return lambda *arguments, **options: running_core().call_from_python(
            name, self, *arguments, **options
        )

"""Ascend C's calls and parameter structs, by name. C++ and Python kernels both end up here."""

import functools
import importlib
import threading
from collections.abc import Callable, Sequence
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
# Only speed depends on these: the order in which modules are tried, and where to look first for some names.
_COMMONEST = (
    "system",
    "sync.queues",
    "copy.copies",
    "vector.arithmetic",
    "sync.ordering",
    "vector",
    "copy",
    "sync",
)
_HOMES = {"Reg::": "reg", "VF": "reg", "Simt.": "simt", "StaticUb": "simt", "DynamicUb": "simt"}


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


@functools.cache
def _unloaded() -> list[str]:
    """The instruction modules that are still to be imported, the commonest first."""
    folder = Path(__file__).parents[1] / "instructions"
    names = [".".join(file.relative_to(folder).with_suffix("").parts) for file in folder.rglob("[a-z]*.py")]
    return sorted(names, key=lambda name: ([not name.startswith(each) for each in _COMMONEST], name))


def _load_until(found: Callable[[], bool], name: str = "") -> None:
    """Import them one by one, since few kernels need them all."""
    if found():
        return
    unloaded = _unloaded()
    home = tuple(module for start, module in _HOMES.items() if name.startswith(start))
    for module in sorted(unloaded, key=lambda module: not module.startswith(home)):
        importlib.import_module(f"ututil_simulators.emulator.instructions.{module}")
        unloaded.remove(module)
        if found():
            return


def find_instruction(name: str, arguments: Sequence[Any] = ()) -> Instruction | None:
    if name in _FORMS:
        for argument in reversed(arguments):
            if overload := _FORMS[name].get(type(argument)):
                return overload
    if name not in _INSTRUCTIONS:
        _load_until(lambda: name in _INSTRUCTIONS, name)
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

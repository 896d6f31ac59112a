"""Gives a call's arguments their names, and puts a Python kernel's keyword arguments in their places."""

import inspect
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.tensors import Tensor

# The vendor's spellings, which Python kernels may use too.
_ALIASES = {
    "calCount": "count",
    "repeatTime": "repeats",
    "repeatTimes": "repeats",
    "repeatParams": "params",
    "dataCopyParams": "params",
    "padParams": "pad",
    "roundMode": "mode",
    "cmpMode": "mode",
    "scalarValue": "scalar",
    "sharedTmpBuffer": "scratch",
}
_KINDS: dict[str, Any] = {"count": int | np.integer, "mode": str, "shape": tuple | list}


class Signature:
    def __init__(self, function: Callable[..., Any], rest: str) -> None:
        """`rest` is as in Rules."""
        _core, *parameters = inspect.signature(function).parameters.values()
        self.fixed = tuple(each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD)
        self.defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        self.options = tuple(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)
        self.has_rest = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        self.takes_any_option = any(each.kind is each.VAR_KEYWORD for each in parameters)
        self._names_rest = bool(rest)
        self.forms = [self.fixed + names for form in rest.split("|") for names in _expand(form)]

    def names(self, call: str, arguments: Sequence[Any]) -> tuple[str, ...]:
        """One for each argument. Where `rest` names none, as for printf, they go by their numbers."""
        fitting = [form for form in self.forms if len(form) == len(arguments)]
        if fitting:
            return max(fitting, key=lambda form: sum(map(_fit, form, arguments)))
        if self._names_rest:
            raise self._misuse(f"{call} cannot take {len(arguments)} arguments")
        return (*self.fixed[: len(arguments)], *map(str, range(len(self.fixed), len(arguments))))

    def place(
        self, call: str, arguments: tuple[Any, ...], keywords: Mapping[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments as C++ would give them, and the options that are left."""
        known = {*self.options, *itertools.chain(*self.forms)}
        given = {name if name in known else _ALIASES.get(name, name): each for name, each in keywords.items()}
        for form in sorted(self.forms, key=len, reverse=True):
            missing = form[len(arguments) :]
            moved = list(itertools.takewhile(given.__contains__, missing))
            options = {name: each for name, each in given.items() if name not in moved}
            whole = all(name in self.defaults for name in missing[len(moved) :])
            stray = {name for name in options if name in known or not self.takes_any_option}
            fits = self.has_rest or len(arguments) <= len(form)
            if fits and whole and len(given) == len(keywords) and stray <= {*self.options, *missing}:
                return (*arguments, *(given[name] for name in moved)), options
        raise self._misuse(f"{call} cannot take {', '.join(keywords)} after {len(arguments)} other arguments")

    def _misuse(self, message: str) -> Fault:
        forms = " or ".join(f"({', '.join(form)})" for form in self.forms)
        options = f", and by keyword {', '.join(self.options)}" if self.options else ""
        return Fault("invalid-argument", message, fix=f"It takes {forms}{options}.")


def _expand(form: str) -> list[tuple[str, ...]]:
    """The form "a [b c]" gives ("a",) and ("a", "b", "c")."""
    parts = [["", optional] if optional else [name] for optional, name in re.findall(r"\[(.*?)]|(\w+)", form)]
    return [tuple(" ".join(chosen).split()) for chosen in itertools.product(*parts)]


def _fit(name: str, value: Any) -> int:
    """Tells forms of one length apart. Scratch space that may be left out is a tensor of bytes."""
    if name == "scratch":
        return (1 if value.dtype == np.uint8 else -1) if isinstance(value, Tensor) else -9
    return 0 if isinstance(value, _KINDS.get(name, object)) else -9

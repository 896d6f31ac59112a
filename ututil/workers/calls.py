"""Lets the parent call a module's functions in a worker without importing it, and NumPy with it."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any


class WorkerModule:
    """Stands in for a module that is imported under `TYPE_CHECKING`, so that mypy checks each call."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, function: str) -> Callable[..., Any]:
        return partial(_call, self._name, function)


def _call(module: str, function: str, /, *arguments: Any, **options: Any) -> Any:
    return getattr(importlib.import_module(module), function)(*arguments, **options)

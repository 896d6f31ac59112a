"""Importing users' Python files into a worker that goes on to serve other folders and later saves."""

import ast
import contextlib
import functools
import importlib.machinery
import itertools
import os
import random
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import ututil
import ututil_dumps
import ututil_simulators
from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_dumps.base.files import reading
from ututil_simulators.emulator.python.sources import is_installed, without_bytecode

_OURS = tuple(f"{package.__path__[0]}/" for package in (ututil, ututil_simulators, ututil_dumps))

# Users' modules that are loaded now, by folder. Each folder's are visible only while its code runs,
# since every operator has a `golden.py` or a `utils.py` of its own.
_modules: dict[Path, dict[str, ModuleType]] = {}
_paths: dict[Path, list[str]] = {}  # what each folder's code has added to sys.path
_files: dict[Path, ModuleType] = {}


def _is_users(filename: str | None) -> bool:
    return (
        isinstance(filename, str)
        and filename.endswith(".py")
        and not filename.startswith(_OURS)
        and not is_installed(filename)
    )


def forget() -> None:
    """Drop all that was loaded, so that the next load sees the files as they are now."""
    _modules.clear()
    _paths.clear()
    _files.clear()
    with_imports.cache_clear()
    importlib.invalidate_caches()


def _imports(path: Path) -> Iterator[str]:
    """The dotted names that a file's import statements may stand for, those inside functions too."""
    with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
            elif isinstance(node, ast.Name) and node.id == "__import__":
                yield "importlib"


@functools.cache
def with_imports(path: Path) -> frozenset[Path]:
    """A user's Python file with the files of theirs that it imports, now or when it is called."""
    found, waiting = {path}, [path]
    while waiting:
        file = waiting.pop()
        names = set(_imports(file))
        folders = {file.parent, path.parent, *map(Path, _paths.get(path.parent, ()))}
        candidates = []
        for name, folder in itertools.product(names, folders):
            for part in name.split("."):
                folder = folder / part
                candidates += [folder.with_suffix(".py"), folder / "__init__.py"]
        if any(name.startswith("importlib") for name in names):  # then any loaded module may be its doing
            loaded = _modules.get(path.parent, {}).values()
            candidates += [Path(vars(module).get("__file__") or "") for module in loaded]
        new = {Path(os.path.abspath(file)) for file in candidates if file.is_file()} - found  # noqa: PTH100
        waiting += new
        found |= new
    return frozenset(found)


def seed_globals(seed: int) -> None:
    """Make users' own random numbers repeat, in every worker alike."""
    random.seed(seed)
    np.random.seed(seed % 2**32)


def describe(error: BaseException) -> str:
    """An exception as one message that starts with the user's own innermost line."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"
    if isinstance(error, SystemExit):
        what = f"it called exit({'' if error.code is None else repr(error.code)})"
    elif isinstance(error, InputError):
        what = str(error)
    else:
        what = f"{type(error).__name__}: {error}".removesuffix(": ")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
    return f"{frames[-1].filename}:{frames[-1].lineno}: {what}" if frames else what


@contextlib.contextmanager
def user_code(folder: Path, doing: str) -> Iterator[None]:
    """Run users' code with the modules beside it importable. Whatever it raises becomes an InputError."""
    path, known, cwd = sys.path.copy(), set(sys.modules), Path.cwd()
    own = _modules.setdefault(folder, {})
    sys.modules.update({name: module for name, module in own.items() if name not in known})
    sys.path[:0] = _paths.get(folder, [str(folder)])
    try:
        # A file that makes warnings fatal must not do so for the emulator, or for other files.
        with warnings.catch_warnings(), np.errstate(), without_bytecode():
            yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # exit() and pytest's skip() raise no Exception
        raise InputError(f"{doing}: {describe(error)}") from error
    finally:
        _paths[folder] = list(
            dict.fromkeys([str(folder), *(entry for entry in sys.path if entry not in path)])
        )
        sys.path[:] = path
        os.chdir(cwd)
        for name in sys.modules.keys() - known:
            attributes = getattr(sys.modules[name], "__dict__", {})
            if _is_users(attributes.get("__file__")) or _is_users_namespace(attributes):
                own[name] = sys.modules.pop(name)


def _is_users_namespace(attributes: dict[str, Any]) -> bool:
    """Whether a module is a user's folder that has no `__init__.py`."""
    loader = attributes.get("__loader__")
    if not isinstance(loader, importlib.machinery.NamespaceLoader):
        return False
    # Iterating `__path__` would search sys.path again, which has just been restored.
    return all(_is_users(f"{folder}/__init__.py") for folder in attributes["__path__"]._path)


def load_module(path: Path) -> ModuleType:
    """Execute a user's file once. Files that share a base name do not collide."""
    if path not in _files:
        with reading(path):
            source = path.read_bytes()
        module = ModuleType(f"<{path.stem}>")
        module.__file__ = str(path)
        with user_code(path.parent, f"cannot load {path.name}"):
            # Dataclasses and pickle look their module up. A file named like one that it imports, as
            # `select.py` or `golden.py` may be, must not find itself there, hence the odd name.
            sys.modules[module.__name__] = module
            exec(compile(source, str(path), "exec", dont_inherit=True), module.__dict__)
        _files[path] = module
    return _files[path]


def load_function(path: Path, name: str) -> Callable[..., Any]:
    """A function of a user's file. Call it inside `user_code`."""
    names = vars(load_module(path))
    if not callable(names.get(name)):
        functions = [known for known, value in names.items() if callable(value)]
        raise InputError(f"{path} has no function {name!r}.{did_you_mean(name, functions)}")
    return names[name]

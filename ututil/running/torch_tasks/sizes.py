"""Tasks are sized for a chip, often at gigabytes. This finds smaller values for the file's own constants."""

import ast
import contextlib
import copy
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from ututil_dumps.base.files import reading

SMALL = 1 << 18  # elements of inputs and weights that a task is reduced to
_BATCH = re.compile(r"(?i)batch.*|bs|b|n|the first size")
_MAKER = re.compile(r"torch\.(randn?|ones|zeros)")
_LEAST_BATCH, _LEAST = 8, 16

# A statement's number, with a place in its tuple or, for get_inputs, a size that stands in it.
Key = tuple[int, int | None]


@dataclass(frozen=True)
class Size:
    values: dict[Key, int]
    elements: int | None  # None where they cannot be counted without making them
    changes: tuple[str, ...]
    is_reshaped: bool  # more than its batch has changed


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(each)


def _number(node: ast.expr) -> int | None:
    """Of `4096` or `16 * 1024`."""
    if all(isinstance(each, ast.Constant | ast.BinOp | ast.operator) for each in ast.walk(node)):
        value = eval(compile(ast.Expression(node), "", "eval"))
        return value if type(value) is int else None
    return None


def _assigned(function: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """Each name with its value, also of `a, b = 1, 2`, and with each item of `shape = (1, 2)`."""
    for statement in ast.walk(function):
        if isinstance(statement, ast.Assign):
            target, items = statement.targets[0], getattr(statement.value, "elts", [statement.value])
            names = getattr(target, "elts", [target] * len(items))
            yield from zip(map(ast.unparse, names), items, strict=False)


def _literal_sizes(function: ast.AST, fixed: set[str]) -> list[tuple[str | None, Any]]:
    """The numbers in `torch.rand(64, 8)` and its like, and those that get a name that is not fixed.

    They come in order. Equal ones are changed together.
    """
    calls = [
        node
        for node in ast.walk(function)
        if isinstance(node, ast.Call) and _MAKER.fullmatch(ast.unparse(node.func))
    ]
    nodes: list[tuple[str | None, Any]] = [each for each in _assigned(function) if each[0] not in fixed]
    nodes += [(None, node) for call in calls for each in call.args for node in getattr(each, "elts", [each])]
    sizes = [each for each in nodes if isinstance(each[1], ast.Constant) and type(each[1].value) is int]
    return sorted(sizes, key=lambda each: (each[1].lineno, each[1].col_offset))


def execute(path: Path, tree: ast.Module) -> ModuleType:
    module = sys.modules[f"<{path.stem}>"] = ModuleType(f"<{path.stem}>")
    module.__file__ = str(path)
    exec(compile(tree, str(path), "exec", dont_inherit=True), vars(module))
    return module


def parse(path: Path) -> ast.Module:
    with reading(path):
        return ast.parse(path.read_bytes(), str(path))


class TaskFile:
    """Its methods run the user's code."""

    def __init__(self, path: Path) -> None:
        self._path, self._tree = path, parse(path)
        self._written: dict[Key, int] = {}
        self._names: dict[Key, str] = {}
        # What `get_init_inputs` assigns for itself could not follow a change.
        initial = [each for each in self._tree.body if getattr(each, "name", "") == "get_init_inputs"]
        self._fixed = {name for each in initial for name, _ in _assigned(each)}
        for number, statement in enumerate(self._tree.body):
            if isinstance(statement, ast.FunctionDef) and statement.name == "get_inputs":
                for order, (label, node) in enumerate(_literal_sizes(statement, self._fixed)):
                    self._written[number, node.value] = node.value
                    label = label or ("a size" if order else "the first size")
                    self._names.setdefault((number, node.value), label)
            if not isinstance(statement, ast.Assign):
                continue
            target, value = statement.targets[0], statement.value
            items = dict(enumerate(value.elts)) if isinstance(value, ast.Tuple | ast.List) else {None: value}
            for place, item in items.items():
                if found := _number(item):
                    name = ast.unparse(target) + f"[{place}]" * (place is not None)
                    if isinstance(target, ast.Tuple) and place is not None and place < len(target.elts):
                        name = ast.unparse(target.elts[place])
                    self._written[number, place], self._names[number, place] = found, name

    def load(self, values: dict[Key, int]) -> ModuleType:
        """What is worked out from a constant follows it."""
        tree = ast.Module(list(self._tree.body), [])
        for (number, place), value in values.items():
            statement: Any = copy.deepcopy(tree.body[number])
            if isinstance(statement, ast.FunctionDef):
                now, before = (
                    _literal_sizes(each, self._fixed) for each in (statement, self._tree.body[number])
                )
                for (_, node), (_, written) in zip(now, before, strict=True):
                    node.value = value if written.value == place else node.value
            elif place is None:
                statement.value = ast.Constant(value)
            else:
                statement.value.elts[place] = ast.Constant(value)
            tree.body[number] = ast.fix_missing_locations(statement)
        return execute(self._path, tree)

    def _is_batch(self, key: Key) -> bool:
        return _BATCH.fullmatch(self._names[key]) is not None

    def _size(self, values: dict[Key, int]) -> Size:
        elements = None
        with contextlib.suppress(Exception), torch.device("meta"):
            task = self.load(values)
            state = task.Model(*task.get_init_inputs()).state_dict(keep_vars=True)
            weights = [each for each in state.values() if not torch.nn.parameter.is_lazy(each)]
            elements = sum(each.numel() for each in tensors_in([task.get_inputs(), weights]))
        changes = [f"{self._names[key]} = {value} (of {self._written[key]})" for key, value in values.items()]
        return Size(values, elements, tuple(changes), not all(map(self._is_batch, values)))

    def _halved(self, size: Size, is_chosen: Callable[[Key], bool], least: int, most: int = SMALL) -> Size:
        """The largest first. Halving keeps a size as divisible as it can stay."""
        keys = set(filter(is_chosen, self._written))
        while keys and (size.elements or 0) > most:
            now = self._written | size.values
            key = max(sorted(keys, key=repr), key=now.__getitem__)
            smaller = self._size(size.values | {key: now[key] // 2}) if now[key] // 2 >= least else size
            if smaller.elements and smaller.elements < (size.elements or 0):
                size = smaller
            else:
                keys.remove(key)
        return size

    def sizes(self) -> list[Size]:
        """From the smallest: with all reduced, with only the batch reduced, and as written."""
        full = self._size({})
        batch = self._halved(full, self._is_batch, _LEAST_BATCH)
        return list({size.changes: size for size in (self.reduced(batch, SMALL), batch, full)}.values())

    def reduced(self, size: Size, most: int) -> Size:
        """To so many elements, if that can be done."""
        size = self._halved(size, lambda key: not self._is_batch(key), _LEAST, most)
        return self._halved(size, self._is_batch, 2, most)

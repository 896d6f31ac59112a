"""A KernelBench-style task: a Python file with `Model`, `get_inputs` and `get_init_inputs`.

A file of tests on torch_npu's TestCase, beside an extension, is run in the same way.

Nothing here imports torch or runs the file; `running/torch_tasks/` does.
"""

import importlib.util
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ututil.cases.case import Case
from ututil.cases.discovery import nearest_op_kernel
from ututil.cases.samples.sample import chip_named_in
from ututil.cases.samples.telling import SOURCE_SUFFIXES
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.files import reading
from ututil_simulators.toolchain.source import read_source

_DEPTH = 3  # of the folders in which a task's sources are looked for
_BINDS = re.compile(rb"(?m)^[ \t]*(PYBIND11_MODULE|TORCH_LIBRARY\w*)\s*\(")
_MODEL_NEW = re.compile(rb"(?m)^(\xef\xbb\xbf)?class\s+ModelNew\b")


@dataclass(frozen=True, eq=False, kw_only=True)
class TaskCase(Case):
    """With what lies beside the task. Its own code is run in place of a launch of ours."""

    is_task = True

    operators: tuple[Path, ...]  # their folders
    extension: tuple[Path, ...]  # its sources
    candidate: Path | None  # the file with `ModelNew`
    is_unit_test: bool = False


def _read(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes()


def _files(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """Another task's folder is left out."""
    with reading(folder):
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "build")))
    own = list(filter(Path.is_file, entries))
    if depth == _DEPTH or not any(
        each.suffix == ".py" and b"def get_init_inputs" in _read(each) for each in own
    ):
        yield from own
        for below in filter(Path.is_dir, entries if depth else ()):
            yield from _files(below, depth - 1)


def _candidate(path: Path) -> Path | None:
    """The file with `ModelNew`: this one, the only one beside it, or the one that is named after it."""
    found = [each for each in sorted(path.parent.glob("*.py")) if _MODEL_NEW.search(_read(each))]
    if path in found:
        return path
    found = [each for each in found if b"def get_init_inputs" not in _read(each)]
    found = [each for each in found if path.stem in each.stem] or found
    return found[0] if len(found) == 1 else None


def _cannot_vary(case: Case, seed: int) -> NoReturn:
    raise InputError("a task's inputs come from its get_inputs(), so only `ututil run` takes it")


def load_cases(path: Path, settings: Settings) -> list[Case]:
    sources = [each for each in _files(path.parent) if each.suffix.lower() in SOURCE_SUFFIXES]
    folders = {each.parent.parent for each in sources if each.parent.name == "op_kernel"}
    if not folders and (above := nearest_op_kernel(path.parent)):
        folders = {above.parent}
        sources = [each for each in _files(above.parent) if each.suffix.lower() in SOURCE_SUFFIXES]
    operators = (
        [settings.kernel] if settings.kernel else [f for f in sorted(folders) if (f / "op_host").is_dir()]
    )
    free = [
        each
        for each in sources
        if not {each.parent} & {f / part for f in operators for part in ("op_host", "op_kernel")}
    ]
    extension = [each for each in free if _BINDS.search(_read(each))]
    if extension:
        others = [
            each for each in free if each not in extension and not re.search(rb"\bmain\s*\(", _read(each))
        ]
        extension += [each for each in others if re.search(rb"__global__|<<<|at::Tensor", _read(each))]
    candidate = _candidate(path)
    is_unit_test, cmake = b"get_init_inputs" not in _read(path), path.with_name("CMakeLists.txt")
    skip = None
    if not operators and not extension:
        skip = f"{path} is a task, but neither an operator nor a torch extension lies beside it"
    elif importlib.util.find_spec("torch") is None:
        error = f"{path} is a PyTorch task, and torch is not installed; a CPU build is enough"
        return [Case(name=path.stem, short_name=path.stem, op_type=path.stem, file=path, error=error)]
    return [
        TaskCase(
            name=path.stem,
            short_name=path.stem,
            op_type=path.parent.name or path.stem,
            file=path,
            kernel=next(iter((*operators, *extension)), None),
            operators=tuple(operators),
            extension=tuple(extension),
            candidate=candidate,
            is_unit_test=is_unit_test,
            default_soc=chip_named_in(read_source(cmake)) if is_unit_test and cmake.is_file() else None,
            prepare=_cannot_vary,
            skip=skip,
            sources=[*extension, *filter(None, [candidate])],
        )
    ]

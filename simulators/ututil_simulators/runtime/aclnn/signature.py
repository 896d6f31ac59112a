"""The parameters of an aclnn function, from its header or its OpDef."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ututil_simulators.runtime.aclnn.generated import Generated, find_generated
from ututil_simulators.runtime.aclnn.places import Places
from ututil_simulators.toolchain.source import code_only, read_source

_DECLARATION = re.compile(r"\baclnnStatus\s+(acl\w+)GetWorkspaceSize\s*\(([^;{}()]*)\)\s*;")


class Formal(NamedTuple):
    type: str  # without const and *, such as aclTensor or int64_t
    name: str

    @property
    def has_tensors(self) -> bool:
        return self.type in ("aclTensor", "aclTensorList")


@dataclass(frozen=True)
class Signature:
    function: str
    parameters: tuple[Formal, ...]  # without the workspace's size and the executor
    header: Path | None  # None if it is generated


def _formal(declaration: str) -> Formal:
    *kind, name = [word for word in re.findall(r"\w+", declaration) if word != "const"] or [""]
    return Formal(kind[-1], name) if kind else Formal(name, "")


def declared_in(files: Iterable[Path]) -> list[Signature]:
    texts = {path: read_source(path) for path in files if path.suffix == ".h"}
    return [
        Signature(function, tuple(map(_formal, parameters.split(",")[:-2])), path)
        for path, text in texts.items()
        if "GetWorkspaceSize" in text
        for function, parameters in _DECLARATION.findall(code_only(text))
    ]


def signature_of(generated: Generated) -> Signature:
    parameters = tuple(Formal(_formal(kind).type, name) for kind, name in generated.parameters())
    return Signature(generated.function, parameters, None)


def find_signature(places: Places, function: str) -> Signature | None:
    """Raises InputError."""
    for files in (lambda: places.own_files, lambda: places.files):
        if written := next((each for each in declared_in(files()) if each.function == function), None):
            return written
    generated = find_generated(places, function)
    return signature_of(generated) if generated and generated.function == function else None

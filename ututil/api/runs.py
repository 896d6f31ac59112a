"""One call of a kernel: what it gave, and what can be asked about it afterwards."""

import os
import weakref
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ututil.api.messages import Golden, Reply, Request
from ututil.api.worker import in_worker, serving
from ututil.cases.tensors import is_torch, values_of
from ututil.profile.records import RunProfile
from ututil.results import CaseResult, OutputResult
from ututil.verdict.compare.files import as_numbers
from ututil.verdict.compare.rules import Rule, parse_rule
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import Printed, digest


def as_array(values: Any, what: str) -> np.ndarray:
    return as_numbers(values_of(values) if is_torch(values) else np.asarray(values), what)


def choose_rule(rule: str | Rule | None, parameters: dict[str, float]) -> Rule:
    return parse_rule((rule.to_record() if isinstance(rule, Rule) else {"name": rule}) | parameters)


class Run:
    """It keeps a copy of its inputs, so that it can run again when it is asked for more."""

    def __init__(self, request: Request, reply: Reply) -> None:
        self._request, self._digests = request, reply.digests
        self._shapes = {name: values.shape for name, values in reply.outputs.items()}
        self.name: str = request.name
        self.soc: str = request.source.settings.soc[0]
        self.block_dim: int = reply.block_dim
        self.tiling: dict[str, Any] = reply.tiling
        self.tiling_key: int = reply.tiling_key
        self.findings: list[Finding] = reply.findings
        self.printed: list[Printed] = reply.printed
        self.outputs: tuple[str, ...] = tuple(reply.outputs)  # the names of those that it wrote

    def __repr__(self) -> str:
        facts = f"{self.block_dim} blocks on {self.soc}, wrote {', '.join(self.outputs) or 'nothing'}"
        return f"<Run of {self.name}: {facts}, {len(self.findings)} findings>"

    def _golden(self, output: str | None, expected: Any, rule: Rule) -> dict[str, Golden]:
        if output not in self.outputs and (output or len(self.outputs) != 1):
            raise InputError(f"name one output of {self.name}, which wrote {list(self.outputs)}")
        name = output or self.outputs[0]
        return {name: Golden(as_array(expected, "expected"), rule.to_record())}

    def _judge(self, goldens: dict[str, Golden], folder: Path | None) -> CaseResult:
        task = partial(serving.judge, self._request, self._digests, goldens, folder)
        return in_worker(task, self._request.source.settings)

    def compare(
        self, expected: Any, rule: str | Rule | None = None, *, output: str | None = None, **parameters: float
    ) -> OutputResult:
        """An output against its golden, by the core and line that stored each value."""
        result = self._judge(self._golden(output, expected, choose_rule(rule, parameters)), None)
        if not result.outputs:
            raise InputError(result.message)
        return result.outputs[0]

    def profile(self, top: int = 10) -> RunProfile:
        """The figures of `ututil profile`."""
        task = partial(serving.profile, self._request, self._digests, top)
        return in_worker(task, self._request.source.settings)

    def save(self, folder: str | os.PathLike[str], **expected: Any) -> Path:
        """Write `model/` and `data/` there, for the commands. Goldens go by the outputs' names.

        Returns the dump folder.
        """
        goldens: dict[str, Golden] = {}
        for name, values in expected.items():
            goldens |= self._golden(name, values, choose_rule(None, {}))
        return Path(self._judge(goldens, Path(folder).absolute()).dump_dir or "")


@dataclass(frozen=True)
class Origin:
    run: Run
    output: str

    def holds(self, values: np.ndarray) -> bool:
        """Whether these are still the values that the run left."""
        return digest(values.tobytes()) == self.run._digests[self.output]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.run._shapes[self.output]


# By identity, since results are plain arrays and tensors. An entry goes when its array does.
_origins: dict[int, Origin] = {}


def remember(array: Any, origin: Origin) -> None:
    if id(array) not in _origins:
        weakref.finalize(array, _origins.pop, id(array), None).atexit = False
    _origins[id(array)] = origin


def origin_of(array: Any) -> Origin | None:
    """Of the array, or of the one that it is a view of."""
    base = array._base if is_torch(array) else getattr(array, "base", None)
    return _origins.get(id(array)) or _origins.get(id(base))


def run_of(array: Any) -> Run:
    """The run that last wrote an array."""
    if origin := origin_of(array):
        return origin.run
    raise ValueError("no kernel has written this array")

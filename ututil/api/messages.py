"""What passes between a Python program and the worker that runs its kernels."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ututil.settings import Settings
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import Printed, Waiver


class Source(NamedTuple):
    path: Path
    settings: Settings
    waivers: tuple[Waiver, ...]


class Described(NamedTuple):
    source: Source  # with its chip chosen
    name: str
    declared: tuple[tuple[str, ...], ...] | None  # an OpDef's inputs, outputs and attributes


class OperatorCall(NamedTuple):
    inputs: list[Any]
    attrs: dict[str, Any]
    outputs: list[Any] | None


class KernelCall(NamedTuple):
    values: list[Any]
    named: dict[str, Any]
    options: dict[str, Any]


class Request(NamedTuple):
    source: Source
    name: str
    call: OperatorCall | KernelCall
    arrays: list[np.ndarray]  # those of the call, each once


class Golden(NamedTuple):
    values: np.ndarray
    rule: dict[str, Any]


@dataclass
class Reply:
    block_dim: int = 0
    tiling: dict[str, Any] = field(default_factory=dict)
    tiling_key: int = 0
    printed: list[Printed] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    places: dict[str, int] = field(default_factory=dict)  # the request's array that an output belongs in
    returned: list[str | list[str] | None] = field(default_factory=list)  # as the OpDef has them

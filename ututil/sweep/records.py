"""What passes between the parent and the workers, and what a sweep reports."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np

from ututil.cases.api_call import Layout
from ututil.cases.case import Expect
from ututil.cases.sweep_keys import SweepKeys
from ututil.results import CaseResult
from ututil.verdict.compare.rules import Rule
from ututil.verdict.coverage import CodeCoverage
from ututil.words import count_of

Group = Literal[
    "dtypes", "shapes", "broadcast", "values", "cores", "optional", "layouts", "invalid", "search"
]
GROUPS: tuple[Group, ...] = get_args(Group)[:-1]  # those of the plan; the search follows it
Shape = tuple[int, ...]
Dtypes = tuple[np.dtype, ...]  # one for each input, then one for each output


class Overrides(NamedTuple):
    """What `--golden` and `--gradient` change in the case."""

    golden: str | None = None
    gradient: Path | None = None


class Planned(NamedTuple):
    """One tensor of a variant."""

    name: str
    dtype: np.dtype
    shape: Shape
    format: str = "ND"
    values: np.ndarray | None = None  # repeated to fill an input; None for the case's own kind of data

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Setting(NamedTuple):
    """An attribute that may be given other values."""

    place: str | int  # in the case's attributes
    name: str
    type: str
    value: Any


@dataclass(frozen=True, eq=False)
class Variant:
    """A generated case. Its outputs' shapes are guesses until the golden has been asked."""

    inputs: tuple[Planned, ...]
    outputs: tuple[Planned, ...]
    cores: int
    seed: int
    rule: Rule | None  # None: as in the case
    group: Group = "dtypes"
    purpose: str = ""
    supplied: int | None = None  # the OpDef's place of an optional input that the last of `inputs` fills
    missing: str | None = None  # the name of a tensor to leave out
    layout: Layout | None = None  # with one, it goes through the aclnn function
    attrs: Mapping[str, Any] | Sequence[Any] | None = None  # None: the case's
    expect: Expect = field(default_factory=Expect)
    promised: bool = False  # the case says that the operator takes such a call
    outlier_rate: float = 0.0  # the share of elements that large passing runs had outside the tolerance

    @property
    def tensors(self) -> tuple[Planned, ...]:
        return self.inputs + self.outputs

    @property
    def dtypes(self) -> Dtypes:
        return tuple(tensor.dtype for tensor in self.tensors)

    def about(self, group: Group, purpose: str) -> "Variant":
        return replace(self, group=group, purpose=purpose)

    def with_tensors(self, tensors: Sequence[Planned]) -> "Variant":
        count = len(self.inputs)
        return replace(self, inputs=tuple(tensors[:count]), outputs=tuple(tensors[count:]))

    def with_dtypes(self, dtypes: Dtypes) -> "Variant":
        return self.with_tensors([t._replace(dtype=d) for t, d in zip(self.tensors, dtypes, strict=True)])

    def with_shapes(self, shapes: Mapping[str, Shape]) -> "Variant":
        return self.with_tensors([t._replace(shape=shapes.get(t.name, t.shape)) for t in self.tensors])

    def with_values(self, values: Mapping[str, np.ndarray | None]) -> "Variant":
        return self.with_tensors([t._replace(values=values.get(t.name, t.values)) for t in self.tensors])

    def with_axis(self, old: int, new: int) -> "Variant":
        """Axes of one length are taken to be one axis, in whichever tensor."""
        return self.with_shapes(
            {t.name: tuple(new if size == old else size for size in t.shape) for t in self.tensors}
        )

    @property
    def dtype_names(self) -> str:
        return "/".join(dict.fromkeys(tensor.dtype.name for tensor in self.tensors))

    def __str__(self) -> str:
        shown = self.inputs or self.outputs
        shapes = " with ".join(dict.fromkeys(str(list(tensor.shape)).replace(" ", "") for tensor in shown))
        attrs = "" if self.attrs is None else f", attributes {self.attrs}"
        return f"{self.dtype_names} {shapes}, {self.layout or count_of(self.cores, 'core')}{attrs}"

    def in_full(self) -> str:
        """With the inputs that are all one value."""
        single = {
            t.name: t.values.flat[0] for t in self.inputs if t.values is not None and t.values.size == 1
        }
        return ", ".join([str(self), *(f"{name} = {value!s}" for name, value in single.items())])

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for variants that make the same call."""
        tensors = [(*t[:4], None if t.values is None else t.values.tobytes()) for t in self.tensors]
        return (
            *tensors,
            self.cores,
            self.supplied,
            self.missing,
            self.layout,
            *[repr(self.attrs)] * (self.attrs is not None),
        )


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What can be learnt of a case without running its kernel. Each `keeps_…` is a reason, or None."""

    own: Variant  # the case itself, under the rule that it declares or else `mixed`
    keys: SweepKeys
    format_rule: Rule | None  # its format's default, where it declares no rule
    chip_cores: int
    samples: Mapping[str, np.ndarray]  # some of each input's ordinary values
    dtypes: Sequence[Dtypes]  # the other combinations to try
    invalid: Sequence[Variant]
    attrs: Mapping[str, Any] | Sequence[Any] = ()
    settings: Sequence[Setting] = ()
    keeps_layout: str | None = None
    optional: Sequence[Sequence[Variant]] = ()  # for each absent input, the shapes that the golden takes
    # Sets of tensors over which the golden works element by element, the largest first.
    elementwise: Sequence[tuple[str, ...]]
    batched: tuple[str, ...]  # tensors whose leading axis the golden lets be split into several
    pinned_sizes: frozenset[int]  # which attributes or arguments repeat
    pinned_inputs: frozenset[str]  # whose values the tiling function reads
    may_ask_size: bool  # a Python kernel, which can, whatever its tiling
    gradient: bool
    keeps_shape: str | None
    keeps_cores: str | None
    keeps_values: str | None
    notes: Sequence[str]


class Trial(NamedTuple):
    variant: Variant  # as it was run
    result: CaseResult
    tiles: tuple[int, ...] = ()  # the commonest lengths of its copies from and to GM, in elements
    culprit: Mapping[str, np.ndarray] | None = None  # the inputs at the place of a wrong element

    @property
    def passed(self) -> bool:
        return self.result.status == "passed"

    @property
    def failed(self) -> bool:
        return self.result.status in ("failed", "error")


class Coverage(msgspec.Struct):
    group: Group
    planned: int = 0
    passed: int = 0
    failed: int = 0  # errors too
    skipped: int = 0  # outside what the golden or the operator takes, so nothing was compared


class Paste(msgspec.Struct):
    name: str
    text: str
    file: str  # to paste it into
    file_exists: bool
    command: str  # to run it there


class Failure(msgspec.Struct, kw_only=True):
    """Variants that fail alike, and the smallest such that was found."""

    found_in: list[str]  # names in `cases`
    smallest: str = ""
    shrunk: bool = False  # False if time ran out first
    paste: Paste | None = None
    reproduced: bool = False  # the pasted text was loaded and run, and failed
    result: CaseResult


class Sweep(msgspec.Struct, kw_only=True):
    case: str
    soc: str
    seed: int
    budget: float | None  # seconds
    gradient: str | None = None
    planned: int = 0
    ran: int = 0
    compared: int = 0  # variants with a verdict whose launch is not the case's own; 0 proves nothing
    untried_dtypes: list[str] = []  # planned, but the budget ran out
    coverage: list[Coverage] = []
    tile_sizes: dict[str, list[int]] = {}  # by dtype
    notes: list[str] = []
    failures: list[Failure] = []
    # With --cov: what no run reached, the first call to reach each key, and how many the search tried.
    code_coverage: CodeCoverage | None = None
    key_calls: dict[int, str] = {}
    searched: int = 0

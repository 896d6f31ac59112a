"""The one record that every case format becomes.

A case holds users' functions, so it lives in a worker process. Derive variants with `dataclasses.replace`.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import msgspec
import numpy as np

from ututil.cases.api_call import ApiCall, Layout
from ututil.cases.sweep_keys import SweepKeys
from ututil_dumps.base.dtypes import stored_size
from ututil_simulators.launch import Argument

if TYPE_CHECKING:
    from ututil.cases.samples.sample import Sample
    from ututil.verdict.compare.rules import Rule
    from ututil_dumps.base.manifest import Waiver
    from ututil_simulators.gtests.suite import Suite, Test

T = TypeVar("T")


@dataclass(frozen=True)
class Random:
    distribution: str = "uniform"
    value_range: tuple[float, float] | None = None  # None: [0.1, 1], or small whole numbers for integers
    same_as: str | None = None  # the name of an earlier input whose numbers this one repeats
    planted: tuple[float, ...] = ()  # values that take the place of a quarter of the random ones


@dataclass(frozen=True)
class DataFile:
    """A raw `.bin` file."""

    path: Path
    exact: bool = True  # False ignores bytes beyond the tensor, as op_ut_run does


@dataclass(frozen=True, eq=False)
class TensorSpec:
    name: str  # unique within a case
    dtype: np.dtype
    shape: tuple[int, ...]
    source: Random | DataFile | np.ndarray = Random()  # of an input's values
    format: str = "ND"
    ori_shape: tuple[int, ...] | None = None
    ori_format: str | None = None
    size: int | None = None  # bytes to allocate, where that is more than the shape needs
    declared: Mapping[str, Any] = field(default_factory=dict)  # the file's own keys, which a golden may read
    initial: np.ndarray | None = None  # what an output holds before the launch; one value fills it
    in_place_of: str | None = None  # the input that an output is, which the kernel is not given again
    is_given_again: bool = False  # the kernel has a parameter for this output, even if it is in place
    rule: "Rule | None" = None  # an output's own, in place of the case's

    @property
    def nbytes(self) -> int:
        return stored_size(self.dtype, math.prod(self.shape))


# One operator input or output: a tensor, a dynamic list of them, or an absent optional one.
Slot = TensorSpec | list[TensorSpec] | None


def specs(slots: Iterable[Slot]) -> list[TensorSpec]:
    return [spec for slot in slots if slot for spec in (slot if isinstance(slot, list) else [slot])]


def map_slots(function: Callable[[TensorSpec], T], slots: Iterable[Slot]) -> list[T | list[T] | None]:
    """Apply a function to every tensor, keeping lists as lists and absent tensors as None."""
    return [
        None if slot is None else list(map(function, slot)) if isinstance(slot, list) else function(slot)
        for slot in slots
    ]


class Call(msgspec.Struct, frozen=True):
    """What a golden is given. Each case format wraps its users' functions in one that takes this."""

    case: "Case"
    inputs: Sequence[Argument]  # one per slot of `case.inputs`, with data
    outputs: Sequence[Argument]  # their data is the kernel's result, or None if it has not run
    # The tensors whose data the user's function has taken.
    seen: set[str] = msgspec.field(default_factory=set)


# Returns one array, or a list or tuple with one per output tensor. None in the list leaves an output out.
Golden = Callable[[Call], Any]


class NotForKernel(Exception):
    """A sound case that ututil cannot put to the kernel. It is skipped, with this reason."""


class Expect(msgspec.Struct, frozen=True):
    """How a case is meant to end."""

    # "refusal": the tiling function or the OpDef must reject the call.
    # "failure": msopst's `expect: failed`, which a refusal or a wrong result satisfies.
    outcome: Literal["success", "refusal", "failure"] = "success"
    code: int | None = None  # of the refusal
    message: str | None = None  # a part of the refusal's text
    # op_ut_run ignores `expect` for Ascend C, so it binds only an operator with host code that could refuse.
    needs_host: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    name: str  # the full name, which also names its files
    short_name: str  # `--case` takes either
    op_type: str
    file: Path  # absolute
    line: int | None = None

    inputs: Sequence[Slot] = ()
    outputs: Sequence[Slot] = ()  # with none, the operator's host code infers them
    attrs: Mapping[str, Any] | Sequence[Any] = ()
    golden: Golden | None = None  # a case without one never passes
    # The operator's own comparison with the golden's outputs: why they fail. With None, the rules decide.
    judge: Callable[[Call, Sequence[np.ndarray | None]], list[str] | None] | None = None
    rule: "Rule | None" = None
    default_rule: Literal["ut", "st", "mixed"] = "mixed"  # by each output's dtype, where `rule` is None
    expect: Expect = field(default_factory=Expect)
    waivers: Sequence["Waiver"] = ()
    ignore_outputs: Sequence[str] = ()  # by name; every other output must be compared
    socs: Sequence[str] | None = None  # the chips it supports; None for all
    default_soc: str | None = None  # its chip, where neither a flag nor the settings name one
    skip: str | None = None  # why it is not run
    skip_if_refused: str | None = None  # why a refusal by the host code is no fault of the operator
    is_extra: bool = False  # outside its file's selection: it runs when named, or with --all
    error: str | None = None  # why it cannot be used at all; the file's other cases still run
    custom_test: Callable[[str], object] | None = None  # called with the chip's name in place of a launch
    # Called with the seed before the run, to complete tensors that come from a script or need a range.
    prepare: "Callable[[Case, int], Case] | None" = None
    sample: "Sample | None" = None  # a program with a main(), which is run in place of a launch of ours
    api: ApiCall | None = None  # an aclnn function, which is called in place of a launch of ours
    layout: Layout | None = None  # it goes through its operator's aclnn function, with tensors that lie so
    gtest: "tuple[Suite, Test] | None" = None  # likewise
    gradient: Path | None = None  # a backward kernel, which is run in place of the case's own
    is_backward: bool = False  # it was made from a case with a `gradient`
    sweep: SweepKeys = field(default_factory=SweepKeys)

    # The launch. None leaves the choice to the settings; flags win over both.
    kernel: Path | None = None
    entry: str | None = None
    template_args: Sequence[str] = ()
    order: Sequence[str] = ()
    null_if_absent: bool = False  # without a tiling, op_ut_run leaves an absent tensor's pointer out
    include_dirs: Sequence[Path] = ()
    libraries: Sequence[Path] = ()
    defines: Mapping[str, str] = field(default_factory=dict)
    block_dim: int | None = None
    threads: Sequence[int] | None = None  # of a block along x, y and z, if the entry is a SIMT kernel
    dynamic_ub: int | None = None
    seed: int | None = None  # with a seed of its own, a case keeps its inputs under any name
    timeout: float | None = None
    kernel_args: Mapping[str, Any] | Sequence[Any] = ()
    workspace: int | None = None
    # Fields by name, the struct's bytes, or a function of the call and the core count that gives either.
    tiling: Mapping[str, Any] | bytes | Callable[[Call, int], Mapping[str, Any] | bytes] | None = None
    tiling_key: int | None = None
    auto_sync: bool | None = None
    saturate_half: bool | None = None
    strict: bool | None = None

    notes: Sequence[str] = ()  # shown with its result
    sources: Sequence[Path] = ()  # further files that it reads, such as a golden's; watch follows them

    is_task: ClassVar[bool] = False  # see `torch_task.py`, which few runs import

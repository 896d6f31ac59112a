"""What a simulator is given, and what it gives back."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from ututil_dumps.base.dtypes import stored_size
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import MemoryUse, Printed, SourceLine, Waiver
from ututil_simulators.chips import Chip


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str  # unique within a launch
    dtype: np.dtype
    shape: tuple[int, ...]
    data: np.ndarray | None = None  # None for an output, which starts as zeros
    format: str = "ND"
    ori_shape: tuple[int, ...] | None = None
    ori_format: str | None = None
    size: int | None = None  # bytes to allocate, where a case asks for more than the shape needs
    in_place_of: str | None = None  # for an output: the name of the input whose memory it is
    is_argument: bool = True  # False for an output that the kernel reaches only through that input
    is_state: bool = False  # for an input: its operator may update it, though no output says so
    at: int | None = None  # a pointer into a Device's allocation, where it lies instead of having `data`

    @property
    def nbytes(self) -> int:
        return stored_size(self.dtype, math.prod(self.shape))

    @property
    def prefilled(self) -> bool:
        """Whether an output holds meaningful values before the kernel runs, which need not write them all."""
        return self.data is not None or self.in_place_of is not None or self.at is not None


# One operator input or output: a tensor, a dynamic list of them, or an absent optional one.
Argument = Tensor | list[Tensor] | None


class Pointer(NamedTuple):
    """So many bytes into one of a launch's tensors."""

    tensor: str
    offset: int


def flatten(arguments: Iterable[Argument]) -> list[Tensor]:
    tensors: list[Tensor] = []
    for argument in arguments:
        if argument is not None:
            tensors += argument if isinstance(argument, list) else [argument]
    return tensors


@dataclass(frozen=True)
class Kernel:
    """A kernel's source and how to build it."""

    path: Path  # .cpp, .asc or .py
    entry: str | None = None  # needed where the file has several, or for a template: "add<float>"
    template_args: tuple[str, ...] = ()  # C++ text, one per parameter of a template entry
    include_dirs: tuple[Path, ...] = ()
    defines: Mapping[str, str] = field(default_factory=dict)
    # Generated C++ placed between kernel_operator.h and the kernel, such as its tiling struct.
    # `#define UTUTIL_TILING_STRUCT Name` in it tells GET_TILING_DATA which struct to fill.
    prelude: str = ""
    order: tuple[str, ...] = ()  # the tensors' names as the entry takes them, where inputs do not come first
    libraries: tuple[Path, ...] = ()  # folders of others' code; a finding stands at the line that calls it

    @property
    def entry_name(self) -> str | None:
        return self.entry and self.entry.partition("<")[0].strip()

    @property
    def entry_arguments(self) -> str:
        """The template arguments as C++ text, from `entry` or else from `template_args`."""
        spelled = (self.entry or "").partition("<")[2].strip().removesuffix(">")
        return spelled or ", ".join(self.template_args)


@dataclass(frozen=True)
class Launch:
    """One call of a kernel.

    The entry's pointer parameters take the inputs, the outputs, the workspace and the tiling, in that
    order. Its other parameters take `kernel_args`, in order or by name; a struct is a mapping of fields.
    """

    kernel: Kernel
    chip: Chip
    block_dim: int
    inputs: Sequence[Argument]
    outputs: Sequence[Argument]
    attrs: Mapping[str, Any] | Sequence[Any] = ()  # operator attributes, read by a host tiling function
    kernel_args: Mapping[str, Any] | Sequence[Any] = ()
    # A program's own arguments, one for each parameter. They take the place of the order above.
    arguments: Sequence[bytes | Pointer] | None = None
    workspace: int | None = None  # bytes for the kernel, not counting the system's share
    tiling: bytes | Mapping[str, Any] | None = None  # the struct's bytes, or its fields by name
    tiling_key: int = 0
    threads: tuple[int, int, int] | None = None  # of each block, if the entry itself is a SIMT kernel
    grid: tuple[int, int, int] | None = None  # how its `block_dim` blocks are arranged, if not in a row
    dynamic_ub: int | None = None  # bytes behind `extern __ubuf__` arrays; by default, all that is free
    starts_together: bool = True  # False where a tiling function has not asked for all cores at once
    auto_sync: bool = True  # the compiler orders vector after vector, and scalar against the rest
    saturate_half: bool = False  # half arithmetic overflows to the largest value instead of to Inf
    waivers: Sequence[Waiver] = ()  # the kernel goes on after a fault that one covers, where it can
    checks: bool = True  # off only to measure what the checks cost
    only_blocks: tuple[int, ...] | None = None  # the emulator runs no others
    skip_repeats: bool = True  # off only to show that skipping a loop's repeated turns changes nothing
    debugger: Literal["pdb", "gdb"] | None = None

    def tensor_arguments(self) -> list[Argument]:
        """The inputs and outputs in the order of the entry's pointers."""
        outputs = [each for each in self.outputs if not isinstance(each, Tensor) or each.is_argument]
        arguments, order = [*self.inputs, *outputs], self.kernel.order
        if not order:
            return arguments
        by_name = {tensor.name: tensor for tensor in flatten(arguments)}
        if sorted(order) != sorted(by_name):
            raise InputError(
                f"`order` is {', '.join(order)}, but must name each of {', '.join(by_name)} once"
            )
        return [by_name[name] for name in order]


def three_axes(extents: Sequence[int]) -> tuple[int, int, int]:
    x, y, z = (*extents, 1, 1)[:3]
    return x, y, z


@dataclass
class LaunchResult:
    outputs: dict[str, np.ndarray]  # by tensor name; empty if the kernel was stopped
    block_dim: int
    addresses: dict[str, int] = field(default_factory=dict)  # GM address by tensor name
    findings: list[Finding] = field(default_factory=list)
    printed: list[Printed] = field(default_factory=list)
    sources: list[SourceLine] = field(default_factory=list)
    memory_use: MemoryUse = field(default_factory=MemoryUse)
    replay: dict[str, Any] | None = None  # for the manifest
    completed: bool = True  # False if a finding stopped the kernel
    traced_until: int | None = None  # the tick at which the instruction logs reached their largest size


class UnsupportedKernel(InputError):
    """The kernel names parts of Ascend C that the emulator lacks."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__("; ".join(finding.message for finding in findings))
        self.findings = findings

"""An operator project as its OpDef declares it, and the ways it can turn a call down."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from ututil_simulators.host.layout import Layout

MISSING_TENSOR = 161001  # aclnn's ACLNN_ERR_PARAM_NULLPTR
INVALID_PARAMETER = 161002  # aclnn's ACLNN_ERR_PARAM_INVALID

RefusedBy = Literal["tiling", "inference", "OpDef", "aclnn"]
REFUSERS = {
    "tiling": "the tiling function",
    "inference": "InferShape or InferDataType",
    "OpDef": "the OpDef",
    "aclnn": "the aclnn function",
}


class Refusal(Exception):
    """The operator rejected a call. That is its right, so a case may expect it."""

    def __init__(self, message: str, by: RefusedBy, code: int | None = None) -> None:
        super().__init__(message, by, code)
        self.message = message  # what the tiling function logged, or the rule of the OpDef that was broken
        self.by = by
        self.code = code

    def __str__(self) -> str:
        who = REFUSERS[self.by]
        code = "" if self.code is None else f" with code {self.code}"
        return f"{who} refused the call{code}: {self.message}"


class Parameter(msgspec.Struct, frozen=True):
    """An input or output. Item i of every parameter's dtypes and formats makes allowed combination i."""

    name: str
    kind: Literal["required", "optional", "dynamic"]  # dynamic: a list of tensors
    dtypes: tuple[str, ...]  # as in dumps.dtypes where NumPy has the type; empty if none are declared
    formats: tuple[str, ...]  # "ND", "NCHW", "FRACTAL_NZ"
    value_depend: bool = False  # the tiling function may read its values
    initial: tuple[float, ...] = ()  # an output's InitValue: one, or one for each combination
    computed_shape: bool = False  # an output whose shape the kernel reports, through one more argument
    # How a generated aclnn function takes it.
    given_as: Literal["tensor", "array", "scalar", "scalar_list"] = "tensor"
    takes_strides: bool = False  # AutoContiguous or IgnoreContiguous
    to_dtype: str = ""  # what a scalar is converted to
    to_input: str = ""  # or the input whose dtype it takes
    version: int = 0  # of the first function that has it


class Attribute(msgspec.Struct, frozen=True):
    name: str
    # msopst's names: int, float, bool, string, list_int, list_float, list_bool, list_list_int
    type: str
    required: bool
    default: Any = None
    version: int = 0


class Operator(msgspec.Struct, frozen=True):
    name: str  # the operator type, such as AddCustom
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    attrs: tuple[Attribute, ...]
    socs: tuple[str, ...]  # as given to AddConfig, such as "ascend910b"
    kernel: Path  # the entry file for the chip that was asked for
    library: Path  # the compiled host code, as a program
    sources: tuple[Path, ...] = ()  # every file that the host code was built from
    libraries: tuple[Path, ...] = ()  # the checkouts that it builds on
    # Those of BEGIN_TILING_DATA_DEF, by the operator type or "<type>_<tiling key>".
    tiling_structs: Mapping[str, Layout] = msgspec.field(default_factory=dict)
    kernel_include_dirs: tuple[Path, ...] = ()
    kernel_defines: Mapping[str, str] = msgspec.field(default_factory=dict)
    auto_sync: bool = True  # False where the project's build turns the compiler's auto-sync off
    has_tiling: bool = True  # for the chip that was asked for
    infers: bool = False  # it has an InferShape or an InferDataType
    inference_error: str | None = None  # why the sources that have those do not build
    strict_formats: bool = False  # NCHW and its like do not count as ND
    launch_when_empty: bool = False  # the kernel runs even if every output is empty

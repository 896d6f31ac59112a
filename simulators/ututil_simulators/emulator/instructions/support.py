"""Which calls each chip has, and for which element types, as the vendor's reference lists them.

A row gives calls, then their types on the 910A, 310P, 310B, 910B and 950. An empty cell means that the chip
lacks the call. `a>b` is a source and a destination type.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.element_types import ELEMENT_TYPES

FAMILIES = ("910A", "310P", "310B", "910B", "950")
SHORT_NAMES = {name: each.short for name, each in ELEMENT_TYPES.items()}
_LONG_NAMES = {short: name for name, short in SHORT_NAMES.items()}

_F = "f16 f32"
_SIGNED = "i16 i32 f16 f32"
_LONG = "i64 u64"
_INTEGERS = f"i8 u8 i16 u16 i32 u32 {_LONG}"
_NUMBERS = f"{_INTEGERS} f16 bf16 f32"
# Calls that only move elements are judged by width: kernels do use them for every type of a listed width.
_B8, _B16, _B32 = "bool i8 u8", "i16 u16 f16 bf16", "i32 u32 f32"
_WORDS = f"{_B16} {_B32}"
_NARROW = f"{_B8} {_WORDS}"
_ANY = f"{_NARROW} {_LONG} f64 c64"
_WIDENING = "f16>f16 f32>f32 f16>f32"
_TO_BYTES = "f16>i8 f16>u8"
_TO_INT8 = "f16>i8 f32>i8"
_RELU_CASTS = "f16>i8 i16>i8 f32>f16"
_REDUCTIONS = " ".join(f"{scope}Reduce{kind}" for scope in ("Whole", "") for kind in ("Max", "Min", "Sum"))
_FUNCTIONS = (
    "Log Log2 Log10 Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Lgamma Ceil Round "
    "Trunc Frac Fmod Silu Swish Gelu FasterGelu FasterGeluV2 SwiGLU GeGLU Sum Mean LogSoftMax "
    "ClampMax ClampMin"
)

_INSTRUCTIONS = (
    ("Exp Ln Sqrt Rsqrt", _F, _F, _F, _F, _F),
    ("Reciprocal", _F, _F, _F, _F, f"{_F} {_LONG}"),
    ("Abs", _F, _F, f"i16 {_F}", _F, f"i8 {_SIGNED} i64"),
    ("Relu", "f16", f"i32 {_F}", f"i32 {_F}", f"i32 {_F}", f"i32 i64 {_F}"),
    ("Add Sub", f"i32 {_F}", _SIGNED, _SIGNED, _SIGNED, f"{_NUMBERS} c64"),
    ("Max Min", f"i32 {_F}", _SIGNED, _SIGNED, _SIGNED, _NUMBERS),
    ("Mul", f"i32 {_F}", _SIGNED, _SIGNED, _SIGNED, f"{_WORDS} {_LONG} c64"),
    ("Div", _F, _F, _F, _F, f"i16 u16 f16 {_B32} {_LONG} c64"),
    ("Adds", _F, _SIGNED, _SIGNED, _SIGNED, f"i8 u8 {_SIGNED} bf16 {_LONG} c64"),
    ("Muls", _F, _SIGNED, _SIGNED, _SIGNED, f"{_SIGNED} bf16 {_LONG} c64"),
    ("Maxs Mins", "", _SIGNED, _SIGNED, _SIGNED, f"i8 u8 {_SIGNED} bf16 {_LONG}"),
    ("Subs", "", "", "", "", f"{_SIGNED} bf16 {_LONG} c64"),
    ("Divs", "", "", "", "", f"{_F} {_LONG} c64"),
    ("Neg", "", "", "", "", f"i8 {_SIGNED} i64"),
    ("AbsSub Prelu", "", "", "", "", _F),
    ("Ands Ors", "", "", "", "", f"i16 u16 {_LONG}"),
    ("LeakyRelu", "", _F, _F, _F, _F),
    ("AddRelu SubRelu", "", f"i16 {_F}", _F, f"i16 {_F}", f"i16 {_F} {_LONG}"),
    ("FusedMulAdd MulAddRelu FusedMulAddRelu", "", _F, _F, _F, f"{_F} bf16 {_LONG}"),
    ("Axpy", _WIDENING, _WIDENING, _WIDENING, _WIDENING, f"{_WIDENING} bf16>bf16 i64>i64 u64>u64"),
    (
        "MulAddDst",
        "",
        _WIDENING,
        "f16>f16 f32>f32 i16>i16 u16>u16 i32>i32 u32>u32",
        _WIDENING,
        f"{_WIDENING} i64>i64 u64>u64",
    ),
    (
        "AddReluCast SubReluCast",
        "",
        _RELU_CASTS,
        "f16>i8 f32>f16",
        _RELU_CASTS,
        f"{_RELU_CASTS} i64>f32 i64>i32",
    ),
    ("MulCast", "", _TO_BYTES, _TO_BYTES, _TO_BYTES, f"{_TO_BYTES} i64>f32 i64>i32"),
    ("AddDeqRelu", "", "i32>f16", "", "i32>f16", "i32>f16"),
    ("CastDequant CastDeq", "", "", "", "i32>f16", "i32>f16"),
    ("And Or", "i16 u16", "i16 u16", "i16 u16", "i16 u16 i32 u32", _INTEGERS),
    ("Not", "i16 u16", "i16 u16", "i16 u16", "i16 u16", f"{_INTEGERS} {_F}"),
    ("ShiftLeft ShiftRight", "", "", "i16 u16 i32 u32", "i16 u16 i32 u32", _INTEGERS),
    ("Compare", _F, _F, _F, f"i32 {_F}", f"{_NUMBERS} f64"),
    ("Compares CompareScalar", "", _F, f"i16 u16 f16 {_B32}", f"i32 {_F}", f"{_NUMBERS} f64"),
    (f"{_REDUCTIONS} ReduceRepeat RepeatReduceSum", "f16", _F, _F, _F, _NUMBERS),
    ("ReduceDataBlock BlockReduceSum BlockReduceMax BlockReduceMin", "f16", _F, _F, _F, _F),
    ("ReducePairElem PairReduceSum", "f16", _F, _F, _F, _F),
    ("CreateVecIndex", "", _SIGNED, _SIGNED, _SIGNED, f"i8 {_SIGNED} i64"),
    ("Sort32", "", "", _F, _F, _F),
    ("MrgSort", "", _F, _F, _F, _F),
    ("MrgSort4 RpSort16 ProposalConcat ProposalExtract", "f16", _F, "", "", ""),
    ("IsNan IsInf IsFinite", "", "", "", "", f"bool {_F} bf16"),
    ("Rint Fma SinCos ExpSub", "", "", "", "", _F),
    ("Truncate", "", "", "", "", f"{_F} bf16"),
    ("Mull", "", "", "", "", "i32 u32"),
    ("LogicalAnd LogicalOr LogicalXor LogicalNot", "", "", "", "", "bool"),
    ("BitwiseAnd BitwiseOr BitwiseXor BitwiseNot", "", "", "", "", _INTEGERS),
    ("Clamp Interleave DeInterleave", "", "", "", "", _NUMBERS),
    ("Where", "", "", "", "", _ANY),
    ("Duplicate Select", _WORDS, _WORDS, _WORDS, _WORDS, _ANY),
    ("Copy", "", "", _WORDS, _WORDS, _ANY),
    ("Brcb", "", _WORDS, "", _WORDS, _ANY),
    ("Gather", "", _WORDS, _NARROW, _WORDS, _ANY),
    ("Gatherb", "", "", _ANY, _WORDS, _ANY),
    ("GatherMask", "", _WORDS, _WORDS, _WORDS, _NARROW),
    ("Scatter", "", _WORDS, _NARROW, "", _ANY),
    ("Transpose", _B16, _NARROW, _B16, _NARROW, _NARROW),
)
_LIBRARY = (
    (_FUNCTIONS, "", _F, "", _F, _F),
    ("Floor SoftMax SimpleSoftMax SoftmaxFlashV2 SoftmaxGrad SoftmaxGradFront", "", _F, _F, _F, _F),
    ("Sigmoid", _F, _F, "", _F, _F),
    ("Sign", "", _F, "", _F, f"{_F} i64"),
    ("Power", "", f"i32 {_F}", "", f"i32 {_F}", f"i8 u8 {_WORDS}"),
    ("ReGlu", "", _F, "", f"{_F} bf16", f"{_F} bf16"),
    ("RmsNorm CumSum TopK AdjustSoftMaxRes", "", _F, "", _F, _F),
    ("LayerNorm Normalize", "", _F, "", _F, f"{_F} bf16"),
    ("AscendQuant", _TO_INT8, _TO_INT8, "", _TO_INT8, _TO_INT8),
    ("AscendDequant", "", _F, "", f"{_F} bf16", f"{_F} bf16"),
    ("AscendAntiQuant", "", "f16", "", "f16 bf16", "f16 bf16"),
    ("DropOut", "", _F, "", _F, f"{_F} bf16"),
    ("PhiloxRandom", "", "", "", "", _B32),
    ("Hypot", "", "", "", "", f"{_F} bf16"),
    ("Xor", "", "i16 u16", "i16 u16", "i16 u16", "i16 u16"),
    ("Arange ArithProgression", "", _SIGNED, "", _SIGNED, f"{_SIGNED} i64"),
    ("Broadcast BroadCast", "", _NARROW, "", _NARROW, _ANY),
    ("Sort", "", _F, "", _F, _NUMBERS),
    ("Extract", "", _F, "", _F, _F),
    ("ReduceMean ReduceProd", "", "", "", "f32", "f32"),
    ("ReduceAny ReduceAll", "", "", "", "u8 f32", "u8 f32"),
)


class Support(NamedTuple):
    types: dict[str, tuple[str, ...]]  # by chip family
    library: bool  # built from instructions, rather than being one


CALLS = {
    name: Support(
        {family: tuple(cell.split()) for family, cell in zip(FAMILIES, cells, strict=True)}, library
    )
    for library, table in ((False, _INSTRUCTIONS), (True, _LIBRARY))
    for names, *cells in table
    for name in names.split()
}
# What an atomic copy to GM can compute in.
ATOMIC_TYPES = {
    "910A": ("f32",),
    "310P": ("i16", "f16", "f32"),
    "310B": ("i16", "i32", "f16", "f32"),
    "910B": ("i8", "i16", "i32", "f16", "bf16", "f32"),
    "950": ("i8", "i16", "i32", "f16", "bf16", "f32"),
}

_FIVE = "RINT FLOOR CEIL ROUND TRUNC"
_FIRST_CASTS = {
    "i8>f16 u8>f16 i16>f16 f16>f32 i32>f32": "NONE",
    "f16>i8 f16>u8": "NONE FLOOR CEIL ROUND TRUNC",
    # The reference prints the second of these as float to int64, on chips that have no int64.
    "f16>i32 f32>i32": _FIVE,
    "f32>f16": "NONE ODD",
}
_SECOND_CASTS = {
    "i8>f16 u8>f16 i16>f32 f16>f32 bf16>f32 i32>i16 i32>i64 i64>i32": "NONE",
    "i16>f16 f16>i8 f16>u8 i32>f32 i32>f16": f"NONE {_FIVE}",
    "f16>i16 f16>i32 bf16>i32 f32>i16 f32>i32 f32>i64 f32>bf16 f32>f32 i64>f32": _FIVE,
    "f32>f16": f"NONE {_FIVE} ODD",
}
_INT4_CASTS = {"i4>f16": "NONE", "f16>i4": f"NONE {_FIVE}"}
_CAST_ROWS = {
    "910A": _FIRST_CASTS,
    "310P": _FIRST_CASTS | {"f16>i4 i32>i16": "NONE", "f16>i16": "RINT", "i32>f16": f"NONE {_FIVE}"},
    "310B": _SECOND_CASTS,
    "910B": _SECOND_CASTS | _INT4_CASTS,
    "950": _SECOND_CASTS
    | _INT4_CASTS
    | {
        "i4>i16 i4>bf16 i8>i16 i8>i32 u8>u16 u8>u32 i16>i4 i16>u8 i16>i32 i16>u32 u16>u8 u16>u32": "NONE",
        "i32>u8 i32>u16 u32>u8 u32>i16 u32>u16": "NONE",
        "f16>bf16 bf16>f16 i64>f64 f64>bf16 f64>f32": _FIVE,
        "f64>i32 f64>i64": "TRUNC",
    },
}
# By chip family and pair of types, Cast's rounding modes.
CASTS = {
    family: {pair: tuple(modes.split()) for pairs, modes in rows.items() for pair in pairs.split()}
    for family, rows in _CAST_ROWS.items()
}

# The register API, which only the 950 has.
_WIDE = f"i16 u16 i32 u32 {_LONG}"
_REGISTER_ROWS = {
    "Exp Ln Log Log2 Log10 Sqrt Prelu LeakyRelu PairReduceElem": _F,
    "Add Adds Sub": f"{_INTEGERS} {_F} bf16 c64",
    "Max Maxs Min Mins": f"{_INTEGERS} {_F} bf16",
    "Mul": f"{_WIDE} {_F} bf16 c64",
    "Muls Div": f"{_WIDE} {_F} c64",
    "MulAddDst": f"{_WIDE} {_F} bf16",
    "MulDstAdd Truncate": f"{_F} bf16",
    "Abs Neg Arange": f"i8 i16 i32 i64 {_F}",
    "Relu": f"i32 i64 {_F}",
    "AbsSub": f"i64 {_F}",
    "Axpy": f"i64 u64 {_F}",
    "AddC SubC Mull": "i32 u32",
    "ShiftLeft ShiftLefts ShiftRight ShiftRights": _INTEGERS,
    "Reduce": f"{_WIDE} {_F}",
    "ReduceDataBlock": f"i16 u16 i32 u32 {_F}",
}
REGISTER_CALLS = {
    f"Reg::{name}": tuple(types.split()) for names, types in _REGISTER_ROWS.items() for name in names.split()
}
_REGISTER_CAST_ROWS = {
    "i8": "i16 i32 f16",
    "u8": "u16 u32 f16",
    "i16": "u8 i32 u32 f16 f32",
    "u16": "u8 u32",
    "i32": "u8 i16 u16 i64 f32",
    "u32": "u8 i16 u16",
    "i64": "i32 f32",
    "f16": "i8 u8 i16 i32 bf16 f32",
    "bf16": "i32 f16 f32",
    "f32": "i16 i32 i64 f16 bf16",
}
# By source type, the types that Reg::Cast gives.
REGISTER_CASTS = {source: tuple(targets.split()) for source, targets in _REGISTER_CAST_ROWS.items()}


def short_name(dtype: np.dtype) -> str:
    """As the tables spell it."""
    return SHORT_NAMES.get(dtype.name, dtype.name)


def spelt_out(types: Iterable[str]) -> str:
    """Entries of the tables, for a message: "f16>i8" is "float16 to int8"."""
    return ", ".join(" to ".join(_LONG_NAMES.get(each, each) for each in entry.split(">")) for entry in types)

"""One record for each tensor element type. NumPy is not needed to read them; `dtypes.py` joins the two."""

import sys
from typing import Literal, NamedTuple

Category = Literal["bool", "signed", "unsigned", "float", "complex"]


class Limits(NamedTuple):
    """Of a complex type, these are its parts' limits."""

    min: float  # the lowest finite value
    max: float
    fraction_bits: int  # 0 for an integer
    min_exponent: int  # that of the smallest normal number; 0 for an integer

    @property
    def eps(self) -> float:
        """The step from 1 to the next number."""
        return 2.0**-self.fraction_bits

    @property
    def smallest_normal(self) -> float:
        return 2.0**self.min_exponent

    @property
    def smallest_subnormal(self) -> float:
        return 2.0 ** (self.min_exponent - self.fraction_bits)


class Tolerances(NamedTuple):
    """What the comparison rules allow by default."""

    official: float  # the tolerance of the vendor's precision standards
    floor: float  # and their floor
    ut: tuple[float, float, float]  # op_ut_run's rtol, atol and max_atol
    vendor_rules_fit: bool  # if not, `mixed` stands in for the defaults of op_ut_run and msopst


class ElementType(NamedTuple):
    """No field has a default, so a new type must answer every question."""

    name: str  # as NumPy or ml_dtypes, case files and manifests spell it
    aliases: tuple[str, ...]  # what else a case may call it
    short: str  # in the tables of what each chip supports
    cpp: str  # as a kernel spells it
    cann: str  # its enumerator in ge::DataType
    cann_number: int
    category: Category
    bits: int
    limits: Limits
    tolerances: Tolerances | None  # None if cases cannot hold it

    @property
    def is_small_float(self) -> bool:
        return self.category == "float" and self.bits <= 8


def _signed(bits: int) -> Limits:
    return Limits(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, 0, 0)


def _unsigned(bits: int) -> Limits:
    return Limits(0, 2**bits - 1, 0, 0)


def _real(largest: float, fraction_bits: int, min_exponent: int) -> Limits:
    return Limits(-largest, largest, fraction_bits, min_exponent)


_HALF = _real(65504.0, 10, -14)
_BFLOAT = _real(2.0**128 - 2.0**120, 7, -126)
_SINGLE = _real(2.0**128 - 2.0**104, 23, -126)
_DOUBLE = _real(sys.float_info.max, 52, -1022)

# The official standards stop at float32, which wider types and integers follow.
_USUAL = Tolerances(2.0**-13, 0.01, (0.001, 0.001, 0.1), True)
_OF_BYTES = Tolerances(2.0**-13, 0.01, (0.001, 1.0, 1.0), True)
_OF_SINGLE = Tolerances(2.0**-13, 0.01, (1e-4, 1e-4, 0.01), True)
_OF_HALF = Tolerances(2.0**-10, 0.1, (0.001, 0.001, 0.1), True)
# Both vendors' defaults are too tight for its 8 bits, and op_ut_run cannot load it at all.
_OF_BFLOAT = Tolerances(2.0**-7, 0.1, (0.001, 0.001, 0.1), False)


def _coarse(fraction_bits: int) -> Tolerances:
    """Of a float of 8 bits or fewer. One step is so large that its default rule counts steps instead."""
    return Tolerances(2.0**-fraction_bits, 0.1, (0.001, 0.001, 0.1), False)


# fmt: off
ELEMENT_TYPES = {each.name: each for each in (
    ElementType("bool", (), "bool", "bool", "DT_BOOL", 12, "bool", 8, _unsigned(1), _USUAL),
    ElementType("int4", (), "i4", "int4b_t", "DT_INT4", 29, "signed", 4, _signed(4), _OF_BYTES),
    ElementType("int8", (), "i8", "int8_t", "DT_INT8", 2, "signed", 8, _signed(8), _OF_BYTES),
    ElementType("uint8", (), "u8", "uint8_t", "DT_UINT8", 4, "unsigned", 8, _unsigned(8), _OF_BYTES),
    ElementType("int16", (), "i16", "int16_t", "DT_INT16", 6, "signed", 16, _signed(16), _USUAL),
    ElementType("uint16", (), "u16", "uint16_t", "DT_UINT16", 7, "unsigned", 16, _unsigned(16), _USUAL),
    ElementType("int32", (), "i32", "int32_t", "DT_INT32", 3, "signed", 32, _signed(32), _USUAL),
    ElementType("uint32", (), "u32", "uint32_t", "DT_UINT32", 8, "unsigned", 32, _unsigned(32), _USUAL),
    ElementType("int64", (), "i64", "int64_t", "DT_INT64", 9, "signed", 64, _signed(64), _USUAL),
    ElementType("uint64", (), "u64", "uint64_t", "DT_UINT64", 10, "unsigned", 64, _unsigned(64), _USUAL),
    ElementType("float16", ("half", "fp16"), "f16", "half", "DT_FLOAT16", 1, "float", 16, _HALF, _OF_HALF),
    # NumPy reads "float" as float64; everywhere in CANN it is float32.
    ElementType("float32", ("float", "fp32"), "f32", "float", "DT_FLOAT", 0, "float", 32, _SINGLE,
                _OF_SINGLE),
    ElementType("float64", ("double",), "f64", "double", "DT_DOUBLE", 11, "float", 64, _DOUBLE, _USUAL),
    ElementType("complex32", (), "c32", "complex32", "DT_COMPLEX32", 33, "complex", 32, _HALF, None),
    ElementType("complex64", (), "c64", "complex64", "DT_COMPLEX64", 16, "complex", 64, _SINGLE, _USUAL),
    ElementType("complex128", (), "c128", "complex128_t", "DT_COMPLEX128", 17, "complex", 128, _DOUBLE,
                _USUAL),
    ElementType("bfloat16", ("bf16",), "bf16", "bfloat16_t", "DT_BF16", 27, "float", 16, _BFLOAT, _OF_BFLOAT),
    ElementType("float8_e5m2", ("fp8_e5m2",), "e5m2", "fp8_e5m2_t", "DT_FLOAT8_E5M2", 35, "float", 8,
                _real(57344.0, 2, -14), _coarse(2)),
    ElementType("float8_e4m3fn", ("float8_e4m3", "fp8_e4m3fn", "fp8_e4m3"), "e4m3", "fp8_e4m3fn_t",
                "DT_FLOAT8_E4M3FN", 36, "float", 8, _real(448.0, 3, -6), _coarse(3)),
    # Powers of two, with no sign and no zero.
    ElementType("float8_e8m0fnu", ("float8_e8m0", "fp8_e8m0"), "e8m0", "fp8_e8m0_t", "DT_FLOAT8_E8M0", 37,
                "float", 8, Limits(2.0**-127, 2.0**127, 0, -127), _coarse(3)),
    # It has 3 fraction bits near 1, and fewer further out.
    ElementType("hifloat8", ("hif8",), "hif8", "hifloat8_t", "DT_HIFLOAT8", 34, "float", 8,
                _real(32768.0, 3, -15), _coarse(3)),
    ElementType("float4_e2m1fn", ("float4_e2m1", "fp4_e2m1"), "e2m1", "fp4x2_e2m1_t", "DT_FLOAT4_E2M1", 40,
                "float", 4, _real(6.0, 1, 0), _coarse(3)),
    ElementType("float4_e1m2", ("fp4_e1m2",), "e1m2", "fp4x2_e1m2_t", "DT_FLOAT4_E1M2", 41, "float", 4,
                _real(1.75, 2, 0), _coarse(3)),
)}
# fmt: on

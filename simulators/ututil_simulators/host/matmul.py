"""A TCubeTiling for a case, where the kernel has no host tiling function that we can call."""

import ctypes
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ututil_dumps.base.element_types import ELEMENT_TYPES
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import CHIPS, DEFAULT_CHIP, find_chip
from ututil_simulators.toolchain.build import compile_object, link
from ututil_simulators.toolchain.compiler import include_line

_INCLUDE = Path(__file__).with_name("include")
_EXPORTS = """
#define NAME(name) #name " "
extern "C" const char* fields() { return UTUTIL_CUBE_TILING_FIELDS(NAME); }
extern "C" const char* plan(ututil::matmul::Request* request, TCubeTiling* tiling) {
    return ututil::matmul::plan(*request, *tiling);
}
"""
Sizes = tuple[int, int, int]


def matmul_tiling(
    m: int,
    n: int,
    k: int,
    dtype: Any = "float16",
    *,
    cores: int = 1,
    base: Sizes = (-1, -1, -1),
    single: Sizes = (-1, -1, -1),
    bias: bool = False,
    result_in_ub: bool = False,
    n_first: bool = False,
    soc: str = DEFAULT_CHIP,
) -> dict[str, int]:
    """The fields of the TCubeTiling that MultiCoreMatmulTiling gives under the emulator, in their order.

    `dtype` is that of A and B. `cores` is SetDim, `base` SetFixSplit, `single` SetSingleShape (both with -1
    for "choose"), `bias` EnableBias and `n_first` SetTraverse(FIRSTN).
    """
    chip, name = find_chip(soc), getattr(dtype, "__name__", str(dtype))
    bits = {
        spelled: ELEMENT_TYPES[left].bits
        for left in sorted({types.split()[0] for each in CHIPS.values() for types in each.cube_types})
        for spelled in (left, *ELEMENT_TYPES[left].aliases)
    }
    if name not in bits:
        raise InputError(f"matmul_tiling: the cube does not multiply {name}; it takes {', '.join(bits)}")
    if len(base) != 3 or len(single) != 3:
        raise InputError("matmul_tiling: `base` and `single` have a size for each of M, N and K, or -1")
    # As Request in matmul_plan.h.
    words = [
        word for side in zip((m, n, k), (m, n, k), single, base, strict=True) for word in (*side, -1, -1, -1)
    ]
    words += [k, cores, bits[name], result_in_ub, bias, n_first]
    words += [chip.l1, chip.l0a, chip.l0b, chip.l0c, chip.ub, chip.bias_table]
    words += [False, False]
    if any(word != int(word) or abs(word) >= 2**31 for word in words):
        raise InputError("matmul_tiling: sizes must be whole numbers below 2**31")

    source = include_line(_INCLUDE / "ututil" / "matmul_plan.h") + _EXPORTS
    built = link([compile_object(source, [f"-I{_INCLUDE / 'shared'}"])], ["-shared", "-nostdlib"])
    library = ctypes.CDLL(str(built.path))
    library.fields.restype = library.plan.restype = ctypes.c_char_p
    names = library.fields().decode().split()
    tiling = (ctypes.c_int32 * len(names))()
    if obstacle := library.plan((ctypes.c_int32 * len(words))(*map(int, words)), tiling):
        raise InputError(f"matmul_tiling: no tiling for {m} x {n} x {k}: {obstacle.decode()}")
    return dict(zip(names, tiling, strict=True))


def with_matmul_tilings(value: Any, soc: str) -> Any:
    """A case's `tiling` or `kernel_args`, each `{matmul_tiling = {...}}` replaced by its fields."""
    if isinstance(value, list):
        return [with_matmul_tilings(item, soc) for item in value]
    if not isinstance(value, Mapping):
        return value
    if list(value) != ["matmul_tiling"]:
        return {name: with_matmul_tilings(item, soc) for name, item in value.items()}
    try:
        return matmul_tiling(**{"soc": soc, **value["matmul_tiling"]})
    except (TypeError, ValueError) as error:
        raise InputError(f"matmul_tiling takes m, n, k and the options in docs/cube.md: {error}") from None

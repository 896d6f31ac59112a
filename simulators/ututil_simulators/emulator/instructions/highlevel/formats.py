"""The library's changes of layout: TransData, and Transpose with a tiling.

Each layout is an array that holds, for every element of the plain shape, its index in the tensor.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ututil_simulators.emulator.instructions.declarations import (
    ALWAYS_SCRATCH,
    B16,
    LIBRARY,
    LIBRARY_CHIPS,
    NARROW,
    WORDS,
)
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Effect, Fault, unchanged
from ututil_simulators.emulator.machine.memory import BLOCK, align_up
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.rules import Scratch
from ututil_simulators.emulator.machine.tensors import Tensor

_SIDE = 16
_LAYOUT = replace(LIBRARY, overlap="anywhere", scratch=ALWAYS_SCRATCH)


def _whole(length: int) -> int:
    return align_up(length, _SIDE)


def _packed(*shape: int) -> np.ndarray:
    return np.arange(np.prod(shape)).reshape(shape)


def _fractals(*shape: int) -> np.ndarray:
    """Matrices in the NZ format, with their columns padded."""
    *outer, rows, columns = shape
    places = _packed(*outer, _whole(columns) // _SIDE, rows, _SIDE).swapaxes(-3, -2)
    return places.reshape(*outer, rows, -1)[..., :columns]


def _move(core: Core, dst: Tensor, to: np.ndarray, src: Tensor, of: np.ndarray, *before: Effect) -> None:
    target, source = (
        tensor.picked(places.ravel() * src.dtype.itemsize) for tensor, places in ((dst, to), (src, of))
    )
    if target.overlaps(source):
        message = f"{core.call} cannot work in place, so the chip's result may differ from this one"
        core.report("invalid-argument", message, "warning", fix="Give the result a buffer of its own.")
        before = ()
    core.execute("V", *before, Effect(target, (source,), unchanged, "bits"))


def _volume(form: str, n: int, c: int, d: int, plane: int) -> tuple[np.ndarray, int]:
    """The places of [N, C, D, H x W], and the tensor's size."""
    slabs = _whole(c) // _SIDE
    if form == "NCDHW":
        places = _packed(n, c, d, _whole(plane))
    elif form == "NDC1HWC0":
        places = _packed(n, d, slabs, plane, _SIDE).transpose(0, 2, 4, 1, 3).reshape(n, -1, d, plane)
    else:
        places = _packed(d, slabs, plane, _whole(n), _SIDE).transpose(3, 1, 4, 0, 2)
        places = places.reshape(_whole(n), -1, d, plane)
    return places[:n, :c, :, :plane], places.size


@instruction("TransData", like=_LAYOUT, types={"910B 950": B16})
def trans_data(
    core: Core,
    dst: Tensor,
    src: Tensor,
    dst_format: str,
    src_format: str,
    shape: Sequence[int],
    scratch: Tensor | None = None,
) -> None:
    """`shape` is the NCDHW one. Padding of N and C becomes zero, and that of H x W arbitrary."""
    n, c, d, h, w = shape
    if min(shape) <= 0:
        raise Fault("invalid-argument", f"TransData is given the shape {list(shape)}")
    (to, size), (of, _) = (_volume(form, n, c, d, h * w) for form in (dst_format, src_format))
    padding = Effect(dst.span(size), (), None if dst_format == "NCDHW" else lambda: 0)
    _move(core, dst, to, src, of, *([padding] if size > to.size else []))


def _heads(kind: str, b: int, n: int, s: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of [B, N, S, D] in the result and in the source. S is a multiple of 16."""

    def split(places: np.ndarray) -> np.ndarray:
        return places[..., : n * d].reshape(b, s, n, d).swapaxes(1, 2)

    apart, joined = _fractals(b, n, s, d), split(_fractals(b, s, n * d))
    return {
        "NZ2ND_0213": (_packed(b, s, n, d).swapaxes(1, 2), apart),
        "NZ2NZ_0213": (_fractals(b, s, n, d).swapaxes(1, 2), apart),
        "NZ2NZ_012_WITH_N": (apart, joined),
        "NZ2ND_012_WITH_N": (_packed(b, n, s, _whole(d))[..., :d], joined),
        "NZ2ND_012_WITHOUT_N": (split(_packed(b, s, _whole(n * d))), apart),
        "NZ2NZ_012_WITHOUT_N": (joined, apart),
    }[kind]


_ORDERS = {"ND2ND_ONLY": (0, 2, 1), "ND2ND_021": (0, 2, 1), "ND2ND_102": (1, 0, 2), "ND2ND_210": (2, 1, 0)}


@instruction(
    "ConfusionTranspose",
    like=_LAYOUT,
    types={LIBRARY_CHIPS: WORDS, "950": NARROW},
    scratch=Scratch(
        lambda call, first: BLOCK * ("_012_" in call["kind"]), from_stack=True, always=lambda call: True
    ),
    leaves=(),
)
def confusion_transpose(
    core: Core, dst: Tensor, src: Tensor, kind: str, params: Sequence[int], scratch: Tensor | None = None
) -> None:
    """`params` are the tiling's first eight fields, whose meaning depends on `kind`."""
    kind = kind.removeprefix("TRANSPOSE_")
    if kind in _ORDERS:
        shape = (1, *params[1:3]) if kind == "ND2ND_ONLY" else tuple(params[:3])
    elif kind.endswith("0213"):
        shape = params[1], params[2], params[4], params[3]
    elif "_012_" in kind:
        shape = params[1], params[2], _SIDE * params[7 if kind == "NZ2NZ_012_WITH_N" else 6], params[3]
    else:
        raise Fault("unsupported", f"Transpose with a tiling is not emulated for TRANSPOSE_{kind}")
    if not all(shape) or (kind == "ND2ND_ONLY" and shape[1] % _SIDE):
        raise Fault(
            "invalid-argument",
            f"the tiling gives TRANSPOSE_{kind} the shape {list(shape)}",
            fix="Fill it in with GetTransposeTilingInfo. ND2ND_ONLY needs sides that are multiples of 16.",
        )
    if kind in _ORDERS:
        of = _packed(*shape).transpose(_ORDERS[kind])
        to = _packed(*of.shape)
    else:
        to, of = _heads(kind, *shape)
    _move(core, dst, to, src, of)

"""Which results of an effect depend on tainted elements of its sources."""

import functools

import numpy as np

from ututil_dumps.base.dtypes import is_integer
from ututil_simulators.emulator.checks.state.places import bounds_of, outside
from ututil_simulators.emulator.checks.state.taint import taint_of
from ututil_simulators.emulator.machine.events import Effect, Event
from ututil_simulators.emulator.machine.operands import UNSIGNED, Bits, Operand

# For each element of a source the number of its cause, or 0; None if all are clean.
SourceCauses = np.ndarray | None


def spread(
    event: Event, effect: Effect, read: list[SourceCauses]
) -> tuple[np.ndarray, np.ndarray | None] | None:
    """The results' causes, and their tainted bits unless those are whole elements. None if all are clean."""
    by_values = effect.flow == "select" or (
        event.core.prepared.rules.algebra and is_integer(effect.dst.dtype)
    )
    if (by_values or event.core.prepared.rules.algebra in ("and", "or")) and any(
        each is not None for each in read
    ):
        event.core.regular = False
    if effect.flow == "select":
        chosen = effect.sources[0].load().astype(bool)
        read = [
            read[0],
            *(_only(causes, side) for causes, side in zip(read[1:], (chosen, ~chosen), strict=False)),
        ]
    elif is_integer(effect.dst.dtype):
        read = _without_cancelled(event, effect, read)
    tainted = [_fit(causes, effect.dst.shape) for causes in read if causes is not None]
    return (functools.reduce(np.maximum, tainted), _tainted_bits(event, effect)) if tainted else None


def _only(causes: SourceCauses, lanes: np.ndarray) -> SourceCauses:
    return None if causes is None else causes * lanes


def _without_cancelled(event: Event, effect: Effect, read: list[SourceCauses]) -> list[SourceCauses]:
    """Kernels clear integers with x - x or x * 0. Unlike a float, which may be NaN, any integer will do."""
    sources, algebra = effect.sources, event.core.prepared.rules.algebra
    if algebra == "product" and np.isscalar(factor := event.core.operand("scalar")) and factor == 0:
        return []
    if len(sources) != 2 or sources[0].shape != sources[1].shape:
        return read
    alike = algebra == "difference" and sources[0].memory is sources[1].memory
    if alike and np.array_equal(sources[0].offsets(), sources[1].offsets()):
        return []
    if algebra == "product":
        nonzero = [
            (source.load() != 0) | (False if causes is None else causes != 0)
            for source, causes in zip(sources, read, strict=True)
        ]
        return [_only(read[0], nonzero[1]), _only(read[1], nonzero[0])]
    return read


def _fit(causes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Reduce a source's causes along the axes on which the destination has one element."""
    if causes.shape == shape:
        return causes
    if causes.ndim > len(shape):
        causes = causes.max(axis=tuple(range(causes.ndim - len(shape))))
    lengths = shape[len(shape) - causes.ndim :]
    axes = tuple(axis for axis, length in enumerate(lengths) if causes.shape[axis] not in (1, length))
    return causes.max(axis=axes, keepdims=True) if axes else causes


def _arbitrary_bits(source: Operand) -> np.ndarray:
    """Those that are tainted, and all of each element that lies out of bounds."""
    bits, (low, high) = taint_of(source.memory).load(source), bounds_of(source)
    if low <= source.low and source.high <= high:
        return bits
    return np.where(outside(source), ~bits.dtype.type(0), bits)


def _tainted_bits(event: Event, effect: Effect) -> np.ndarray | None:
    """For a copy, a shift or a bitwise operation on operands that are alike."""
    dst, sources = effect.dst, effect.sources
    if effect.flow not in ("bits", "shift") or isinstance(dst, Bits):
        return None
    for source in sources:
        alike = source.shape == dst.shape and source.dtype.itemsize == dst.dtype.itemsize
        if not alike or isinstance(source, Bits):
            return None
    tainted = list(map(_arbitrary_bits, sources))
    bits = functools.reduce(np.bitwise_or, tainted)
    if effect.flow == "shift" and effect.compute:
        return effect.compute(bits.view(dst.dtype)).view(bits.dtype)
    algebra = event.core.prepared.rules.algebra
    if algebra in ("and", "or"):  # a clean 0 decides an And, and a clean 1 an Or
        for source, unknown in zip(sources, tainted, strict=True):
            values = source.load(dtype=UNSIGNED[dst.dtype.itemsize])
            bits = bits & (unknown | (values if algebra == "and" else ~values))
    return bits

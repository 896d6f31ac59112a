"""Turns an instruction's effects into a function that carries them out again, with nothing to look up."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ututil_simulators.emulator.machine.events import Effect, WithScalar, unchanged
from ututil_simulators.emulator.machine.memory import POISON
from ututil_simulators.emulator.machine.operands import Operand, Strided

# Takes what varies: a scalar, or how many bytes later the operands in GM lie.
Work = Callable[[Any], None]
_SHORT = 4096  # bytes, which Python copies sooner than NumPy fills them


def work_of(effects: Sequence[Effect], *, takes_scalar: bool) -> Work:
    return _in_turn([_work(effect, takes_scalar) for effect in effects])


def work_with_shifts(effects: Sequence[Effect]) -> Work:
    """Takes a mapping from each operand in GM to its own shift."""

    def in_gm(effect: Effect) -> Work:
        dst, sources, compute = effect.dst, effect.sources, effect.compute or _poison_for(effect.dst)

        def work(shifts: Mapping[Operand, int]) -> None:
            target, *moved = [
                each.moved(shifts[each]) if each in shifts else each for each in (dst, *sources)
            ]
            target.store(compute(*[source.load() for source in moved]))

        return work

    return _in_turn([in_gm(each) if _touches_gm(each) else _work(each, False) for each in effects])


def _touches_gm(effect: Effect) -> bool:
    return any(operand.memory.space == "GM" for operand in (effect.dst, *effect.sources))


def _poison_for(dst: Operand) -> Callable[..., Any]:
    poison = np.full(dst.dtype.itemsize, POISON, np.uint8).view(dst.dtype)[0]
    return lambda *_: poison


def _in_turn(works: Sequence[Work]) -> Work:
    if len(works) == 1:
        return works[0]

    def each(varying: Any) -> None:
        for work in works:
            work(varying)

    return each


def _work(effect: Effect, takes_scalar: bool) -> Work:
    dst, sources = effect.dst, effect.sources
    compute: Callable[..., Any] | None = effect.compute
    operands = (dst, *sources)
    if compute is None:
        if dst.contiguous and dst.memory.space != "GM":
            return _poison(dst)
        sources, compute, takes_scalar = (), _poison_for(dst), False
    if _touches_gm(effect):
        return _move(dst, sources, compute)
    if takes_scalar:
        assert isinstance(compute, WithScalar), "a call with a varying scalar must use WithScalar"
        return _with_scalar(dst, sources, compute)
    if not all(isinstance(operand, Strided) for operand in operands):
        return lambda _: dst.store(compute(*[source.load() for source in sources]))
    target, views = dst.load(), [source.load() for source in sources]

    def assign(_: None) -> None:
        target[...] = compute(*views)

    def assign_from_one(_: None) -> None:
        target[...] = compute(first)

    def in_place(_: None) -> None:
        compute(*views, target)

    if _writes_in_place(compute, dst, sources):
        return in_place
    first = views[0] if views else None
    return assign_from_one if len(views) == 1 else assign


def _with_scalar(dst: Operand, sources: Sequence[Operand], compute: WithScalar) -> Work:
    if not all(isinstance(operand, Strided) for operand in (dst, *sources)):
        return lambda scalar: dst.store(compute.given(scalar)(*[source.load() for source in sources]))
    target, views = dst.load(), [source.load() for source in sources]
    function, kind = compute.compute, type(compute.scalar)

    def assign(scalar: Any) -> None:
        target[...] = function(*views, scalar if type(scalar) is kind else compute.given(scalar).scalar)

    holder = np.array(compute.scalar)  # NumPy is quicker with this than with a scalar
    operands = *views, holder, target

    def in_place(scalar: Any) -> None:
        holder[()] = scalar if type(scalar) is kind else compute.given(scalar).scalar
        function(*operands)

    return in_place if kind is dst.dtype.type and _writes_in_place(function, dst, sources) else assign


def _writes_in_place(function: object, dst: Operand, sources: Sequence[Operand]) -> bool:
    """Whether NumPy can be given the destination, which saves a copy."""
    return (
        function in (np.add, np.subtract, np.multiply)
        and dst.contiguous
        and all(source.dtype == dst.dtype and source.shape == dst.shape for source in sources)
    )


def _poison(dst: Operand) -> Work:
    target = dst.memory.data[dst.low : dst.high]
    if len(target) > _SHORT:
        return lambda _: target.fill(POISON)
    view, poison = target.data, bytes([POISON]) * len(target)

    def fill(_: Any) -> None:
        view[:] = poison

    return fill


def _move(dst: Operand, sources: Sequence[Operand], compute: Callable[..., Any]) -> Work:
    def at(operand: Operand, shift: int) -> Operand:
        return operand.moved(shift) if operand.memory.space == "GM" else operand

    if compute is unchanged and _same_bytes(dst, source := sources[0]):
        length, stores = dst.high - dst.low, dst.memory.space == "GM"
        far, near = (dst, source) if stores else (source, dst)
        gm, start, local = far.memory.data.data, far.low, near.memory.data.data[near.low : near.high]

        def store(shift: int) -> None:
            gm[start + shift : start + shift + length] = local

        def load(shift: int) -> None:
            local[:] = gm[start + shift : start + shift + length]

        return store if stores else load
    return lambda shift: at(dst, shift).store(compute(*[at(source, shift).load() for source in sources]))


def _same_bytes(dst: Operand, source: Operand) -> bool:
    alike = dst.dtype == source.dtype and dst.shape == source.shape
    return alike and dst.contiguous and source.contiguous and dst.memory.space != source.memory.space

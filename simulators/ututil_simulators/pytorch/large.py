"""Tensors of gigabytes that cost next to nothing, so that a task's code can run at its full size.

Such a tensor repeats its first few rows, through one piece of memory that is mapped again and again. An
operator that treats each row alone is computed for those rows, and its result repeats too. Any other is
computed whole if that is affordable. If not, its result has the right shape, and made-up values.
"""

import contextlib
import ctypes
import math
import mmap
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from ututil_simulators.emulator.machine.arena import NO_RESERVE, fill_repeating
from ututil_simulators.emulator.machine.memory import POISON

LARGE = 1 << 18  # elements; anything smaller is an ordinary tensor
_AFFORDABLE = 1 << 28  # elements that all operators together may read and write
_FLOPS_PER_ELEMENT = 128
_LEAST_PERIOD, _LONGEST_ROW, _FLAT_PERIOD = 1 << 12, 1 << 24, 3**11
_CONSTANT = re.compile(r"(new_)?(empty|zeros|ones|full)(_like)?|zero_|fill_")
_RANDOM = re.compile(r"rand(n|int)?(_like)?|uniform_|normal_|random_")
# A few rows may not show that these look at a row's number.
_POSITIONAL = re.compile(r"tri[lu]|diag|.*scatter|index_|roll")
_SUMS_PRODUCTS = re.compile(r".*mm$|conv|.*attention")
_CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)


@dataclass(eq=False)
class Storage:
    data: np.ndarray  # its bytes
    period: int | None = None  # bytes after which they repeat
    is_made_up: bool = False
    origin: object = None  # of made-up values: what stands for the real ones, until they are changed
    is_mapped: bool = True  # or else it is an ordinary tensor's

    def repeat(self, pattern: np.ndarray) -> None:
        fill_repeating(self.data, pattern)
        self.period, self.is_made_up, self.origin = len(pattern), False, None

    def make_up(self, origin: object = None) -> None:
        if self.is_mapped:
            self.repeat(np.zeros(1, np.uint8))
        else:
            self.data[:] = 0
        self.is_made_up, self.origin = True, origin


def _tensors(value: Any) -> list[Any]:
    return [each for each in tree_leaves(value) if isinstance(each, torch.Tensor)]


def _bytes(tensor: Any) -> np.ndarray:
    flat = tensor.as_strided((tensor.numel(),), (1,))
    return np.asarray(flat.view(torch.uint8).numpy())


def _has_whole_rows(tensor: Any, rows: int) -> bool:
    """Whether it has so many, one after another with no gaps, however each is laid out."""
    if tensor.dim() == 0 or len(tensor) != rows:
        return False
    span = 1 + sum(
        (length - 1) * stride for length, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    return bool(span == tensor.numel() == rows * tensor.stride(0))


def _are_alike(first: Any, second: Any) -> bool:
    if first.shape != second.shape or torch.equal(first, second):
        return bool(first.shape == second.shape)
    if not first.is_floating_point():
        return False
    # Torch may sum in another order for another number of rows.
    allowed = max(2e-6, torch.finfo(first.dtype).eps) * float(first.nan_to_num(0, 0, 0).abs().max())
    return bool(torch.allclose(first, second, rtol=0, atol=allowed, equal_nan=True))


@contextlib.contextmanager
def small_pages() -> Iterator[None]:
    """With huge pages, a block that takes every 24th tile would make the system fill the whole output."""
    prctl, disable_huge_pages = ctypes.CDLL(None).prctl, 41
    prctl(disable_huge_pages, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    try:
        yield
    finally:
        prctl(disable_huge_pages, *map(ctypes.c_ulong, (0, 0, 0, 0)))


class LargeTensors(TorchDispatchMode):
    """Inside it, torch makes such tensors, also for an extension."""

    def __init__(self, generosity: int = 1) -> None:
        """With more `generosity`, so many times as much is affordable."""
        super().__init__()
        self._storages: list[Storage] = []
        self._left = generosity * _AFFORDABLE

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or else torch imports its compiler, which takes seconds

    def storage_at(self, pointer: int) -> Storage | None:
        """None for an ordinary tensor."""
        return next(
            (each for each in self._storages if 0 <= pointer - each.data.ctypes.data < each.data.size), None
        )

    def is_made_up(self, tensor: Any) -> bool:
        return self.is_made_up_at(tensor.untyped_storage().data_ptr(), tensor.untyped_storage().nbytes())

    def is_made_up_at(self, pointer: int, size: int) -> bool:
        return any(
            each.is_made_up and -size < pointer - each.data.ctypes.data < each.data.size
            for each in self._storages
        )

    def afford(self, elements: int) -> bool:
        """Take them from what is left, if that is enough."""
        is_affordable = elements <= self._left
        self._left -= elements * is_affordable
        return is_affordable

    def make_up(self, values: np.ndarray, origin: object = None) -> None:
        """These values are not known any more, and nor is the rest of their storage."""
        if storage := self.storage_at(values.ctypes.data):
            storage.make_up(origin)
        else:
            data = np.lib.stride_tricks.as_strided(values, (values.size,), (values.itemsize,)).view(np.uint8)
            self._storages.append(Storage(data, is_mapped=False))
            self._storages[-1].make_up(origin)

    def __torch_dispatch__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function.namespace != "aten":  # the extension's own, which calls further ones
            with self:
                return function.redispatch(_CPU, *args, **kwargs)
        name, given = function.overloadpacket.__name__, _tensors((args, kwargs))
        if function.is_view or name == "_unsafe_view" or torch.Tag.inplace_view in function.tags:
            return function(*args, **kwargs)
        if (_CONSTANT.fullmatch(name) or _RANDOM.fullmatch(name)) and "out" not in kwargs:
            if (made := self._filled(function, name, list(args), kwargs)) is not None:
                return made
            if not name.endswith("_"):
                return function(*args, **kwargs)
        is_known = not any(map(self.is_made_up, given))
        if is_known and all(each.numel() < LARGE and not self.storage_at(each.data_ptr()) for each in given):
            return function(*args, **kwargs)
        if is_known and (found := self._by_rows(function, name, args, kwargs)) is not None:
            return found
        return self._whole(function, name, args, kwargs, is_known)

    def _new(
        self, shape: Sequence[int], dtype: Any, strides: Sequence[int] | None = None
    ) -> tuple[Any, Storage]:
        size = max(math.prod(shape), 1) * dtype.itemsize
        data = np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | NO_RESERVE), np.uint8)
        self._storages.append(Storage(data))
        flat = torch.frombuffer(data, dtype=dtype)
        return flat.as_strided(shape, strides) if strides else flat[: math.prod(shape)].view(
            shape
        ), self._storages[-1]

    def _whole_storage(self, tensor: Any) -> Storage | None:
        storage = self.storage_at(tensor.data_ptr())
        is_ours = (
            storage
            and storage.is_mapped
            and storage.data.size == tensor.nbytes >= LARGE
            and tensor.is_contiguous()
        )
        return storage if is_ours else None

    def _filled(self, function: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        """A large tensor of one value or of random ones; None if it is not large."""
        is_like, is_in_place = name.endswith(("_like", "_")), name.endswith("_")
        place = 0 if is_like else next(n for n, each in enumerate(args) if isinstance(each, list | tuple))
        model, shape = args[place], args[place].shape if is_like else args[place]
        if math.prod(shape) < LARGE or (is_in_place and not self._whole_storage(model)):
            return None
        # An odd number of rows, so that an offset that has wrapped finds other values.
        row, rows = math.prod(shape[1:]), 3
        while rows * row < _LEAST_PERIOD:
            rows *= 3
        length = 1 if _CONSTANT.fullmatch(name) else rows * row if row <= _LONGEST_ROW else _FLAT_PERIOD
        args[place] = torch.empty(length, dtype=model.dtype) if is_like else [length]
        pattern = function(*args, **{key: each for key, each in kwargs.items() if key != "memory_format"})
        if is_in_place:
            tensor, storage = model, self._whole_storage(model)
        elif is_like and not model.is_contiguous():
            layout = torch.empty_like(model, device="meta", memory_format=kwargs.get("memory_format"))
            tensor, storage = self._new(shape, pattern.dtype, layout.stride())
        else:
            tensor, storage = self._new(shape, pattern.dtype)
        assert storage
        storage.repeat(np.full(pattern.nbytes, POISON, np.uint8) if "empty" in name else _bytes(pattern))
        return tensor

    def _period(self, tensor: Any) -> int | None:
        """After how many rows it repeats, if that saves work."""
        storage = self.storage_at(tensor.data_ptr())
        if not storage or not storage.period or not tensor.dim():
            return None
        rows = storage.period // math.gcd(storage.period, tensor.stride(0) * tensor.element_size())
        return rows if 2 * max(rows, 3) < len(tensor) else None

    def _by_rows(self, function: Any, name: str, args: Any, kwargs: Any) -> Any:
        """None unless the operator's result repeats as its arguments do."""
        given = _tensors((args, kwargs))
        repeating = [each for each in given if self._period(each)]
        changed = list(_changed(function, args, kwargs))
        is_pointwise = torch.Tag.pointwise in function.tags or name in ("_to_copy", "copy_", "clone")
        if not repeating or _POSITIONAL.match(name) or not all(map(self._whole_storage, changed)):
            return None
        first = max(repeating, key=lambda each: each.dim())
        alike = [each for each in repeating if (each.dim(), len(each)) == (first.dim(), len(first))]
        if is_pointwise and first.dim() < max(each.dim() for each in given):
            return None
        for cut in [alike] if is_pointwise or len(alike) == 1 else [alike, alike[:1]]:
            if not all(any(each is other for other in cut) for each in changed):
                continue

            def on_rows(start: int, stop: int, cut: list[Any] = cut) -> Any:
                def part(tensor: Any) -> Any:
                    if not any(tensor is each for each in cut):
                        return tensor
                    return tensor[start:stop].clone() if changed else tensor[start:stop]

                own, named = tree_map_only(torch.Tensor, part, (args, kwargs))
                if name == "native_group_norm":  # it is told the number of rows
                    own = (*own[:3], stop - start, *own[4:])
                return function(*own, **named)

            period = math.lcm(*(self._period(each) or 1 for each in cut))
            with contextlib.suppress(RuntimeError, IndexError):  # the other arguments do not fit a few rows
                found = self._one_period(on_rows, period * -(-3 // period), len(first), is_pointwise)
                if found is not None:
                    return self._repeated(found, len(first), changed)
        return None

    def _one_period(
        self, on_rows: Callable[[int, int], Any], period: int, rows: int, is_pointwise: bool
    ) -> Any:
        """The result for one period of rows, if a row's result depends on that row alone."""
        two = _tensors(on_rows(0, 2))
        if not all(_has_whole_rows(each, 2) for each in two if each.numel()) or not two or period >= rows:
            return None
        if not self.afford(sum(each.numel() for each in two) * period // 8):
            return None
        found = on_rows(0, period + (not is_pointwise))
        for few, more in zip(two, _tensors(found), strict=True):
            if few.numel() and not _has_whole_rows(more, period + (not is_pointwise)):
                return None
            is_tested = few.numel() and not is_pointwise
            if is_tested and not (_are_alike(few, more[:2]) and _are_alike(more[0], more[period])):
                return None
        return tree_map_only(torch.Tensor, lambda each: each[:period], found)

    def _repeated(self, found: Any, rows: int, changed: list[Any]) -> Any:
        def extend(part: Any) -> Any:
            if not part.numel():
                return part
            if changed:
                tensor, storage = changed[0], self._whole_storage(changed[0])
            else:
                tensor, storage = self._new((rows, *part.shape[1:]), part.dtype, part.stride())
            assert storage
            storage.repeat(_bytes(part))
            return tensor

        return tree_map_only(torch.Tensor, extend, found)

    def _whole(self, function: Any, name: str, args: Any, kwargs: Any, is_known: bool) -> Any:
        changed = list(_changed(function, args, kwargs))
        cost = sum(each.numel() for each in _tensors((args, kwargs)))
        # Asking for the shapes alone makes torch import its compiler.
        is_plain = is_known and cost <= _AFFORDABLE // 16 and not _SUMS_PRODUCTS.match(name)
        if not is_plain:
            own, named = tree_map_only(torch.Tensor, _shape_of, (args, kwargs))
            shapes = function(*own, **(named | {"device": "meta"} if "device" in named else named))
            cost += sum(each.numel() for each in _tensors(shapes)) + _flops(function, own, named, shapes)
        if is_plain or (is_known and self.afford(cost)):
            for each in changed:
                if storage := self.storage_at(each.data_ptr()):
                    storage.period = None
            return function(*args, **kwargs)
        for each in changed:
            self.make_up(np.asarray(torch.empty(0, dtype=torch.uint8).set_(each.untyped_storage())))
        if name.endswith("_"):
            return args[0]

        def made_up(shape: Any) -> Any:
            tensor, storage = self._new(shape.shape, shape.dtype, shape.stride())
            storage.make_up()
            return tensor

        return tree_map_only(torch.Tensor, made_up, shapes)


def _changed(function: Any, args: Any, kwargs: Any) -> Iterator[Any]:
    """The tensors that an operator writes in place."""
    for number, parameter in enumerate(function._schema.arguments):
        if parameter.alias_info and parameter.alias_info.is_write:
            yield from _tensors(args[number] if number < len(args) else kwargs.get(parameter.name))


def _shape_of(tensor: Any) -> Any:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")


def _flops(function: Any, args: Any, kwargs: Any, result: Any) -> int:
    """As so many elements."""
    from torch.utils.flop_counter import flop_registry

    count = flop_registry.get(function.overloadpacket)
    return count(*args, **kwargs, out_val=result) // _FLOPS_PER_ELEMENT if count else 0

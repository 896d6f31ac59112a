"""The steps that an executor lists, as executor.cpp writes them; and the one that NumPy carries out."""

import math
import warnings
from typing import Literal

import msgspec
import numpy as np
from numpy.lib.stride_tricks import as_strided

from ututil_dumps.base.dtypes import DTYPES, is_packed
from ututil_simulators.device.allocation import DeviceError
from ututil_simulators.host.names import from_ge_type


class View(msgspec.Struct):
    """An aclTensor. Its offset and strides count elements."""

    storage: int  # its place in `Plan.storages`
    offset: int
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    format: str
    ori_shape: tuple[int, ...]
    ori_format: str
    shape_at: int  # where the program keeps its shape
    host_bytes: str | None = None  # its whole storage, in hexadecimal, if that lies on the host

    @property
    def dtype(self) -> np.dtype:
        name = from_ge_type(self.type)
        if name not in DTYPES:
            raise DeviceError("unsupported", f"an aclTensor of {self.type} is not emulated")
        return DTYPES[name]

    @property
    def span(self) -> range:
        """The bytes of its storage that it reaches."""
        if is_packed(self.dtype):
            raise DeviceError("unsupported", f"a helper's copy of {self.dtype.name} is not emulated")
        steps = [stride * (size - 1) for stride, size in zip(self.strides, self.shape, strict=True)]
        low = self.offset + sum(step for step in steps if step < 0)
        high = self.offset + sum(step for step in steps if step > 0) + 1 if math.prod(self.shape) else low
        return range(low * self.dtype.itemsize, high * self.dtype.itemsize)

    def elements(self, data: np.ndarray) -> np.ndarray:
        """`data` has an item for each byte of the span. The result has one more axis, for an element's."""
        size = self.dtype.itemsize
        first = data[self.offset * size - self.span.start :]
        return as_strided(first, (*self.shape, size), (*(stride * size for stride in self.strides), 1))

    def host_span(self) -> np.ndarray:
        data = np.frombuffer(bytes.fromhex(self.host_bytes or ""), np.uint8)
        if not 0 <= self.span.start <= self.span.stop <= len(data):
            raise DeviceError("out-of-bounds", f"a view reaches outside a host tensor of {len(data)} bytes")
        return data[self.span.start : self.span.stop]


class LaunchStep(msgspec.Struct, tag="launch", tag_field="step"):
    op_type: str
    inputs: list[list[View]]
    outputs: list[list[View]]
    attributes: list[list[str] | Literal[False]]  # each as the text of its values; False if it is null
    is_generated: bool = False


class CopyStep(msgspec.Struct, tag="copy", tag_field="step"):
    name: str  # of the helper, such as Cast
    source: View
    target: View


class Storage(msgspec.Struct):
    address: int
    is_temporary: bool
    size: int


class Plan(msgspec.Struct):
    storages: list[Storage]
    steps: list[LaunchStep | CopyStep]
    workspace: int


Bytes = tuple[np.ndarray, np.ndarray]  # a view's span, and for each byte whether anything has written it


def copy_elements(step: CopyStep, source: Bytes, target: Bytes) -> None:
    """In order, and cast to the target's type. The copy of an unwritten element is unwritten."""
    values = np.ascontiguousarray(step.source.elements(source[0])).view(step.source.dtype)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        cast = values.astype(step.target.dtype)
    shape = step.target.shape
    step.target.elements(target[0])[...] = cast.view(np.uint8).reshape(*shape, -1)
    step.target.elements(target[1])[...] = step.source.elements(source[1]).all(axis=-1).reshape(*shape, 1)

"""Makes one call of an aclnn function, with arguments that come from Python."""

import math
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ututil_dumps.base.dtypes import element_type, is_packed
from ututil_dumps.base.errors import InputError
from ututil_simulators.host.headers import INCLUDE
from ututil_simulators.launch import Tensor
from ututil_simulators.runtime.aclnn.signature import Formal, Signature
from ututil_simulators.runtime.build import Executable, Program, build_program
from ututil_simulators.runtime.memory import Block
from ututil_simulators.runtime.process import Request
from ututil_simulators.runtime.runtime import Observer, Runtime
from ututil_simulators.toolchain.cache import written_once
from ututil_simulators.toolchain.compiler import include_line
from ututil_simulators.toolchain.source import read_source

_NULL = [-1]


@dataclass(frozen=True, eq=False)
class Strided:
    """A tensor as a view of its storage. Its strides and offset count elements."""

    tensor: Tensor
    strides: tuple[int, ...]
    offset: int
    storage_shape: tuple[int, ...]

    @staticmethod
    def packed(tensor: Tensor) -> "Strided":
        shape = tensor.shape
        return Strided(tensor, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))), 0, shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.storage_shape) * self.tensor.dtype.itemsize

    def within(self, storage: np.ndarray) -> np.ndarray:
        """Its elements. `storage` has one item for each element of the storage."""
        shape, strides = self.tensor.shape, self.strides
        if len(strides) != len(shape) or (
            0 not in shape
            and not (
                min(self.offset, *strides, 0) == 0
                and self.offset + sum(np.multiply(strides, np.subtract(shape, 1))) < len(storage)
            )
        ):
            raise InputError(
                f"{self.tensor.name} {list(shape)} with strides {list(strides)} and offset {self.offset} "
                f"does not lie in its storage {list(self.storage_shape)}"
            )
        # as_strided goes by the dtype's name, and NumPy cannot read that of float8_e5m2.
        items = storage[self.offset :].view(f"V{storage.itemsize}")
        return as_strided(items, shape, [stride * storage.itemsize for stride in strides]).view(storage.dtype)


def build_caller(signature: Signature, program: Program) -> Executable:
    """`program` has all but its sources."""
    function = signature.function
    header = include_line(signature.header) if signature.header else f'#include "aclnn_{function[5:]}.h"\n'
    text = (
        f'{header}#include "ututil/driver.h"\n'
        f"int main() {{ return ututil::driver::Call({function}GetWorkspaceSize, {function}); }}\n"
    )
    return build_program(
        replace(program, sources=(written_once("aclnn-call", {"call.cpp": text}) / "call.cpp",))
    )


class Caller(Runtime):
    """Runs what `build_caller` made. An argument is a Strided, an array for a scalar, a list, or plain."""

    def __init__(
        self,
        executable: Executable,
        observer: Observer,
        arguments: Sequence[tuple[Formal, Any]],
        **options: Any,
    ) -> None:
        super().__init__(executable, observer, **options)
        self._arguments = arguments
        self._words: list[int] = []
        self.blocks: dict[Strided, Block] = {}
        self.status: int | None = None  # what the function returned

    @property
    def refusal(self) -> str:
        return self._executors.refusal

    def storage(self, view: Strided) -> np.ndarray:
        """What it holds now, as elements."""
        return self._device.copy_out(self.blocks[view].pointer, view.nbytes).view(view.tensor.dtype)

    def _serve(self, request: Request) -> int:
        if request.name == "driver count":
            self._words = [word for pair in self._arguments for word in self._encode(*pair)] + _NULL * 2
            return len(self._words)
        if request.name == "driver words":
            self._host.write(
                request.words[0], np.array([each % 2**64 for each in self._words], "<u8").tobytes()
            )
        elif request.name == "driver status":
            self.status = request.words[0]
        else:
            return super()._serve(request)
        return 0

    def _encode(self, formal: Formal, value: Any) -> list[int]:
        if value is None:
            return _NULL
        if formal.type in ("aclTensorList", "aclScalarList"):
            member = formal._replace(type=formal.type.removesuffix("List"))
            return [1, len(value), *(word for each in value for word in self._encode(member, each))]
        if isinstance(value, Strided):
            tensor = value.tensor
            facts = [element_type(tensor.dtype).cann_number, value.offset, _format_number(tensor.format)]
            parts = ([*facts, self._upload(value)], tensor.shape, value.strides, value.storage_shape)
            return [word for part in parts for word in (len(part), *part)]
        if formal.type == "aclScalar":
            return [
                3,
                element_type(value.dtype).cann_number,
                *struct.unpack("<2q", value.tobytes().ljust(16)),
            ]
        try:
            items = list(value.encode() if formal.type == "char" else np.ravel(np.array(value, object)))
            if formal.type in ("float", "double", "aclFloatArray"):
                items = np.array(items, np.float64).view(np.int64).tolist()
            return [len(items), *map(int, items)]
        except (AttributeError, TypeError, ValueError, OverflowError):
            raise InputError(f"{formal.name} is {formal.type}, and is given {value!r:.60}") from None

    def _upload(self, view: Strided) -> int:
        """What lies between its elements is never written."""
        if view not in self.blocks:
            tensor = view.tensor
            if is_packed(tensor.dtype):
                raise InputError(
                    f"ututil cannot give an aclnn function a case's tensor of {tensor.dtype.name}"
                )
            block = self.blocks[view] = self._memory.allocate(view.nbytes, tensor.name)
            storage = self.storage(view)
            written = np.zeros(len(storage), bool)
            view.within(written)[...] = block.is_filled = tensor.data is not None
            if tensor.data is not None:
                view.within(storage)[...] = tensor.data
                self._device.copy_in(block.pointer, storage, written.repeat(tensor.dtype.itemsize))
        return self.blocks[view].pointer


def _format_number(name: str) -> int:
    """Its place in the list that the headers are made from."""
    listed = read_source(INCLUDE / "shared/ututil_enums.h").partition("#define UTUTIL_FORMATS(X)")[2]
    names = re.findall(r"\bX\((\w+)\)", listed)
    if name not in names:
        raise InputError(f"there is no format {name}")
    return names.index(name)

"""A case that calls an aclnn function, where others launch the kernel."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

if TYPE_CHECKING:
    from ututil_simulators.runtime.aclnn.signature import Signature

# How a case's tensors lie in memory when they are given to the function.
Layout = Literal["packed", "transposed", "gapped", "offset"]


class Named(NamedTuple):
    """The case's tensor of this name."""

    name: str


class Strides(NamedTuple):
    """In elements."""

    strides: tuple[int, ...] | None
    offset: int
    storage_shape: tuple[int, ...] | None


class ApiCall(msgspec.Struct, frozen=True):
    signature: "Signature"
    arguments: tuple[Any, ...]  # for each parameter: a Named, a list of them, or its value
    strides: Mapping[str, Strides] = msgspec.field(default_factory=dict)  # of the tensors that are not packed

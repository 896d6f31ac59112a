"""Between torch tensors and NumPy arrays. Only a caller that has a tensor has imported torch."""

import sys
from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import from_stored, parse_dtype, to_stored

_BITS = {1: "uint8", 2: "int16", 4: "int32", 8: "int64"}
_PAIRS = "float4_e2m1fn_x2"  # an element is two values, which are neighbours on the last axis


def is_torch(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def from_torch(tensor: Any) -> np.ndarray:
    """It shares a CPU tensor's memory. Types that plain NumPy lacks, such as bfloat16, go by their bits."""
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    if tensor.is_complex():
        return tensor.numpy()
    dtype = parse_dtype(str(tensor.dtype).removeprefix("torch."))
    return tensor.view(getattr(sys.modules["torch"], _BITS[dtype.itemsize])).numpy().view(dtype)


def holds_pairs(tensor: Any) -> bool:
    return str(tensor.dtype).endswith(_PAIRS)


def values_of(tensor: Any) -> np.ndarray:
    """As `from_torch`, but 4-bit pairs are unpacked into an array of their own."""
    if not holds_pairs(tensor):
        return from_torch(tensor)
    stored = np.atleast_1d(from_torch(tensor.view(sys.modules["torch"].uint8)))
    shape = (*stored.shape[:-1], 2 * stored.shape[-1])
    return from_stored(stored.reshape(-1), parse_dtype(_PAIRS.removesuffix("_x2")), shape)


def torch_has(dtype: np.dtype) -> bool:
    """With one value in an element. Its int4 is only a name."""
    return dtype.name != "int4" and hasattr(sys.modules["torch"], dtype.name)


def to_torch(array: np.ndarray) -> Any:
    """It shares the array's memory, unless it packs pairs. What torch has no type for stays an array."""
    torch = sys.modules["torch"]
    if (
        f"{array.dtype.name}_x2" == _PAIRS
        and hasattr(torch, _PAIRS)
        and sum(array.shape[-1:]) % 2 == 0 < array.ndim
    ):
        stored = to_stored(array).reshape(*array.shape[:-1], array.shape[-1] // 2)
        return torch.from_numpy(stored).view(getattr(torch, _PAIRS))
    if not torch_has(array.dtype):
        return array
    if array.dtype.kind == "c":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(_BITS[array.itemsize])).view(getattr(torch, array.dtype.name))

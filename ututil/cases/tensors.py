"""Between torch tensors and NumPy arrays. Only a caller that has a tensor has imported torch."""

import sys
from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import parse_dtype

_BITS = {1: "uint8", 2: "int16", 4: "int32", 8: "int64"}


def is_torch(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def from_torch(tensor: Any) -> np.ndarray:
    """It shares a CPU tensor's memory. Types that plain NumPy lacks, such as bfloat16, go by their bits."""
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    if tensor.is_complex():
        return tensor.numpy()
    dtype = parse_dtype(str(tensor.dtype).removeprefix("torch."))
    return tensor.view(getattr(sys.modules["torch"], _BITS[dtype.itemsize])).numpy().view(dtype)


def to_torch(array: np.ndarray) -> Any:
    """It shares the array's memory."""
    torch = sys.modules["torch"]
    if array.dtype.kind == "c":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(_BITS[array.itemsize])).view(getattr(torch, array.dtype.name))

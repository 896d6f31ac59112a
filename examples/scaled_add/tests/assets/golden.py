import numpy as np

__golden__ = {"kernel": {"scaled_add": "scaled_add_golden"}}


def scaled_add_golden(x1, x2, *, alpha=1.0, **kwargs):
    return (x1.astype(np.float32) + alpha * x2.astype(np.float32)).astype(x1.dtype)

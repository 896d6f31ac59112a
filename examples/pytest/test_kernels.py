"""Kernels called from ordinary pytest tests. Run `pytest` in this folder."""

from pathlib import Path

import numpy as np
import pytest

import ututil

EXAMPLES = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def scaled_add():
    return ututil.load(EXAMPLES / "scaled_add")


@pytest.mark.parametrize("shape", [(1,), (3, 33), (4096,)])
def test_scaled_add(scaled_add, shape):
    x1, x2 = np.random.default_rng(0).uniform(-1, 1, (2, *shape)).astype(np.float32)
    ututil.assert_close(scaled_add(x1, x2, alpha=0.5), x1 + 0.5 * x2)


def test_shapes_must_agree(scaled_add):
    with pytest.raises(ututil.Refusal):
        scaled_add(np.ones(8, np.float32), np.ones(9, np.float32))


def test_short_output_is_caught():
    x = np.ones(8 * 2048, np.float16)
    with pytest.raises(ututil.KernelError) as caught:
        ututil.load(EXAMPLES / "add/add_custom.cpp").launch(x, x, np.empty(100, np.float16), block_dim=8)
    assert caught.value.findings[0].kind == "out-of-bounds"

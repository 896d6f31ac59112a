"""SoftMax and its relatives, against float64."""

import numpy as np
from numpy.testing import assert_allclose

from tests.api.bench import clean, full, kinds, random, run
from ututil import ascendc as ac

X, OTHER = random("f4", 3, 16), random("f4", 3, 16, seed=1)
SHAPE = ac.SoftMaxShapeInfo(3, 16, 3, 16)


def softmax(x):
    return np.exp(x.astype(float)) / np.exp(x.astype(float)).sum(1, keepdims=True)


def blocks(*names):
    return {name: full("f4", (3, 8)) for name in names}


def test_padding_takes_no_part_and_statistics_fill_blocks():
    def calls(t):
        shape = SHAPE._replace(oriSrcK=13)
        ac.SoftMax(t.y, t.total, t.peak, t.x, shape)
        ac.SimpleSoftMax(t.x, t.total, t.peak, t.x, shape)

    result, x = clean(calls, x=X, y=OTHER, **blocks("total", "peak")), X[:, :13]
    assert_allclose([result.y[:, :13], result.x[:, :13]], [softmax(x)] * 2, rtol=1e-5)
    assert_allclose(result.peak.T, [x.max(1)] * 8)
    assert_allclose(result.total.T, [1 / softmax(x).max(1)] * 8, rtol=1e-5)


def test_two_flash_blocks_make_one_softmax():
    def calls(t):
        for x, update in ((t.a, False), (t.b, True)):
            ac.SoftmaxFlashV2(x, t.total, t.peak, x, t.rescale, t.total, t.peak, SHAPE, isUpdate=update)

    result = clean(calls, a=X, b=OTHER, **blocks("total", "peak", "rescale"))
    joined = np.hstack([result.a * result.rescale[:, :1], result.b]) / result.total[:, :1]
    assert_allclose(joined, softmax(np.hstack([X, OTHER])), rtol=1e-5)


def test_gradient_and_logarithm():
    def calls(t):
        ac.SoftmaxGradFront(t.front, t.g, t.x, SHAPE)
        ac.SoftmaxGrad(t.g, t.g, t.x, SHAPE)
        ac.LogSoftMax(t.y, t.total, t.peak, t.x, SHAPE)

    result = clean(calls, x=X, g=OTHER, y=X, **blocks("front", "total", "peak"))
    dot = np.einsum("ij,ij->i", X, OTHER, dtype=float)
    assert_allclose(result.front.T, [dot] * 8, rtol=1e-5)
    assert_allclose(result.g, (OTHER - dot[:, None]) * X, rtol=1e-4)
    assert_allclose(result.y, np.log10(softmax(X)), rtol=1e-5)


def test_the_nz_format_is_refused():
    assert kinds(run(lambda t: ac.SoftMax(t.x, t.x, SHAPE, isDataFormatNZ=True), x=X)) == ["unsupported"]

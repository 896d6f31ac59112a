"""A finding inside a helper or a library tells who called it."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.emulator.harness import run_file
from ututil_simulators.toolchain.compiler import find_compiler

LIBRARY = """\
#pragma once
template <typename T> __attribute__((always_inline)) __aicore__ inline void Inner(AscendC::LocalTensor<T> t) {
    AscendC::Duplicate(t[1], T(0), 8);  // @inner
}
template <typename T> struct Block {
    __aicore__ void operator()(AscendC::LocalTensor<T> t) { Inner(t); }  // @block
};
"""
KERNEL = """\
#include "kernel_operator.h"
#include "library/block.h"
using namespace AscendC;
using Local = LocalTensor<float>;
__aicore__ void shifted(Local t) { Duplicate(t[2], 0.f, 8); }  // @shifted
[[gnu::always_inline]] __aicore__ inline void middle(Local t) {
    shifted(t);  // @middle
}
__aicore__ float peek(Local t) { return t.GetValue(70); }  // @peek
__aicore__ void poke(__gm__ float* y) { y[9] = 1; }  // @poke
__aicore__ int square(int n) { return n * n; }  // @square
__aicore__ int divide(int n) { return 7 / n; }  // @divide
__aicore__ void fill(Local t, GlobalTensor<float> x) { DataCopy(t, x, 8); }  // @fill
__aicore__ void twice(Local t) { Muls(t, t, 2.f, 8); }  // @twice
__aicore__ void descend(Local t, int depth) {
    if (!depth) return Duplicate(t[3], 0.f, 8);  // @bottom
    descend(t, depth - 1), descend(t, depth - 1);  // @descend
}
extern "C" __global__ __aicore__ void kernel(GM_ADDR x, GM_ADDR y) {
    TPipe pipe;
    TBuf<TPosition::VECCALC> a, b;
    pipe.InitBuffer(a, 256), pipe.InitBuffer(b, 256);
    Local t = a.Get<float>(), u = b.Get<float>();
    GlobalTensor<float> xGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    for (int i = 0; i < 3; i++) shifted(t);  // @first
    middle(t);  // @second
    Duplicate(t[4],  // @direct
              0.f, 8);  // @direct
    Block<float>()(t);  // @user
    descend(t, 5);  // @recursion
    peek(t);  // @peek1
    peek(t);  // @peek2
    poke((__gm__ float*)y);  // @poke1
    square(1 << 20);  // @square1
    square(1 << 21);  // @square2
    fill(u, xGm);  // @fill1
    twice(u);  // @twice1
    divide(GetBlockIdx());  // @divide1
}
"""
PYTHON_LIBRARY = """\
from ututil import ascendc as ac
def block(t):
    ac.Duplicate(t[1], 0.0, 8)  # @inner
"""
PYTHON_KERNEL = """\
import json
import numpy as np
from ututil import ascendc as ac
from stacks_library.blocks import block
def _shifted(t):
    ac.Duplicate(t[2], 0.0, 8)  # @shifted
def _peek(t):
    return t.GetValue(70)  # @peek
def _broken():
    json.loads("{")  # @broken
def kernel(x, y):
    pipe, a = ac.TPipe(), ac.TBuf(ac.TPosition.VECCALC)
    pipe.InitBuffer(a, 256)
    t = a.Get(np.float32)
    for _ in range(3):
        _shifted(t)  # @first
    _shifted(t)  # @second
    block(t)  # @user
    _peek(t)  # @peek1
    _broken()  # @broken1
"""


def labels(*places):
    """The label that ends each line."""
    lines = (Path(each.file).read_text().splitlines()[each.line - 1] for each in places)
    return " < ".join(re.search(r"@(\w+)$", line)[1] for line in lines)


def stacks(result, kind):
    return {labels(each, *each.callers): each for each in result.findings if each.kind == kind}


def run(folder, files, library):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    tensors = {"x": np.ones(8, np.float32)}, {"y": ("float32", 8)}
    return run_file(folder, folder / next(iter(files)), *tensors, kernel={"libraries": (folder / library,)})


@pytest.fixture(params=["g++", "clang++"])
def compiler(request, monkeypatch):
    if not shutil.which(request.param):
        pytest.skip(f"no {request.param}")
    monkeypatch.setenv("CXX", request.param)
    find_compiler.cache_clear()
    yield
    find_compiler.cache_clear()


def test_cpp_findings_name_their_callers(tmp_path, compiler):
    result = run(tmp_path, {"kernel.cpp": KERNEL, "library/block.h": LIBRARY}, "library")
    misaligned = stacks(result, "misaligned")
    assert {stack: finding.count for stack, finding in misaligned.items()} == {
        "shifted < first": 3,
        "shifted < middle < second": 1,
        "direct": 1,
        "user": 1,
        "bottom < descend < recursion": 32,
    }
    assert labels(*misaligned["user"].inside) == "inner < block"
    assert stacks(result, "out-of-bounds").keys() == {"peek < peek1", "peek < peek2", "poke < poke1"}
    assert stacks(result, "truncation").keys() == {"square < square1", "square < square2"}
    other = stacks(result, "pipe-race")["twice < twice1"].other
    assert labels(other, *other.callers) == "fill < fill1"
    assert stacks(result, "crash").keys() == {"divide < divide1"}
    assert "poke < poke1" in {labels(each, *each.callers) for each in result.sources if each.callers}


def test_python_findings_name_their_callers(tmp_path):
    files = {"kernel.py": PYTHON_KERNEL, "stacks_library/blocks.py": PYTHON_LIBRARY}
    result = run(tmp_path, files, "stacks_library")
    misaligned = stacks(result, "misaligned")
    counts = {stack: finding.count for stack, finding in misaligned.items()}
    assert counts == {"shifted < first": 3, "shifted < second": 1, "user": 1}
    assert labels(*misaligned["user"].inside) == "inner"
    assert stacks(result, "out-of-bounds").keys() == {"peek < peek1"}
    assert stacks(result, "crash").keys() == {"broken < broken1"}

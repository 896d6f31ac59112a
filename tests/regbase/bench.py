"""Runs snippets of a vector function. Those of one test file share a kernel, so that it is compiled once."""

from typing import NamedTuple

import numpy as np

from tests.emulator.harness import launch_of, run_cpp
from tests.regbase.both_ways import compare

SIZE = 1024  # bytes in each of a, b and y
UNTOUCHED = 0xEE
_HEAD = """
using namespace AscendC::Reg;
#define AS(T) using E = T; auto a = (T*)A, b = (T*)B, y = (T*)Y; RegTensor<T> p, q, r; MaskReg all = CreateMask<T>();
template <typename T> __aicore__ MaskReg first(uint32_t count) { return UpdateMask<T>(count); }
template <RegLayout layout, SatMode sat, RoundMode mode> constexpr CastTrait how = {layout, sat, MaskMergeMode::ZEROING, mode};
"""  # noqa: E501
_ENTRY = """
__global__ __aicore__ void bench(GM_ADDR a, GM_ADDR b, GM_ADDR y, int snippet, int turns) {
    TPipe pipe;
    TBuf<> buffers[4];
    LocalTensor<uint8_t> local[4];
    GlobalTensor<uint8_t> global[3];
    GM_ADDR pointers[] = {a, b, y};
    for (int i = 0; i < 4; i++) pipe.InitBuffer(buffers[i], 1024), local[i] = buffers[i].Get<uint8_t>();
    for (int i = 0; i < 3; i++) global[i].SetGlobalBuffer(pointers[i]);
    DataCopy(local[0], global[0], 1024), DataCopy(local[1], global[1], 1024);
    Duplicate(local[2], uint8_t(0xEE), 1024);
    PipeBarrier<PIPE_ALL>();
    auto at = [&](int i, int blocks) { return (void*)local[i][32 * blocks].GetPhyAddr(); };
    __VEC_SCOPE__ {
        for (int i = 0; i < turns; i++) snippets[snippet](at(0, i), at(1, i), at(2, 8 * i), at(3, 0));
    }
    PipeBarrier<PIPE_ALL>();
    DataCopy(global[2], local[2], 1024);
}
"""


class Outcome(NamedTuple):
    y: np.ndarray | None
    findings: list

    def said(self):
        return [(each.severity, each.kind) for each in self.findings]


def _padded(values):
    data = np.zeros(SIZE, np.uint8)
    raw = np.ascontiguousarray(values).view(np.uint8).ravel()
    data[: len(raw)] = raw
    return data


class Bench:
    """A snippet sees the pointers A, B, Y and UNSET. `AS(T)` types them, and declares p, q, r and `all`."""

    def __init__(self, **snippets):
        self._names = list(snippets)
        functions = "".join(
            f"void run_{name}(void* A, void* B, void* Y, void* UNSET) {{\n{body}\n}}\n"
            for name, body in snippets.items()
        )
        table = ", ".join(f"run_{name}" for name in snippets)
        self._source = (
            f"{_HEAD}{functions}constexpr decltype(&run_{self._names[0]}) snippets[] = {{{table}}};{_ENTRY}"
        )

    def bind(self, tmp_path_factory):
        folder, compared = tmp_path_factory.mktemp("registers"), set()

        def run(name, a=(), b=(), *, faulty=False):
            inputs, outputs = {"a": _padded(a), "b": _padded(b)}, {"y": (np.uint8, SIZE)}
            number = self._names.index(name)
            result = run_cpp(folder, self._source, inputs, outputs, soc="Ascend950", kernel_args=[number, 1])
            if name not in compared:  # in a loop too, where calls run side by side
                compared.add(name)
                path = folder / "kernel.cpp"
                compare(launch_of(path, inputs, outputs, soc="Ascend950", kernel_args=[number, 3]), folder)
            if faulty:
                return Outcome(result.outputs.get("y"), result.findings)
            assert result.findings == []
            return result.outputs["y"]

        return run


def holds(y, *expected):
    """`y` starts with these arrays, bit for bit, and nothing after them has been written."""
    rest = y
    for part in map(np.asarray, expected):
        np.testing.assert_array_equal(
            rest[: part.nbytes].view(f"u{part.itemsize}"), part.ravel().view(f"u{part.itemsize}")
        )
        rest = rest[part.nbytes :]
    assert (rest == UNTOUCHED).all()


def then_zeros(values, count):
    return np.concatenate([values, np.zeros(count - len(values), values.dtype)])

"""The tensor API comes from the user's checkout. A small library of our own stands in for it here."""

from dataclasses import replace

import numpy as np
import pytest

from tests.emulator.harness import launch_of
from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc import tensor_api
from ututil_simulators.ascendc.libraries import with_libraries
from ututil_simulators.device.emulate import emulate

CHECKOUT = {
    "include/kernel_operator.h": "#error only the tensor API is taken from here",
    "include/utils/std/tuple.h": "namespace AscendC::Std { struct tuple { enum { size = 64 }; }; }",
    "include/tensor_api/tensor.h": '#include "impl/tensor_api/moves.h"',
    "impl/tensor_api/moves.h": """
        #include "c_api/asc_simd.h"
        #include "include/utils/base/sys_macros.h"
        #include "utils/std/tuple.h"
        namespace AscendC::Te {
        namespace Location { struct GM; struct L1; }
        template <typename Place> struct At { void* address; };
        template <typename Place> __aicore__ At<Place> MakeMemPtr(void* address) { return {address}; }
        __aicore__ inline void Move(At<Location::L1> to, At<Location::GM> from) {
            asc_copy_gm2l1_sync(to.address, from.address, Std::tuple::size);
        }
        __aicore__ inline void Move(At<Location::GM> to, At<Location::L1> from) {
            asc_copy_l12gm(to.address, from.address, 1, 2, 0, 0);
        }
        }""",
}
KERNEL = """#include "kernel_operator.h"
#include "tensor_api/tensor.h"
__global__ __cube__ void kernel(__gm__ float* x, GM_ADDR y) {
    using namespace AscendC::Te;
    __cbuf__ float held[8];
    Move(MakeMemPtr(held), MakeMemPtr(x + 1));
    Move(MakeMemPtr((__gm__ float*)y), MakeMemPtr(held));
}
"""


def run(folder, libraries):
    (folder / "kernel.cpp").write_text(KERNEL)
    inputs = {"x": np.arange(32, dtype=np.float32)}
    launch = launch_of(folder / "kernel.cpp", inputs, {"y": ("float32", 16)}, kernel={"libraries": libraries})
    return emulate(replace(launch, kernel=with_libraries(launch.kernel)))


def test_a_checkout_serves_the_tensor_api_and_nothing_else(tmp_path):
    for name, text in CHECKOUT.items():
        (tmp_path / "devkit" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "devkit" / name).write_text(text)
    result = run(tmp_path, (tmp_path / "devkit",))
    np.testing.assert_array_equal(result.outputs["y"], np.arange(1, 17))
    (overrun, *_) = result.findings
    assert (overrun.kind, overrun.line) == ("out-of-bounds", 6)


def test_without_a_checkout_the_error_says_where_to_get_one(tmp_path):
    with pytest.raises(InputError, match=r"tensor_api/tensor.h is part of asc-devkit"):
        run(tmp_path, ())


@pytest.mark.parametrize(
    ("code", "places"),
    [
        ("__ubuf__ half x[8]; __ca__ half y[8]; MakeMemPtr(x), MakeMemPtr(y + 1);", ["UB", "L0A"]),
        ("__cbuf__ half x[8], y[8]; MakeMemPtr(y);", ["L1"]),
        (
            "void f(__cc__ float* x) {} void g(__gm__ float* x, float* y) { MakeMemPtr(x); MakeMemPtr(y); }",
            ["GM"],
        ),
        ("auto x = reinterpret_cast<__cb__ T*>(0); MakeMemPtr(x); MakeMemPtr<L1, T>(0);", ["L0B"]),
    ],
)
def test_a_pointers_memory_is_read_from_its_declaration(code, places):
    assert [new.rpartition("::")[2][:-1] for _, _, new in tensor_api.edits(code)] == places

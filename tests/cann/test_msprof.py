"""Toolkits without op_ut_run."""

import json

import pytest

from tests.cann.launches import add_launch
from tests.cann.standin import without_op_ut_run
from ututil_dumps.base.errors import InputError
from ututil_simulators.cann import choose_simulator, find_toolkit, run_on_cann

KERNEL = """
#include "kernel_operator.h"
struct Shift { int8_t unused; float by; };
struct Sizes { uint32_t count; };
template <typename T>
__global__ __aicore__ void scale(GM_ADDR x, __gm__ T* y, float factor, Shift shift, GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(Sizes);
    GET_TILING_DATA(sizes, tiling);
    if (!TILING_KEY_IS(3)) return;
    for (uint32_t i = 0; i < sizes.count; ++i) y[i] = ((__gm__ T*)x)[i] * factor + shift.by + EXTRA;
}
"""
CASE = """
[[case]]
name = "scale"
kernel = "scale.cpp"
entry = "scale<float>"
defines = { EXTRA = 100 }
inputs = [{ name = "x", dtype = "float32", shape = [24] }]
outputs = [{ name = "y", dtype = "float32", shape = [24] }]
kernel_args = { factor = 3.0, shift = { unused = 1, by = 0.5 } }
tiling = { count = 24 }
tiling_key = 3
golden = "golden.py:scale"
"""


@pytest.fixture
def home(tmp_path):
    return without_op_ut_run.install(tmp_path / "昇腾 tools")


def test_ca_mode_passes_tiling_values_and_defines(ututil, home, tmp_path):
    (tmp_path / "scale.cpp").write_text(KERNEL)
    (tmp_path / "ututil.toml").write_text(CASE)
    (tmp_path / "golden.py").write_text("def scale(x):\n    return x * 3 + 100.5\n")
    done = ututil("run", "--mode", "ca", "--soc", "910B1", "--toolkit", home.parent, "--json")
    (case,) = json.loads(done.stdout)["cases"]
    assert (case["status"], case["simulator"]) == ("passed", "cann"), done.stdout
    (log,) = tmp_path.glob("model/ca/*/*/msprof.log")
    assert (log.parent / "core0.veccore0.instr_log.dump").is_file()
    assert not (log.parent / "aicore_binary.o").exists()


def test_doctor_finds_it(ututil, home):
    found = json.loads(ututil("doctor", "--toolkit", home, "--json").stdout)["cann"]
    assert (found["problems"], found["chips"]) == ([], {"Ascend910B1": ["ca"]})
    assert found["msprof"] == str(home / "bin/msprof")


def test_pv_mode_stays_on_the_emulator(home, tmp_path):
    launch = add_launch(tmp_path, chip="Ascend910B1")
    assert choose_simulator("auto", launch, "pv", home).simulator == "emulator"
    with pytest.raises(InputError, match="msprof has only ca mode"):
        choose_simulator("cann", launch, "pv", home)


def run_with(define, home, folder):
    launch = add_launch(folder, chip="Ascend910B1", kernel={"defines": {define: "1"}})
    return run_on_cann(find_toolkit(home), launch, "ca", folder / "dumps")


@pytest.mark.parametrize(
    ("define", "message"),
    [
        ("STAND_IN_REFUSE", "add.cpp:3:1: error: the compiler refuses this"),
        ("STAND_IN_GIVE_UP", "did not run the kernel to its end.*Running task failed"),
    ],
)
def test_a_tool_that_fails_is_quoted(home, tmp_path, define, message):
    with pytest.raises(InputError, match=message):
        run_with(define, home, tmp_path)


def test_exit_255_is_a_crash(home, tmp_path):
    result = run_with("STAND_IN_DIE", home, tmp_path)
    assert ([finding.kind for finding in result.findings], result.outputs) == (["crash"], {})

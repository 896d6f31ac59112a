"""`ututil run` on a folder with a program, a data script and a comparison."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.running.conftest import Project as Folder
from ututil.cases.discovery import search
from ututil.cases.samples.cmake import Project
from ututil.cases.samples.sample import read_sample
from ututil.running.programs.samples import failure_in
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import find_chip

PROGRAM = """\
#include <fstream>
#include "acl/acl.h"
#include "kernel_operator.h"
__global__ __vector__ void add_to(__gm__ float* x, __gm__ float* y, int bad) {
    for (int i = 16 * AscendC::GetBlockIdx(), end = i + 16; i < end; i++) y[i] = x[i] + AMOUNT + (i == bad);
    AscendC::GlobalTensor<float> all;
    all.SetGlobalBuffer(y + 16 * AscendC::GetBlockIdx());
    AscendC::DataCacheCleanAndInvalid<float, AscendC::CacheLine::SINGLE_CACHE_LINE>(all);
}
int main(int, char** argv) {
    float host[32], *x, *y;
    std::ifstream("input/x.bin").read((char*)host, sizeof host);
    aclrtMalloc((void**)&x, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&y, sizeof host, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, sizeof host, host, sizeof host, ACL_MEMCPY_HOST_TO_DEVICE);
    add_to<<<2, 0, nullptr>>>(x, y, atoi(argv[1]));
    aclrtSynchronizeDevice();
    aclrtMemcpy(host, sizeof host, y, sizeof host, ACL_MEMCPY_DEVICE_TO_HOST);
    std::ofstream("output/output.bin").write((char*)host, sizeof host);
}
"""
CMAKE = """\
set(CMAKE_ASC_ARCHITECTURES "dav-2201" CACHE STRING "the chip (or dav-3510)")  # 芯片
if(NOT DEFINED AMOUNT OR NOT (AMOUNT MATCHES "^[1-5]$"))
    message(FATAL_ERROR "AMOUNT is ${AMOUNT}")
endif()
add_executable(demo add_to.asc)
target_compile_definitions(demo PRIVATE AMOUNT=${AMOUNT})
target_compile_options(demo PRIVATE $<$<COMPILE_LANGUAGE:ASC>:--npu-arch=${CMAKE_ASC_ARCHITECTURES} -DEXTRA>)
"""
README = """\
```bash
AMOUNT=3
cmake -DAMOUNT=$AMOUNT ..; make -j   # it's quick
python3 ../scripts/gen_data.py ${AMOUNT}
./demo %d 2>&1 | tee run.log
python3 ../scripts/verify_result.py output/output.bin output/golden.bin
```
"""
DATA = """\
import sys, numpy as np
x = np.random.rand(2, 16).astype("float32")
x.tofile("input/x.bin")
(x + int(sys.argv[1])).tofile("output/golden.bin")
"""
VERIFY = """\
import sys, numpy as np
print("test pass" if np.allclose(*(np.fromfile(name, "float32") for name in sys.argv[1:])) else "test failed")
"""


@pytest.fixture
def sample(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Folder(tmp_path)
    files = {"add_to.asc": PROGRAM, "CMakeLists.txt": CMAKE, "README.md": README % -1}
    for name, text in (files | {"scripts/gen_data.py": DATA, "scripts/verify_result.py": VERIFY}).items():
        folder.write(f"sample/{name}", text)
    return folder


def test_a_sample_runs_in_a_scratch_folder_and_a_printed_failure_fails_it(sample):
    before = sorted(Path("sample").rglob("*"))
    (file,) = search(Path("sample")).files
    (result,) = sample.run(file)
    assert (result.status, result.message) == ("passed", "compared by verify_result.py")
    assert [(output.shape, len(output.cores)) for output in result.outputs] == [((2, 16), 2)]
    assert sorted(Path("sample").rglob("*")) == before

    sample.write("sample/README.md", README % 21)
    (result,) = sample.run(file)
    first = result.outputs[0].first_mismatch
    assert (result.status, first.position, first.core, first.line) == ("failed", (1, 5), 1, 5)

    # Here we cannot see the golden, and the script exits with 0.
    sample.write("sample/scripts/gen_data.py", DATA.replace('.tofile("output/golden.bin")', '.tofile("y")'))
    sample.write("sample/scripts/verify_result.py", VERIFY.replace("sys.argv[1:]", "(sys.argv[1], 'y')"))
    (result,) = sample.run(file)
    assert (result.status, result.outputs) == ("failed", [])
    assert "exits with status 0, but it printed: test failed" in result.message

    Path("sample/scripts/verify_result.py").unlink()
    assert sample.run(file)[0].status == "not compared"


def test_a_comparison_that_cannot_fail_is_not_believed(sample):
    (file,) = search(Path("sample")).files
    sample.write("sample/README.md", README % 21)
    sample.write("sample/scripts/verify_result.py", "print('test pass')")
    (result,) = sample.run(file)
    assert (result.status, result.outputs[0].mismatches) == ("failed", 1)

    sample.write("sample/scripts/gen_data.py", DATA.replace('.tofile("output/golden.bin")', '.tofile("y")'))
    (result,) = sample.run(file)
    assert result.status == "not compared"
    assert "verify_result.py gives the same verdict when the kernel's outputs are wrong" in result.message


def test_the_users_options_hold_over_the_samples(sample):
    folder = Path("sample").absolute()
    usual, other = read_sample(folder, {}, None), read_sample(folder, {"AMOUNT": "5"}, find_chip("950"))
    assert (usual.defines, usual.soc, usual.arguments) == (
        {"AMOUNT": "3", "EXTRA": "1"},
        "Ascend910B1",
        ("-1",),
    )
    assert (other.defines["AMOUNT"], other.data_script.arguments, other.soc) == ("5", ("5",), "Ascend950")
    with pytest.raises(InputError, match=r"CMakeLists\.txt:3: AMOUNT is 7"):
        read_sample(folder, {"AMOUNT": "7"}, None)


def test_a_sample_without_a_data_script_is_found_once(sample):
    Path("sample/scripts/gen_data.py").unlink()
    sample.write("lone/first.asc", PROGRAM)
    sample.write("lone/kernel_only.asc", PROGRAM.partition("int main")[0])
    assert search(Path()).files == [Path("lone/first.asc"), Path("sample/CMakeLists.txt")]


def test_libraries_bring_their_sources_and_options(tmp_path):
    (tmp_path / "kernel.cpp").touch()
    (tmp_path / "CMakeLists.txt").write_bytes(
        b"\xef\xbb\xbffile(GLOB KERNELS kernel*.cpp)\r\nfunction(kernels name)\r\n"
        b" ascendc_library(${name} SHARED ${ARGN})\r\n"
        b"ENDFUNCTION()\r\nkernels(lib ${KERNELS})\r\n"
        b"ascendc_compile_definitions(lib PRIVATE -DA=1 $<$<BOOL:${NO}>:B>)\r\n"
        b"add_executable(app main.cpp)\r\ntarget_link_libraries(app PRIVATE lib ascendcl)\r\n"
    )
    whole = Project(tmp_path, {}).whole("app")
    assert ([path.name for path in whole.sources], whole.options) == (["main.cpp", "kernel.cpp"], ["-DA=1"])


@given(
    st.recursive(
        st.builds(lambda n: (f"N LESS {n}", n > 3), st.integers(0, 6))
        | st.sampled_from([("ON", True), ("UNSET", False), ('N STREQUAL "3"', True), ("DEFINED M", False)]),
        lambda inner: (
            st.builds(lambda a: (f"NOT ({a[0]})", not a[1]), inner)
            | st.builds(lambda a, b: (f"({a[0]}) AND ({b[0]})", a[1] and b[1]), inner, inner)
            | st.builds(lambda a, b: (f"{a[0]} OR {b[0]}", a[1] or b[1]), inner, inner)
        ),
    )
)
def test_conditions(tmp_path, condition):
    (tmp_path / "CMakeLists.txt").write_text(f"if({condition[0]})\nset(R 1)\nelse()\nset(R 0)\nendif()\n")
    assert Project(tmp_path, {"N": "3"}).variables["R"] == str(int(condition[1]))


@pytest.mark.parametrize(
    ("line", "fails"),
    [
        ("[Failed] Case accuracy verification failed!", True),
        ("[ERROR] result error", True),
        ("y: FAIL", True),
        ("mismatches: 12", True),
        ("10 failed", True),
        ("精度比对失败", True),
        ("error ratio: 0.0000, tolerance: 0.0001", False),
        ("mismatch count: 0", False),
        ("12 passed, 0 failed", False),
        ("wrote output/fail_rate.bin", False),
    ],
)
def test_what_counts_as_a_printed_failure(line, fails):
    assert (failure_in(f"starting\n{line}\n") == line) == fails

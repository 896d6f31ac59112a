"""C++ kernels from source to outputs: arguments, scalar access, crashes and compile errors."""

import importlib.util
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.conftest import ROOT
from tests.emulator.harness import CPP_HEADER, launch_of, run_cpp, run_file
from ututil_dumps.base.dtypes import BFLOAT16
from ututil_dumps.base.errors import InputError
from ututil_dumps.formats.writes import read_writes
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Tensor
from ututil_simulators.toolchain.compiler import find_compiler
from ututil_simulators.toolchain.diagnostics import parse_errors

ADD = ROOT / "examples" / "add" / "add_custom.cpp"
X, Y = np.random.default_rng(0).uniform(-9, 9, (2, 16384)).astype(np.float16)
ONE_OUT = {"z": ("int32", 16)}

SCALARS = """
    struct Inner { int16_t small; float gains[3]; };
    struct Outer { bool on; Inner inner; int64_t big; };
    template <typename T> __global__ __aicore__ void k(GM_ADDR z, Outer outer, half scale, GM_ADDR tiling) {
        GET_TILING_DATA(sizes, tiling);
        __gm__ T* raw = (__gm__ T*)z;
        GlobalTensor<T> zGm;
        zGm.SetGlobalBuffer(raw);
        zGm.SetValue(0, outer.on * outer.inner.small);
        raw[1] = outer.inner.gains[1] * (float)scale;
        zGm(2) = outer.big >> 33;
        zGm.SetValue(3, sizes.rows + (TILING_KEY_IS(7) ? sizes.more[1] : 0));
        printf("core %ld has %.1f and %s\\n", GetBlockIdx(), scale, "text");
    }
"""


def run_scalars(folder):
    outer = {"on": True, "inner": {"small": -3, "gains": [0, 8]}, "big": 5 << 33}
    return run_cpp(
        folder,
        SCALARS,
        {},
        {"z": ("float32", 4)},
        kernel={"entry": "k<float>"},
        kernel_args={"scale": 1.5, "outer": outer},
        tiling={"rows": 100, "more": [1, 2]},
        tiling_key=7,
    )


def assert_scalars_are_right(result, folder):
    assert result.outputs["z"].tolist() == [-3, 12, 5, 102]
    assert [(each.core, each.text) for each in result.printed] == [("core0", "core 0 has 1.5 and text\n")]
    (dumps,) = (path for path in folder.iterdir() if path.is_dir())
    writes, lines = read_writes(dumps), {source.pc: source.line for source in result.sources}
    stored = sorted(zip(writes.address - result.addresses["z"], writes.pc, strict=True))
    assert [(offset, lines[pc]) for offset, pc in stored] == [(0, 10), (4, 11), (8, 12), (12, 13)]


def test_arguments_arrive_and_scalar_stores_are_attributed(tmp_path):
    assert_scalars_are_right(run_scalars(tmp_path), tmp_path)


@pytest.mark.parametrize("compiler", ["g++", "clang++", "ziglang"])
def test_other_compilers(tmp_path, monkeypatch, compiler):
    if not (shutil.which(compiler) or importlib.util.find_spec(compiler)):
        pytest.skip(f"{compiler} is not installed")
    monkeypatch.setenv("CXX", f"{sys.executable} -m ziglang c++" if compiler == "ziglang" else compiler)
    find_compiler.cache_clear()
    try:
        assert_scalars_are_right(run_scalars(tmp_path), tmp_path)
    finally:
        find_compiler.cache_clear()


@pytest.mark.parametrize(("soc", "block_dim"), [("Ascend910B1", 8), ("Ascend310B1", 3), ("Ascend910A", 40)])
def test_add_on_any_chip_and_core_count(tmp_path, soc, block_dim):
    result = run_file(
        tmp_path, ADD, {"x": X, "y": Y}, {"z": ("float16", 16384)}, soc=soc, block_dim=block_dim
    )
    assert result.findings == []
    np.testing.assert_array_equal(result.outputs["z"], X + Y)


def test_the_same_launch_gives_the_same_dumps(tmp_path):
    launch = launch_of(ADD, {"x": X, "y": Y}, {"z": ("float16", 16384)}, block_dim=2)
    for name in "ab":
        emulate(launch, tmp_path / name)
    first, second = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "ab")
    assert first == second
    assert b"DataCopy" in first["core1_instr_log.dump"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_a_kernel_as_people_save_it(tmp_path, encoding):
    folder = tmp_path / "算子 #1 'a'"
    folder.mkdir()
    (folder / "值.h").write_text("constexpr int VALUE = 7;\n")
    (folder / "value.h").write_text('#include "值.h"\n')
    text = f"""{CPP_HEADER}#include "value.h"
        #include "acl/acl.h"
        // 核函数
        __global__ __aicore__ void k(GM_ADDR z) {{ *(__gm__ int*)z = VALUE; }}
        int main() {{ aclInit(nullptr); k<<<1, nullptr, stream>>>(z); }}
    """
    (folder / "K.ASC").write_text(text, encoding=encoding, newline="\r\n")
    result = run_file(tmp_path, folder / "K.ASC", {}, {"z": ("int32", 1)})
    assert result.outputs["z"].tolist() == [7]
    assert (str(folder / "K.ASC"), 6) in {(source.file, source.line) for source in result.sources}


def test_an_edited_header_is_rebuilt_and_globals_start_fresh(tmp_path):
    source = '#include "v.h"\nint calls = 0;\n__global__ void k(GM_ADDR z) { *(__gm__ int*)z = V + calls++; }'
    for value in (1, 1, 2):
        (tmp_path / "v.h").write_text(f"#define V {value}\n")
        assert run_cpp(tmp_path, source, {}, {"z": ("int32", 1)}).outputs["z"].tolist() == [value]


CRASHES = """
    __aicore__ int deep(int n) { return deep(n + 1) + 1; }
    __global__ __aicore__ void k(GM_ADDR z, int fault) {
        int* raw = (__gm__ int*)z;
        GlobalTensor<int> unset;
        LocalTensor<int> nowhere;
        if (fault == 0) raw[3000000] = 1;
        if (fault == 1) *(int*)(long)(fault - 1) = 1;
        if (fault == 2) raw[0] = 10 / (fault - 2);
        if (fault == 3) raw[0] = unset.GetValue(0);
        if (fault == 4) ascendc_assert(fault < 4, "fault is %d", fault);
        if (fault == 5) Add(nowhere, nowhere, nowhere, 8);
        if (fault == 6) deep(0);
    }
"""


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (0, "out-of-bounds", "byte 12000000 of z"),
        (1, "crash", "null pointer"),
        (2, "crash", "division by zero"),
        (3, "crash", "null pointer"),
        (4, "crash", "fault < 4 (fault is 4)"),
        (5, "uninitialized", "never assigned"),
        (6, "crash", "stack"),
    ],
)
def test_a_crash_is_a_finding_at_its_line(tmp_path, fault, kind, words):
    result = run_cpp(tmp_path, CRASHES, {}, ONE_OUT, kernel_args=[fault])
    (finding,) = (each for each in result.findings if each.kind != "device-compiler")  # the recursion
    assert (finding.kind, result.outputs) == (kind, {})
    assert words in finding.message
    assert fault == 6 or finding.source.startswith(f"if (fault == {fault})")


@pytest.mark.parametrize("dtype", [np.dtype("float16"), BFLOAT16])
def test_16_bit_scalars_round_like_numpy(tmp_path, dtype):
    source = """
        template <typename T> __global__ void k(GM_ADDR x, GM_ADDR narrow, GM_ADDR wide, int count) {
            for (int i = 0; i < count; i++)
                ((__gm__ float*)wide)[i] = ((T*)narrow)[i] = ((__gm__ float*)x)[i];
        }
    """
    patterns = np.random.default_rng(1).integers(0, 2**32, 4000, np.uint32)
    ties = np.append(patterns & 0xFFFF0000 | 0x8000, patterns & 0xFFFFE000 | 0x1000)
    x = np.append(
        np.append(patterns, ties).view(np.float32), np.float32([0, -0.0, np.inf, 65519, 65520, 2**-25])
    )
    x = x[~np.isnan(x)]
    entry = f"k<ututil::Float16<{8 if dtype == BFLOAT16 else 5}>>"
    outputs = {"narrow": (dtype, len(x)), "wide": ("float32", len(x))}
    result = run_cpp(tmp_path, source, {"x": x}, outputs, kernel={"entry": entry}, kernel_args=[len(x)])
    with np.errstate(over="ignore"):
        expected = x.astype(dtype)
    assert result.outputs["narrow"].tobytes() == expected.tobytes()
    assert result.outputs["wide"].tobytes() == expected.astype(np.float32).tobytes()


def test_tensor_lists_absent_inputs_and_scalar_helpers(tmp_path):
    (tmp_path / "k.cpp").write_text(f"""{CPP_HEADER}#include "kernel_operator_list_tensor_intf.h"
        __global__ void k(GM_ADDR xs, GM_ADDR absent, GM_ADDR z) {{
            ListTensorDesc list(xs);
            uint64_t shape[8];
            TensorDesc<int> desc;
            desc.SetShapeAddr(shape);
            list.GetDesc(desc, 1);
            int64_t values[] = {{list.GetSize(), (int64_t)desc.GetShape(1), desc.GetDataObj().GetValue(5),
                absent == nullptr, GetSFFValue<1>(0x1000000000000100), CountLeadingZero(0x0100000000000020),
                CountBitsCntSameAsSignBit(0x0100000000000020), AlignUp(33, 32),
                min(3, 2L), (int)sqrt(81.0f)}};
            for (int i = 0; i < 10; i++) ((__gm__ int64_t*)z)[i] = values[i];
            GlobalTensor<int64_t> zGm;
            zGm.SetGlobalBuffer((__gm__ int64_t*)z);
            DumpTensor(zGm, 77, 3);
        }}""")
    xs = [
        Tensor(f"x{i}", np.dtype("int32"), shape, np.arange(6).reshape(shape) * i)
        for i, shape in enumerate([(6,), (2, 3)])
    ]
    launch = replace(launch_of(tmp_path / "k.cpp", {}, {"z": ("int64", 10)}), inputs=[xs, None])
    result = emulate(launch, tmp_path / "dumps")
    assert result.outputs["z"].tolist() == [2, 3, 5, 1, 8, 7, 6, 64, 2, 9]
    assert "desc=77" in result.printed[0].text
    assert "[2, 3, 5]" in result.printed[0].text


def test_names_that_the_library_has_and_that_it_leaves_to_the_kernel(tmp_path):
    source = """
        #include "graph/c_types.h"
        using complex64 = uint64_t;
        __global__ void k(GM_ADDR z) {
            Barrier();
            int32_t values[] = {TMP_UB_OFFSET, TMP_UB_SIZE, C_DT_BF16, sizeof(complex64)};
            for (int i = 0; i < 4; i++) ((__gm__ int32_t*)z)[i] = values[i];
        }
    """
    result = run_cpp(tmp_path, source, {}, {"z": ("int32", 4)})
    assert result.outputs["z"].tolist() == [184 * 1024, 8 * 1024, 27, 8]


@pytest.mark.parametrize(("key", "branch"), [(1, 10), (2, 10), (4, 20), (5, 0)])
def test_a_list_of_tiling_keys_is_a_condition(tmp_path, key, branch):
    source = """
        __global__ void k(GM_ADDR z) {
            if (TILING_KEY_LIST(1, 2)) *(__gm__ int*)z = 10;
            else if (TILING_KEY_LIST(3, 4)) *(__gm__ int*)z = 20;
        }
    """
    assert run_cpp(tmp_path, source, {}, {"z": ("int32", 1)}, tiling_key=key).outputs["z"].tolist() == [
        branch
    ]


def test_a_compile_error_starts_at_the_users_line(tmp_path):
    source = "__global__ void k(GM_ADDR z) {\n    int total = lenght;\n}"
    with pytest.raises(InputError, match=r"^\S*kernel.cpp:4: .*lenght.*\n +int total = lenght;"):
        run_cpp(tmp_path, source, {}, ONE_OUT)


@pytest.mark.parametrize("file", ["/op/gated_unit.cpp", "/op/unit.cpp", "/usr/src/app/kernel.cpp"])
def test_an_error_in_a_header_moves_to_the_users_line_whatever_their_file_is_called(file):
    output = f"{file}:7:3:   required from here\n/usr/include/c++/12/array:9:1: error: no way\n"
    assert [(each.file, each.line) for each in parse_errors(output)] == [(file, 7)]


def test_a_syntax_error_is_not_blamed_on_the_emulator(tmp_path):
    with pytest.raises(InputError, match=r"kernel.cpp:\d: expected"):
        run_cpp(tmp_path, "constexpr int N = 1\n__global__ void k(GM_ADDR z) {}", {}, ONE_OUT)


def test_an_entry_named_like_a_library_function(tmp_path):
    source = (
        '#include <math.h>\nextern "C" __global__ void sqrt(GM_ADDR z) { *(__gm__ int*)z = sqrt(49.0f); }'
    )
    assert run_cpp(tmp_path, source, {}, {"z": ("int32", 1)}).outputs["z"].tolist() == [7]


def test_a_shared_tiling_header_may_name_the_hosts_headers(tmp_path):
    (tmp_path / "shared.h").write_text('#include "register/tilingdata_base.h"\nconstexpr int N = 7;\n')
    source = '#include "shared.h"\n__global__ __aicore__ void k(GM_ADDR z) { *(__gm__ int*)z = N; }'
    assert run_cpp(tmp_path, source, {}, {"z": ("int32", 1)}).outputs["z"].tolist() == [7]


def test_names_we_lack_are_listed_at_once(tmp_path):
    source = """
        template <typename T> __aicore__ void work(LocalTensor<T> t) { Gemm(t, t); }
        __global__ void k(GM_ADDR z) {
            LocalTensor<float> t;
            AscendC::Conv2D<float>(t);
            work(t);
        }
    """
    result = run_cpp(tmp_path, source, {}, ONE_OUT)
    assert sorted((each.kind, each.line, each.message) for each in result.findings) == [
        ("unsupported", 3, "Gemm is not emulated"),
        ("unsupported", 6, "Conv2D is not emulated"),
    ]


def test_a_name_that_does_not_exist_is_a_slip_and_not_a_gap(tmp_path):
    source = "__global__ void k(GM_ADDR z) { LocalTensor<float> t; AscendC::Exponential(t, t, 8); }"
    with pytest.raises(InputError, match=r"Exponential is declared nowhere.* Did you mean Exp\?"):
        run_cpp(tmp_path, source, {}, ONE_OUT)


@pytest.mark.parametrize(
    ("parameters", "options", "message"),
    [
        ("GM_ADDR x, GM_ADDR z", {}, r"takes 2 pointers \(x, z\), but the case gives 0 inputs and 1 outputs"),
        ("", {}, "takes 0 pointers"),
        ("GM_ADDR z, int n", {}, "takes n by value"),
        ("GM_ADDR z, int count", {"kernel_args": {"cuont": 1}}, "Did you mean count"),
        ("GM_ADDR z", {"kernel_args": [1]}, "takes 0 arguments by value"),
        ("GM_ADDR z, uint8_t n", {"kernel_args": [256]}, "uint8 in the kernel, which cannot hold 256"),
        ("GM_ADDR z, uint8_t n", {"kernel_args": [1.5]}, "cannot hold 1.5"),
        ("GM_ADDR z, GM_ADDR tiling", {"tiling": {"a; int b": 1}}, "cannot be the name of a struct's field"),
    ],
)
def test_a_launch_that_does_not_fit_the_entry(tmp_path, parameters, options, message):
    with pytest.raises(InputError, match=message):
        run_cpp(tmp_path, f"__global__ void k({parameters}) {{}}", {}, ONE_OUT, **options)

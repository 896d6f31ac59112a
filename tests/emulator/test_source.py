"""Reading a kernel as the compiler does."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.emulator.harness import errors, run_cpp
from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc import kernel_sources
from ututil_simulators.ascendc.entries import choose_entry, find_entries
from ututil_simulators.ascendc.host_code import without_host_code
from ututil_simulators.ascendc.scan import scan_kernel
from ututil_simulators.chips import find_chip
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.preprocessed import Preprocessed
from ututil_simulators.toolchain.source import declarations

NOISE = [
    'constexpr char TEXT[] = "__global__ void in_string() { // ";\n',
    "#pragma pack(1)\n",
    "constexpr char BRACE = '}'; constexpr int MILLION = 1'000'000;\n",
    "struct S { __aicore__ void f() { if (1) {} } };\n",
    "__global__ void only_declared(int* x);\n",
    "int host(int a, S s = {}) { return a; }\n",
    "const std::vector<std::pair<int, int>> host_table = {{1, 2}};\n",
    "struct host_file { std::string name; };\n",
    "\n\n",
]
ENTRY = """namespace ops { template <typename T, int N>
__global__ __aicore__ void __attribute__((noinline)) add(uint8_t* __restrict x, __gm__ T* y,
                               Pair<int*, float> sizes, unsigned int, const uint32_t n = 1 << 2) { use(y); } }
"""
MAIN = "int main() {\n  ops::add<half, 1><<<8, nullptr, stream>>>(x, y);\n}\n"
noise = st.lists(st.sampled_from(NOISE), max_size=6).map("".join)


def parsed(text):
    unit = Preprocessed(f'# 1 "/k.cpp"\n{text}')
    return unit, list(declarations(unit.code))


@given(noise, noise)
def test_the_entry_is_found_whatever_surrounds_it(before, after):
    (entry,) = find_entries(*parsed(before + ENTRY + after), ())
    assert (entry.name, entry.line, entry.is_template) == ("ops::add", before.count("\n") + 2, True)
    assert [(each.name, each.is_pointer, each.is_used) for each in entry.parameters] == [
        ("x", True, False),
        ("y", True, True),
        ("sizes", None, False),
        ("parameter4", False, False),
        ("n", False, False),
    ]


@given(noise, noise)
def test_host_code_goes_and_lines_stay(before, after):
    unit, declared = parsed(before + ENTRY + after + MAIN)
    kept = without_host_code(unit, declared, "/k.cpp")
    assert kept.count("\n") == unit.text.count("\n")
    assert not any(word in kept for word in ("<<<", "main", "host"))
    assert ENTRY in kept
    assert kept.count("__aicore__") == unit.text.count("__aicore__")


def test_a_host_class_keeps_the_types_that_a_kernel_names():
    table = """class Table {
public:
    using Key = long;
    using Row = std::pair<Key, int>;
    Table(aclrtStream stream);
    struct Slot { Key key; };
private:
    std::vector<Slot> slots;
};
"""
    unit, declared = parsed(table + "__global__ void fill(Table::Slot* slots) {}\n" + MAIN)
    kept = " ".join(without_host_code(unit, declared, "/k.cpp").split())
    assert "class Table { public: using Key = long; struct Slot { Key key; }; private: };" in kept


def test_choosing_among_entries():
    entries = list(find_entries(*parsed("__global__ void first() {}\n__global__ void second() {}"), ()))
    for file in ("second.cpp", "second_apt.cpp", "second_arch35.cpp"):
        assert choose_entry(Path(file), entries, None).name == "second"
    with pytest.raises(InputError, match=r"several kernel entries \(first, second\)"):
        choose_entry(Path("other.cpp"), entries, None)
    with pytest.raises(InputError, match="Did you mean second"):
        choose_entry(Path("other.cpp"), entries, "secnod")


@pytest.mark.parametrize(("soc", "line"), [("310P3", 4), ("910B1", 6)])
def test_the_entry_is_the_one_that_this_chip_compiles(tmp_path, soc, line):
    (tmp_path / "k.cpp").write_text(
        "#ifdef __CCE_KT_TEST__\n__global__ void k(int cpu) {}\n#elif __CCE_AICORE__ < 220\n"
        "__global__ void k(int old) {}\n#else\n__global__ void k(int newer) {}\n#endif\n"
    )
    (entry,) = scan_kernel(Kernel(tmp_path / "k.cpp"), find_chip(soc)).entries
    assert entry.line == line


def test_an_entry_made_by_a_macro_in_a_header_with_typedefs(tmp_path):
    (tmp_path / "入口.h").write_text(
        "typedef __gm__ int32_t* Address;\nusing Count = int16_t;\n"
        "#define ENTRY(name, T) __global__ void name##_##T(Count n, Address z, Address tiling) { \\\n"
        "    GET_TILING_DATA(sizes, tiling); z[0] = n * sizes.rows; z[1] = 7 / (n - 3); }\n"
        "ENTRY(scale, int)\n"
        "void start(void* stream) { scale_int<<<1, nullptr, stream>>>(1, 0, 0); }\n"
    )
    source = '#include "入口.h"\n#if __CCE_AICORE__ == 100\nREGISTER_TILING_DEFAULT(Other);\n#endif\n'
    outputs = {"z": ("int32", 2)}
    result = run_cpp(tmp_path, source, {}, outputs, kernel_args=[4], tiling={"rows": 5})
    assert result.outputs["z"].tolist() == [20, 7]
    (crash,) = run_cpp(tmp_path, source, {}, outputs, kernel_args=[3], tiling={"rows": 5}).findings
    assert (crash.kind, Path(crash.file).name, crash.line) == ("crash", "入口.h", 5)


def test_what_only_the_vendors_compiler_takes_keeps_its_meaning(tmp_path):
    source = """
        __aicore__ inline int where(__gm__ int* p) { return 100 + *p; }
        __aicore__ inline int where(__ubuf__ int* local) {
            return 200 + *local;
        }
        template <typename T> struct Reader {
        public:
            __aicore__ T at(__ubuf__ T* p, int) const { return 1; }
            __aicore__ T at(__gm__ T*, int more) const { return 2 + more; }
        };
        template <typename T> __aicore__ T least(T a, T b) { return a < b ? a : b; }
        __global__ __aicore__ void k(__gm__ int* x, __gm__ int* z) {
            TPipe pipe;
            TBuf<TPosition::VECCALC> buffer;
            pipe.InitBuffer(buffer, 32);
            auto* ub = (__ubuf__ int*)buffer.Get<int>().GetPhyAddr();
            *ub = 7;
            z[0] = where(x), z[1] = where(ub), z[2] = Reader<int>().at(ub, 5), z[3] = Reader<int>().at(x, 5);
            DataCopyParams params;
            params.blockLen = 9;
            z[4] = least(params.blockLen, uint16_t(12));
            half h = 2.5;
            bfloat16_t b = 1.5;
            z[5] = 2 * float(*x > 0 ? h : 0), z[6] = 2 * float(*x < 0 ? 1 : b);
            z[7] = 4 * (*x < 0 ? b : 0.25f);
        }
    """
    soft = {"defines": {"UTUTIL_SOFT_HALF": "1"}}
    result = run_cpp(tmp_path, source, {"x": np.int32([3])}, {"z": ("int32", 8)}, kernel=soft)
    assert not errors(result)
    assert result.outputs["z"].tolist() == [103, 207, 1, 7, 9, 5, 3, 1]


def test_sources_are_the_compilers_and_those_of_other_builds(tmp_path):
    (tmp_path / "common").mkdir()
    (tmp_path / "k.cpp").write_text(
        '#include "kernel_operator.h"\n#define TEXT(name) #name\n#include TEXT(a.h)\n'
        '#if TILING_KEY_VAR == 2\n#define PART "c.h"\n#include PART\n#endif\n'
    )
    (tmp_path / "a.h").write_text("#include <b.h>\n")
    for name in ("common/b.h", "c.h", "unused.h"):
        (tmp_path / name).write_text("")
    sources = kernel_sources(Kernel(tmp_path / "k.cpp", include_dirs=(tmp_path / "common",)))
    assert {path.name for path in sources} == {"k.cpp", "a.h", "b.h", "c.h"}

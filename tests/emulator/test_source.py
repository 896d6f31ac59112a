"""Reading a kernel file's text."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc import kernel_sources
from ututil_simulators.launch import Kernel
from ututil_simulators.toolchain.source import choose_entry, code_only, find_entries, without_host_code

NOISE = [
    "// __global__ void in_comment(GM_ADDR x) {\n",
    "/* } __global__ void in_block(int y); 核函数 */",
    'constexpr char TEXT[] = "__global__ void in_string() { // ";\n',
    "#define OPEN { \\\n __global__ void in_macro(\n",
    "constexpr char BRACE = '}'; constexpr int MILLION = 1'000'000;\n",
    "struct S { __aicore__ void f() { if (1) {} } };\n",
    "int host(int a) { return a; }\n",
    "const std::vector<std::pair<int, int>> host_table = {{1, 2}};\n",
    "struct host_file { std::string name; };\n",
    "\n\n",
]
ENTRY = """namespace ops { template <typename T, int N>
__global__ __aicore__ void add(GM_ADDR x, /* out */ __gm__ T* y,
                               Pair<int, float> sizes, uint32_t n = 4) {} }
"""
MAIN = "int main() {\n#if 1\n  ops::add<half, 1><<<8, nullptr, stream>>>(x, y);\n#endif\n}\n"
noise = st.lists(st.sampled_from(NOISE), max_size=6).map("".join)


@given(noise, noise)
def test_the_entry_is_found_whatever_surrounds_it(before, after):
    (entry,) = find_entries(before + ENTRY + after)
    assert (entry.name, entry.line, entry.is_template) == ("ops::add", before.count("\n") + 2, True)
    assert [(each.name, each.is_pointer) for each in entry.parameters] == [
        ("x", True),
        ("y", True),
        ("sizes", False),
        ("n", False),
    ]


@pytest.mark.parametrize(
    ("condition", "device_first"),
    [
        ("ifdef __CCE_KT_TEST__", False),
        ("if defined(ASCENDC_CPU_DEBUG) // for gdb", False),
        ("ifndef ASCENDC_CPU_DEBUG", True),
        ("if !defined(__CCE_KT_TEST__)", True),
    ],
)
def test_the_devices_entry_wins_over_that_for_cpu_debugging(condition, device_first):
    device, cpu = "template <typename T> __global__ void k(GM_ADDR x) {}", "__global__ void k(GM_ADDR x) {}"
    first, second = (device, cpu) if device_first else (cpu, device)
    (entry,) = find_entries(f"#{condition}\n#if A\n#else\n#endif\n{first}\n#else\n{second}\n#endif\n")
    assert (entry.is_template, entry.line) == (True, 5 if device_first else 7)


@given(noise, noise)
def test_host_code_goes_and_lines_stay(before, after):
    text = '#include "acl/acl.h"\n' + before + ENTRY + after + MAIN
    kept = without_host_code(Path("kernel.asc"), text)
    assert kept.count("\n") == text.count("\n")
    assert not any(word in kept for word in ("<<<", "main", "host", "acl"))
    assert ENTRY in kept
    assert "#if 1\n" in kept
    assert code_only(kept).count("__aicore__") == code_only(text).count("__aicore__")


@pytest.mark.parametrize(
    ("condition", "parameter"),
    [
        ("#ifdef __CCE_KT_TEST__", "second"),
        ("#if defined( ASCENDC_CPU_DEBUG ) // why", "second"),
        ("#if 0\n#ifdef OTHER\n#else\n#endif", "second"),
        ("#ifndef __CCE_KT_TEST__", "first"),
        ("#if !defined(__CCE_KT_TEST__)", "first"),
        ("#if 0\n#elif OTHER", "first"),
        ("#if defined(__CCE_KT_TEST__) || OTHER", "first"),
    ],
)
def test_an_entry_in_a_dead_branch_is_passed_over(condition, parameter):
    text = (
        f"{condition}\n__global__ void k(int first) {{}}\n#else\n__global__ void k(int second) {{}}\n#endif"
    )
    (entry,) = find_entries(text)
    assert entry.parameters[0].name == parameter


def test_choosing_among_entries():
    entries = find_entries("__global__ void first() {}\n__global__ void second() {}")
    assert choose_entry(Path("second.cpp"), entries, None).name == "second"
    with pytest.raises(InputError, match=r"several kernel entries \(first, second\)"):
        choose_entry(Path("other.cpp"), entries, None)
    with pytest.raises(InputError, match="Did you mean second"):
        choose_entry(Path("other.cpp"), entries, "secnod")


def test_sources_follow_includes(tmp_path):
    (tmp_path / "common").mkdir()
    (tmp_path / "k.cpp").write_text('#include "kernel_operator.h"\n#include "a.h"\n')
    (tmp_path / "a.h").write_text('#include <b.h>\n#include "a.h"\n')
    (tmp_path / "common" / "b.h").write_text("")
    sources = kernel_sources(Kernel(tmp_path / "k.cpp", include_dirs=(tmp_path / "common",)))
    assert {path.name for path in sources} == {"k.cpp", "a.h", "b.h"}

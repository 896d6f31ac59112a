"""Messages lead to the cause."""

from dataclasses import replace

import numpy as np
import pytest

from tests.emulator.harness import CPP_HEADER, launch_of
from ututil.reports import tables
from ututil.reports.layout import plain
from ututil.reports.terminal.verdicts import Told, brief, full
from ututil.results import CaseResult, CoreResult, Errors, OutputResult
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding, Party
from ututil_simulators.ascendc import names
from ututil_simulators.ascendc.whole_build import build_whole
from ututil_simulators.chips import find_chip
from ututil_simulators.device.emulate import emulate
from ututil_simulators.launch import Kernel

SOURCE = """
__global__ __aicore__ void kernel(GM_ADDR z, int32_t step, uint32_t count) {
    TPipe pipe;
    TQue<TPosition::VECIN, 2> queue;
    TBuf<> small, last;
    GlobalTensor<float> zGm;
    zGm.SetGlobalBuffer((__gm__ float*)z);
    pipe.InitBuffer(small, 1024);
    pipe.InitBuffer(queue, 2, step == 1 ? 96000 : 32);
    pipe.InitBuffer(last, 16384);
    LocalTensor<float> from = small.Get<float>(), to = last.Get<float>();
    Duplicate(from, 0.75f, 64);
    DataCopy(to, from, 64);
    uint8_t repeats = count;
    uint32_t later = step == 5 ? count : 0;
    uint8_t laterRepeats = (uint8_t)(later + 0);
    if (step == 6) repeats = static_cast<uint8_t>(count + 0);
    constexpr int fixed = 300;
    static_assert(static_cast<uint8_t>(fixed) == 44);
    if (step == 3 || step > 4) Duplicate(to, 0.75f, uint64_t(64), repeats, 1, 8);
    PipeBarrier<PIPE_ALL>();
    uint32_t gap = step == 4 ? count - 332 : 0;
    DataCopyPad(zGm, to, DataCopyExtParams{2, 128, 0, gap, 0});
}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("messages")
    (folder / "kernel.cpp").write_text(CPP_HEADER + SOURCE)
    launch = launch_of(folder / "kernel.cpp", {}, {"z": (np.float32, (64,))})
    return lambda step: emulate(replace(launch, kernel_args=[step, 300]), folder / str(step))


def test_a_full_memory_lists_its_buffers_by_size(run):
    (finding,) = run(1).findings
    at = finding.line
    assert finding.message.endswith(
        f"192000 at line {at - 1} (2 buffers), 16384 at line {at}, 1024 at line {at - 2}"
    )


@pytest.mark.parametrize(
    ("step", "spelled"), [(3, "repeats = count"), (5, "(uint8_t)(later"), (6, "static_cast")]
)
def test_a_count_that_wrapped_in_a_variable_or_a_cast_is_named(compiler, run, step, spelled):
    (finding,) = run(step).findings
    assert spelled in finding.source
    assert finding.message.startswith(
        "300 does not fit in 8 bits and becomes 44, which is Duplicate's repeats"
    )


def test_a_stride_below_zero_is_named_before_the_address_that_it_spoils(run):
    first, second = run(4).findings
    assert first.message == "DataCopyPad's dstStride is 4294967264: -32, wrapped in uint32_t"
    assert second.kind == "out-of-bounds"


@pytest.mark.parametrize(
    ("name", "meant"), [("Exponential", "Exp"), ("DataCopyPadd", "DataCopyPad"), ("CopyInn", "CopyIn")]
)
def test_a_slip_gets_the_nearest_name(name, meant):
    assert not names.is_vendors(name)
    assert names.nearest(name, "__aicore__ inline void CopyIn(int turn) {}")[0] == meant


def test_a_call_that_fits_no_form_lists_the_forms(compiler, tmp_path):
    body = "LocalTensor<float> a; LocalTensor<half> b; Add(a, a, b, 8);"
    (tmp_path / "k.cpp").write_text(f"{CPP_HEADER}__global__ __aicore__ void k(GM_ADDR z) {{ {body} }}")

    with pytest.raises(InputError) as refused:
        build_whole(Kernel(tmp_path / "k.cpp"), find_chip("Ascend910B1"))

    forms = str(refused.value).partition("Its forms:\n")[2]
    assert forms.startswith("    Add(LocalTensor<T>")
    assert "conflicting types" in forms.splitlines()[1]
    assert "ututil" not in forms


@pytest.mark.parametrize(
    ("opening", "body", "said"),
    [
        ("", "TPipe pipe;", "3: TPipe needs its namespace: write AscendC::TPipe"),
        (
            CPP_HEADER,
            "auto m = RoundMode::NEAREST;",
            "RoundMode has no NEAREST. It has CAST_NONE, CAST_RINT,",
        ),
        (
            f"{CPP_HEADER}template <typename T> __aicore__ void Absent();",
            "Absent<half>();",
            "5: void Absent<half>() is declared but defined nowhere",
        ),
        (f"{CPP_HEADER}extern int absent;", "*z = absent;", "4: absent is declared but defined nowhere"),
    ],
)
def test_a_slip_that_does_not_build_is_not_blamed_on_the_emulator(compiler, tmp_path, opening, body, said):
    source = f'#include "kernel_operator.h"\n{opening}\n__global__ __aicore__ void k(GM_ADDR z) {{ {body} }}'
    (tmp_path / "k.cpp").write_text(source)

    with pytest.raises(InputError) as refused:
        build_whole(Kernel(tmp_path / "k.cpp"), find_chip("Ascend910B1"))

    assert said in str(refused.value)


def failed_case(name, size, mismatches):
    races = [
        Finding(
            kind="pipe-race",
            file="k.cpp",
            line=9,
            message=f"reads {size} bytes",
            other=Party("writes", line=at, file="k.cpp"),
        )
        for at in (7, 8)
    ]
    cores = [
        CoreResult(core=at, elements=100, mismatches=wrong, worst=Errors())
        for at, wrong in enumerate(mismatches)
    ]
    output = OutputResult(
        name="z",
        dtype="float32",
        shape=(size,),
        rule="exact",
        passed=False,
        mismatches=1,
        attribution="traced",
        elements=size,
        cores=cores,
        reasons=["differs"],
    )
    return CaseResult(
        name=name, status="failed", message="pipe-race at k.cpp:9: reads", findings=races, outputs=[output]
    )


def test_causes_come_first_and_only_once():
    told, in_brief = Told(), Told()
    cases = [failed_case("small", 200, [1, 2]), failed_case("large", 400, [1, 2, 3, 4])]
    first, second = (plain(full(each, told)) for each in cases)

    assert first.index("error: pipe-race") < first.index("differs")
    assert (first.count("error: pipe-race"), first.count("other  writes")) == (1, 2)
    assert "as in small: pipe-race at k.cpp:9" in second
    assert "error: pipe-race" not in second
    assert "differs" in second
    assert "as in small" in [plain(brief(each, in_brief)) for each in cases][1]


def test_a_later_case_leads_with_what_is_new_in_it():
    told, first, second = Told(), failed_case("small", 200, [1]), failed_case("large", 400, [1])
    second.findings.append(Finding(kind="capacity", file="k.cpp", line=3, message="UB is full"))

    assert "capacity at k.cpp:3: UB is full" in [plain(brief(each, told)) for each in (first, second)][1]


def test_one_short_buffer_is_one_finding_and_right_cores_are_not_listed():
    case = failed_case("short", 200, [0, 0])
    case.outputs[0].passed, case.outputs[0].mismatches = True, 0
    case.findings = [
        Finding(
            kind="out-of-bounds", file="k.cpp", line=at, message=f"at {at}", buffer="VECIN buffer of line 2"
        )
        for at in (7, 8, 9)
    ]

    shown = plain(full(case))

    assert (shown.count("error: out-of-bounds"), "max ULP" in shown) == (1, False)
    assert "also   k.cpp:8, k.cpp:9" in shown


def test_cores_that_are_wrong_alike_share_a_row():
    (output,) = failed_case("many", 2000, [49, 50, 51] * 6 + [0, 100]).outputs
    rows = [cells[:3] for cells, _ in tables.by_core(output).rows]
    assert rows == [["0-17", "1,800", "900"], ["18", "100", "0"], ["19", "100", "100"]]

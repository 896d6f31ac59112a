"""How records read in the terminal, above all in a narrow one."""

import numpy as np
from msgspec.structs import replace

from ututil.reports.layout import plain
from ututil.reports.phrases import finding_rows
from ututil.reports.terminal.explanation import history
from ututil.reports.terminal.verdicts import output_detail
from ututil.results import Explained
from ututil.verdict.compare.rules import Rule
from ututil.verdict.outputs import judge_arrays
from ututil_dumps.base.explanation import Explanation, Step, Value
from ututil_dumps.base.findings import Finding

BUFFER = "VECIN buffer of line 19"


def test_a_buffer_is_called_one_once():
    assert finding_rows(Finding(kind="misaligned", message="", buffer=BUFFER)) == [("on", BUFFER)]


def test_the_rest_of_a_wrapped_step_does_not_look_like_a_new_one():
    read = Value(place="x", index=0, dtype="float32", value="1.2579179", origin="input")
    written = replace(read, place=BUFFER)
    step = Step(
        call="DataCopy",
        pipe="MTE2",
        core=0,
        file="rows.cpp",
        line=22,
        source="",
        result=written,
        operands=[read],
    )
    trace = Explanation(output="y", index=0, value=read.value, steps=[step])

    assert plain(history(Explained(trace, "float32")), 50).splitlines()[3:] == [
        "  1.2579179 = DataCopy at rows.cpp:22, into",
        "  |    VECIN buffer of line 19 [0]",
        "  1.2579179 = x[0], an input",
    ]


def test_a_mismatch_keeps_to_one_row_and_its_line_is_still_named():
    output = judge_arrays("y", np.float32([0.7547508]), np.float32([7.5475073]), Rule("exact"))
    output.first_mismatches = [
        replace(output.first_mismatch, file="scale_rows.cpp", line=32, source="Copy();")
    ]

    rows = [line.split() for line in plain(output_detail(output), 45).splitlines() if line]

    assert rows[-4:] == [
        ["index", "actual", "expected", "core"],
        ["0", "0.7547508", "7.5475073", "0"],
        ["scale_rows.cpp:32"],
        ["32", "|", "Copy();"],
    ]

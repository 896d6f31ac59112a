"""Callers in waivers and in every report."""

import msgspec
import pytest

from ututil.verdict.waivers import with_waiver
from ututil_dumps.base.findings import Caller, Finding, Party
from ututil_dumps.base.manifest import Waiver

RACE = Finding(
    kind="pipe-race",
    message="unordered",
    inside=(Caller("/lib/tile.h", 5), Caller("/lib/block.h", 9)),
    file="/op/add.h",
    line=42,
    callers=(Caller("/op/add.h", 27), Caller("/op/add.cpp", 12)),
    other=Party("DataCopy writes", 0, "MTE2", "/op/add.h", 35, (Caller("/op/add.h", 26),)),
)
KERNEL = """\
from ututil import ascendc as ac
def _store(y, local):
    ac.DataCopy(y, local, 8)
def halves(x, y):
    pipe, buffer = ac.TPipe(), ac.TBuf()
    pipe.InitBuffer(buffer, 64)
    local = buffer.Get("float32")
    ac.Duplicate(local, 1.0, 8)
    _store(y, local)
    ac.Duplicate(local[8], 3.0, 8)
    _store(y[8], local[8])
"""
CASES = """\
import numpy as np
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt
ut_case = AscendcOpUt("halves")
tensor = {"dtype": "float32", "format": "ND", "shape": [16]}
ut_case.add_precision_case("all", {
    "params": [tensor | {"param_type": "input"}, tensor | {"param_type": "output"}],
    "calc_expect_func": lambda x, y: [np.ones(16, np.float32)],
    "kernel": "halves.py", "block_dim": 1,
    "waive": [{"kind": "pipe-race", "line": 3, "caller": 9}, {"kind": "pipe-race", "line": 3, "caller": 8}],
})
"""


@pytest.mark.parametrize(
    ("keys", "covers"),
    [
        ({"line": 42, "file": "add.h"}, True),
        ({"line": 5, "file": "tile.h"}, True),  # where it stands if no library is named
        ({"line": 5, "file": "add.h"}, False),
        ({"line": 27}, False),  # `line` never means a caller
        ({"line": 42, "caller": 27}, True),
        ({"caller": {"file": "op/add.cpp", "line": 12}}, True),
        ({"caller": {"file": "add.h", "line": 12}}, False),
        ({"line": 41, "caller": 27}, False),
        ({"caller": 26}, False),
        ({"other_caller": 26}, True),
        ({"other_caller": 27}, False),
    ],
)
def test_what_a_waiver_covers(keys, covers):
    waiver = msgspec.convert({"kind": "pipe-race", **keys}, Waiver)
    assert with_waiver([waiver], RACE).fails_case is not covers


def test_every_report_shows_callers(cli, ututil, tmp_path):
    (tmp_path / "halves.py").write_text(KERNEL)
    (tmp_path / "test_halves_impl.py").write_text(CASES)
    shown = ututil("run", "test_halves_impl.py", "--soc", "910B1").stdout
    assert shown.count("from   halves.py:11") == 2  # the wrong store, and its race
    assert "no finding matches the waiver of pipe-race at line 3, called from line 8" in shown

    case = cli("diff", "model", "--json").case
    first, second = ([{"file": str(tmp_path / "halves.py"), "line": line}] for line in (9, 11))
    found = [(each["line"], each["callers"], bool(each["waived"])) for each in case["findings"]]
    assert found == [(3, first, True), (3, second, False)]
    assert case["outputs"][0]["first_mismatches"][0]["callers"] == second

    assert "called from halves.py:9" in cli("diff", "model", "--explain", "y[0]").text
    assert "halves.py:11" in cli("profile", "model", "--top", "20").text
    cli("report", "model", "-o", "page.html")
    assert "<dt>from</dt><dd>halves.py:11</dd>" in (tmp_path / "page.html").read_text()

"""Cells, tables, value ranges and the selection. Nothing is built."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ututil.cases.case import Case, TensorSpec
from ututil.cases.data import random_values
from ututil.cases.inferred import load_cases as inferred_cases
from ututil.cases.msopst.functions import split_reference
from ututil.cases.production.cells import parse_cell
from ututil.cases.production.selection import USUAL_COUNT, Row, select
from ututil.cases.production.table import read_table, spread
from ututil.cases.production.values import source_of
from ututil.running.reported_shapes import reported_shape_findings
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError
from ututil_simulators.emulator.python.sources import is_installed

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)
HEADER = "testcase_name,input_shapes,input_dtypes,output_shapes,output_dtypes,remark"
ROW = """one,"((4, 8),)","('float32',)","((4, 8),)","('float32',)",尾块"""


@given(VALUES)
def test_a_cell_reads_as_python_wrote_it(value):
    assert parse_cell(repr(value)) == value


def test_cells_as_tools_and_spreadsheets_spell_them():
    assert parse_cell(' (float("-inf"), np.inf, TRUE, 1.00E-05) ') == (-math.inf, math.inf, True, 1e-5)
    assert math.isnan(parse_cell("nan"))


@pytest.mark.parametrize("text", ["open('made', 'w')", "9**9**9", "(" * 999, "(4，8)", "-'a'", "{**{}}"])
def test_a_cell_is_never_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="is not a number"):
        parse_cell(text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff{HEADER}\r\n{ROW}\r\n,,,,,\r\n".encode(),
        f"{HEADER.upper()},,\n\n{ROW},,\n".encode("gbk"),
        f"{HEADER.replace(',', ';')}\none;((4, 8),);('float32',);((4, 8),);('float32',);\n".encode(),
    ],
)
def test_a_table_saved_by_a_spreadsheet(content, tmp_path):
    (tmp_path / "ttk.csv").write_bytes(content)
    (line,) = read_table(tmp_path / "ttk.csv")
    assert (line.text("testcase_name"), line.shapes("input_shapes")) == ("one", [(4, 8)])
    assert (line.value("output_dtypes"), line.has_spare_cells) == (("float32",), False)


def test_items_spread_over_lists_of_tensors():
    shapes = [[(2,), (3,)], None, (4,)]
    assert spread(("a",), shapes) == [["a", "a"], ["a"], ["a"]]
    assert spread((("a", "b"), None, "c"), shapes) == [["a", "b"], [None], ["c"]]
    assert spread(("a", "b", None, "c"), shapes) == [["a", "b"], [None], ["c"]]
    assert spread(((0, 1), (2, 3)), shapes, depth=1) == [[(0, 1), (0, 1)], [(2, 3)], [(2, 3)]]


def test_a_range_is_closed_and_has_its_further_values():
    def values(bounds, dtype):
        source = source_of(bounds, np.dtype(dtype), (400,), ends=True)
        return random_values(source, np.dtype(dtype), (400,), np.random.default_rng(0))

    assert set(values((0, 3), "int32")) == {0, 1, 2, 3}
    assert set(values((1, 2, -7), "int8")) == {1, 2, -7}
    whole = np.abs(values((-math.inf, math.inf), "float16"))
    assert np.isinf(whole).any() and (whole < 0.01).any() and (np.isfinite(whole) & (whole > 1000)).any()
    assert np.isnan(source_of((math.nan, math.nan), np.dtype("float32"), (3,), ends=True)).all()


@given(st.lists(st.tuples(st.integers(1, 10**5), st.sampled_from("abc")), max_size=40), st.integers(0, 9))
def test_the_selection_has_the_smallest_of_each_dtype(drawn, seed):
    rows = [
        Row(Case(name=str(index), short_name="", op_type="", file=Path()), size, (dtype,))
        for index, (size, dtype) in enumerate(drawn)
    ]
    cases = select(rows, seed)
    chosen = [drawn[int(case.name)] for case in cases if not case.is_extra]
    assert (len(cases), len(chosen)) == (len(rows), min(len(rows), USUAL_COUNT))
    assert [size for size, _ in chosen] == sorted(size for size, _ in chosen)
    assert all(min(each for each in drawn if each[1] == dtype) in chosen for _, dtype in drawn)
    assert [case.is_extra for case in select(rows, seed)] == [case.is_extra for case in cases]


@pytest.mark.parametrize("path", ["/home/someone/op/golden.py", r"D:\work\op\golden.py"])
def test_a_golden_of_another_machine_is_found_beside_the_file(path, tmp_path):
    (tmp_path / "golden.py").touch()
    assert split_reference(f"{path}:add", tmp_path) == (tmp_path / "golden.py", "add")
    assert split_reference("sub/golden.py:add", tmp_path)[0] == tmp_path / "sub/golden.py"


def test_a_gtest_is_not_the_kernel(tmp_path):
    entry = "__global__ __aicore__ void twice(GM_ADDR x, GM_ADDR y) {}\n"
    files = {
        "op_kernel/twice.cpp": entry,
        "tests/check_twice.cpp": f"#include <gtest/gtest.h>\n{entry}",
        "tests/gen_data.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (case,) = inferred_cases(tmp_path / "tests/gen_data.py", Settings())
    assert case.kernel == tmp_path / "op_kernel/twice.cpp"


def test_a_package_in_a_target_folder_counts_as_installed(tmp_path, monkeypatch):
    (tmp_path / "big-1.dist-info").mkdir()
    (tmp_path / "big-1.dist-info/RECORD").write_text("big/__init__.py,,\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert is_installed(f"{tmp_path}/big/part.py")
    assert not is_installed(f"{tmp_path}/golden.py")


@pytest.mark.parametrize(("rank", "word"), [(2, "uint32"), (2, "uint64"), (2 + 2**31, "uint64")])
def test_a_reported_shape_must_hold_the_goldens_elements(rank, word):
    output = TensorSpec("y", np.dtype("int32"), (2, 5), declared={"shape_is_open": True})
    case = Case(name="", short_name="", op_type="", file=Path(), outputs=[output])

    def findings(*sizes):
        words = np.zeros(9, np.uint64)
        words.view(word)[:3] = rank, *sizes
        return reported_shape_findings(case, {"output shapes": words})

    assert not findings(2, 5)
    assert [each.kind for each in findings(2, 6)] == ["inference"]

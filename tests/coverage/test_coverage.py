import json
import shutil

import pytest

from tests.coverage.gain_operator import HOST, KERNEL, marked, write_operator


@pytest.fixture(scope="module")
def operator(tmp_path_factory):
    """One folder for all, so that they share their builds."""
    folder = tmp_path_factory.mktemp("gain")
    write_operator(folder, plain=False, negated=True)
    return folder


@pytest.mark.parametrize("compiler", ["", "g++"] if shutil.which("clang++") else [""])
def test_one_case_misses_exactly_the_marked_lines_and_branches(operator, ututil, compiler):
    done = ututil("run", "-c", "plain", "--cov", "--json", "-j1", cwd=operator, env={"CXX": compiler})
    coverage = json.loads(done.stdout)["coverage"]
    assert done.returncode == 0 and coverage["missed_tiling_keys"] == [2, 3, 4]
    for file, source in zip(coverage["files"], (KERNEL, HOST), strict=True):
        assert file["missed"] == marked(source, "missed")
        assert [way["line"] for way in file["missed_branches"]] == marked(source, "partial")


def test_cases_add_up_in_the_terminal_the_page_and_lcov(operator, ututil):
    done = ututil("run", "--cov_report=html", "--html", "page.html", "-j1", cwd=operator)
    assert "keys never reached   3, 4\n" in done.stdout
    page = (operator / "page.html").read_text()
    assert "Run&lt;1&gt;((__gm__ float*)x, (__gm__ float*)y, count - 1);  // missed<em>never run" in page
    host = (operator / "cov_report/coverage.info").read_text().split("end_of_record")[1].split()
    assert {"DA:9,1", "DA:12,0", "BRF:4", "BRH:3"} <= set(host)
    refused = ututil("run", "--lcov", "golden.py", cwd=operator)
    assert refused.returncode == 2 and "def gain" in (operator / "golden.py").read_text()


def test_the_sweep_finds_an_attribute_and_a_length_and_lists_the_rest(operator, ututil):
    done = ututil("sweep", "-c", "plain", "--cov", "--only", "dtypes", "--all", "--json", "-j1", cwd=operator)
    (sweep,) = json.loads(done.stdout)["sweeps"]
    assert "'negate': True" in sweep["key_calls"]["2"] and "[777]" in sweep["key_calls"]["3"]
    assert sweep["code_coverage"]["missed_tiling_keys"] == [4]
    assert sweep["failures"][0]["smallest"].startswith("float32 [777]")  # that key drops an element
    assert sweep["failures"][0]["reproduced"]

"""The example, as a user runs it."""

import json
import re
import shutil

from tests.conftest import ROOT


def test_the_example_passes_and_a_wrong_value_is_traced_to_its_thread(ututil, tmp_path):
    shutil.copytree(ROOT / "examples/histogram", tmp_path, dirs_exist_ok=True)
    assert ututil("run").returncode == 0

    kernel = tmp_path / "histogram.asc"
    kernel.write_text(
        kernel.read_text().replace("own[threadIdx.x] = 0", "own[threadIdx.x] = threadIdx.x == 77")
    )
    (case,) = json.loads(ututil("run", "--json").stdout)["cases"]
    wrong = case["outputs"][0]["first_mismatch"]
    assert (wrong["index"], wrong["core"], wrong["thread"], wrong["line"]) == (77, 7, 77, 16)
    assert re.search(r"7 +77 +histogram.asc:16", ututil("diff", case["dump_dir"]).stdout)

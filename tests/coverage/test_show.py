import json

import numpy as np

from tests.conftest import ROOT


def test_show_gives_the_tile_of_the_chosen_core_and_iteration(tmp_path, ututil):
    assert ututil("run", ROOT / "examples/add", "--block-dim", "8", "-j1").returncode == 0
    source = (ROOT / "examples/add/add_custom.cpp").read_text().split("\n")
    line = next(number for number, text in enumerate(source, 1) if "Add(zLocal" in text)
    done = ututil(
        "show", f"add_custom.cpp:{line}", "--core", "3", "--iteration", "2", "--save", "seen", "--json"
    )
    look = json.loads(done.stdout)
    assert (look["core"], look["iterations"]) == ("core3", 8)

    x, y = (np.fromfile(next(tmp_path.rglob(f"*input{n}.bin")), np.float16).reshape(8, 8, 256) for n in "01")
    tensors = {each["name"]: each for each in look["calls"][0]["tensors"]}
    assert np.array_equal(np.array(tensors["src1"]["values"], np.float16), y[3, 2])
    assert np.array_equal(np.load(tmp_path / tensors["dst"]["saved"]), x[3, 2] + y[3, 2])
    assert f"{line}, " in ututil("show", f"add_custom.cpp:{line + 1}").stderr  # the nearest lines with a call

"""What `pip install` puts on a user's path."""

import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_the_wheel_installs_only_our_own_names(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    names = zipfile.ZipFile(wheel).namelist()
    top = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert top == {"ututil", "ututil_simulators", "ututil_dumps"}
    assert "ututil_simulators/ascendc/include/kernel_operator.h" in names

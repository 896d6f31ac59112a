"""Runs each way of each kernel in kernels/."""

import functools
import re
from pathlib import Path

import pytest

from tests.advice.following import Outcome, counting, judge
from tests.emulator.harness import launch_of
from ututil_simulators.device.device import Device

KERNELS = Path(__file__).with_name("kernels")
FOLLOWING = re.compile(r"^// advice: (.*)\nFOLLOW\((\w+)(.*)", re.M)


def each_way():
    for path in sorted(KERNELS.glob("*.cpp")):
        for number, (advice, name, rest) in enumerate(FOLLOWING.findall(path.read_text())):
            options = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", rest)}
            for way in range(options.get("ways", 1) + 1):
                yield pytest.param(path, number, advice, way, options, id=f"{name}-{way}")


@pytest.fixture(scope="module")
def device_for():
    return functools.cache(lambda path: Device())


@pytest.mark.parametrize(("path", "number", "advice", "way", "options"), list(each_way()))
def test_following_the_advice(device_for, path, number, advice, way, options):
    x = counting(options.get("length", 256))
    launch = launch_of(
        path,
        {"x": x},
        {"z": (x.dtype, x.shape)},
        soc="Ascend950" if "950" in path.name else "Ascend910B1",
        block_dim=options.get("cores", 1),
        auto_sync=bool(options.get("auto_sync", 1)),
        workspace=4096,
        kernel_args=[len(x), number, way],
    )

    result = device_for(path).launch(launch)

    judge(advice, way, Outcome(result.findings, result.outputs.get("z"), 2 * x))

import os
import textwrap
from pathlib import Path

import pytest

from ututil.running import tasks
from ututil.running.job import Job
from ututil.settings import load_settings

KERNEL = """\
from ututil import ascendc as ac

def add(x, y, z, bias=0, count=16):
    if ac.GetBlockIdx() == 0:
        for i in range(count):
            z.SetValue(i, x.GetValue(i) + y.GetValue(i) + bias)
"""

HEADER = """\
import numpy as np
from op_test_frame.common.precision_info import PrecisionStandard
from op_test_frame.ut.ascendc_op_ut import AscendcOpUt

ut_case = AscendcOpUt("add")

def tensor(role, dtype="float32", shape=(16,), **keys):
    return {"param_type": role, "dtype": dtype, "shape": shape, **keys}

def add(x, y, z):
    return x["value"] + y["value"]

def case(name=None, golden=add, soc="all", params=None, **keys):
    params = params or [tensor("input"), tensor("input"), tensor("output")]
    ut_case.add_precision_case(soc, {"case_name": name, "params": params, "calc_expect_func": golden, **keys})

"""


class Project:
    """A user's folder, whose cases run in this process."""

    def __init__(self, root):
        self.root = root
        self.write("add.py", KERNEL)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def cases(self, body, name="test_add_impl.py"):
        return self.write(name, HEADER + textwrap.dedent(body))

    def jobs(self, path, settings):
        generation = os.urandom(4).hex()
        return [
            Job(case=case, name=case.name, soc=settings.soc[0], mode="pv", generation=generation)
            for case in tasks.list_cases(Path(path).absolute(), settings, generation)
        ]

    def load(self, path, **flags):
        settings = load_settings(**flags)
        return [tasks.load_case(job, settings) for job in self.jobs(path, settings)]

    def run(self, path, **flags):
        settings = load_settings(simulator="emulator", **flags)
        return [tasks.run(job, settings) for job in self.jobs(path, settings)]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)

"""A real Dask scheduler and two worker processes, on loopback."""

import json
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import psutil
import pytest

from tests.running.test_command import is_gone, wait_for
from ututil.running.session import Session
from ututil.settings import load_settings
from ututil.verdict.case import judge

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("cluster")
    local = distributed.LocalCluster(
        n_workers=0,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={
            "dashboard_address": "127.0.0.1:0"
        },  # its health page listens even with no dashboard
    )
    command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, "--nthreads=1"]
    command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0", "--no-nanny"]
    workers = [subprocess.Popen([*command, f"--local-directory={home}"], cwd=home) for _ in range(2)]
    yield local.scheduler_address, workers
    for worker in workers:
        worker.kill()
        worker.wait()
    local.close()


def verdicts(cases):
    return [
        (case["name"], case["status"], case["message"], case["outputs"], case["dump_dir"]) for case in cases
    ]


def test_verdicts_equal_a_local_runs_though_a_worker_is_killed(project, cluster, tmp_path_factory):
    address, workers = cluster
    marker = tmp_path_factory.mktemp("marker") / "pid"
    np.arange(16, dtype="float32").tofile("x.bin")
    project.write("cases/helper.py", "def plus(a, b): return a + b")
    project.write("extra/table.txt", "0")
    project.write("ututil.toml", 'kernel = "add.py"\nextra_files = "extra"')
    body = f"""
    import helper, os, time
    def first_time_slow(x, y, z):
        assert os.getcwd() != {str(project.root)!r} or os.path.exists({str(marker)!r})
        if not os.path.exists({str(marker)!r}):
            open(f"{marker}-{{os.getpid()}}", "w").close()
            open({str(marker)!r}, "w").close()
            time.sleep(600)
        return helper.plus(x["value"], y["value"]) + int(open("extra/table.txt").read())
    case("retried", first_time_slow)
    saved = tensor("input", data_path="x.bin")
    case("wrong", params=[saved, tensor("input"), tensor("output")], kernel_args=[1])
    case("raises", lambda x, y, z: 1 / 0)
    """
    project.cases(body, "cases/test_add_impl.py")

    command = [sys.executable, "-m", "ututil", "run", "--scheduler", address, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            wait_for(lambda: marker.exists() or process.poll() is not None)
            pid = int(next(marker.parent.glob("pid-*")).name[4:])
            above = {parent.pid for parent in psutil.Process(pid).parents()}
            next(worker for worker in workers if worker.pid in above).kill()
            cases = json.loads(process.communicate(timeout=240)[0])["cases"]
        finally:
            process.kill()
    wait_for(lambda: is_gone(pid))

    assert [case["status"] for case in cases] == ["passed", "failed", "error"]
    assert judge(Path(cases[1]["dump_dir"])).outputs[0].first_mismatch.file == str(project.root / "add.py")
    assert len(list(Path(".ututil/store").rglob("*.h5"))) == 3
    local = json.loads(msgspec.json.encode(Session(load_settings(jobs=1)).run()))
    assert verdicts(cases) == verdicts(local)

"""What the first release (a5121f2: manifest 1, store 1) wrote still opens, whole, with the same verdicts.

`project.tar.gz` holds two small kernels, five cases, and all that this release left beside them:

    ututil run test_rows_impl.py --soc 910B1                       # model/, data/ and .ututil/store/
    ututil diff model --json > verdicts.json
    ututil diff model --case '*wrong*' --explain y --json > explained.json
    ututil ingest model --json > ingested.json

Never write it again with a later release. A later release may add fields, but may not change these.
"""

import json
import tarfile
from pathlib import Path

import h5py
import msgspec
import numpy as np
import pytest

from tests.verdict.conftest import cli  # noqa: F401
from ututil_dumps.base.manifest import read_manifest
from ututil_dumps.store.stored import StoredRun

WRITTEN_IN = "/tmp/released-project"
CASES = "model/pv/rows/rows_pre_static_"
NAMES = ["mixed", "race", "st", "waived", "wrong"]


@pytest.fixture(autouse=True)
def project(tmp_path):
    with tarfile.open(Path(__file__).with_name("project.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    # A replay finds the kernel by its absolute path.
    for path in [*tmp_path.glob("model/**/manifest.json"), *tmp_path.glob("*.json")]:
        path.write_text(path.read_text().replace(WRITTEN_IN, str(tmp_path)))


def as_far_as(old, new):
    """`new` without the keys that `old` lacks."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def assert_keeps(old, new):
    assert as_far_as(old, json.loads(msgspec.json.encode(new))) == old


def stored(folder, name):
    (path,) = folder.glob(f".ututil/store/rows_pre_static_{name}-*/*.h5")
    return path


def test_the_verdicts_are_the_same(cli, tmp_path):  # noqa: F811
    ran = cli("diff", "model", "--json")
    assert [case["status"] for case in ran.document["cases"]] == [
        "passed",
        "failed",
        "passed",
        "passed",
        "failed",
    ]
    assert_keeps(json.loads((tmp_path / "verdicts.json").read_text()), ran.document)


def test_a_run_is_replayed_from_its_manifest(cli, tmp_path):  # noqa: F811
    ran = cli("diff", "model", "--case", "*wrong*", "--explain", "y", "--json")
    assert_keeps(json.loads((tmp_path / "explained.json").read_text()), ran.document)


@pytest.mark.parametrize("name", NAMES)
def test_manifest_and_store_open_whole(tmp_path, name):
    folder = tmp_path / f"{CASES}{name}"
    written = json.loads((folder / "manifest.json").read_text())
    assert written["format"] == 1
    assert_keeps(written, read_manifest(folder))
    with StoredRun(stored(tmp_path, name)) as run, h5py.File(run.path) as raw:
        assert raw.attrs["format"] == 1
        assert_keeps(json.loads(raw["manifest"][()]), run.manifest)
        assert_keeps(json.loads(raw["summary"][()]), run.summary)
        by_core = [run.instructions(core.core) for core in run.summary.cores]
        for column in ("issue", "retire", "pc", "pipe", "name"):
            read = np.concatenate([getattr(rows, column) for rows in by_core])
            assert read.tolist() == raw["instructions"][column][()].tolist()
        operands = "".join(rows.operands(row) for rows in by_core for row in range(len(rows)))
        assert operands.encode() == raw["instructions/operands"][()].tobytes()
        assert run.writes().address.tolist() == raw["writes/address"][()].tolist()
        assert run.output("y").tobytes() == (folder / written["tensors"][1]["file"]["path"]).read_bytes()


def test_the_tree_is_ingested_alike_into_the_old_store(cli, tmp_path):  # noqa: F811
    old = json.loads((tmp_path / "ingested.json").read_text())["runs"]
    new = cli("ingest", "model", "--json").document["runs"]
    assert_keeps([run["summary"]["cores"] for run in old], [run["summary"]["cores"] for run in new])
    with h5py.File(new[0]["path"]) as raw:
        assert raw.attrs["format"] == 2


def test_a_stored_run_is_a_baseline(cli, tmp_path):  # noqa: F811
    ran = cli("diff", f"{CASES}st", "--against", stored(tmp_path, "st"), "--structure", "graph", "--json")
    assert (ran.status, ran.case["outputs"][0]["elements"]) == (0, 32)


def test_the_page_and_the_profile_read_the_tree(cli, tmp_path):  # noqa: F811
    cli("report", "model", "-o", "page.html")
    assert "twice.cpp:20" in (tmp_path / "page.html").read_text()
    assert "Muls" in cli("profile", f"{CASES}wrong", "--json").text

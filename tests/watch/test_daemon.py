"""Real processes on real files."""

import random
import shutil
import signal
import threading
import time

import pytest

from tests.dumps.samples import loop, store_contents, write
from tests.verdict.trees import emulated_run, noise, tiled
from tests.watch.conftest import until
from ututil_dumps.store.folders import ingest_tree


def files_under(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()
    }


@pytest.mark.parametrize("how", [[], ["--poll"]])
def test_it_follows_a_tree_that_comes_goes_and_is_renamed_into_place(tmp_path, watch, how):
    watcher = watch("--json", *how)
    emulated_run(tmp_path, noise(64), noise(64), name="first")
    assert watcher.record()["status"] == "passed"

    shutil.rmtree(tmp_path / "model")
    emulated_run(tmp_path, noise(64, seed=1), noise(64), name="second")
    assert watcher.record()["status"] == "failed"

    emulated_run(tmp_path / "aside", noise(64), noise(64), name="third")
    shutil.copytree(tmp_path / "aside/data", tmp_path / "data", dirs_exist_ok=True)
    (tmp_path / "model/pv").rename(tmp_path / "old")
    (tmp_path / "aside/model/pv").rename(tmp_path / "model/pv")
    assert watcher.record()["dump_dir"] == "model/pv/add/third"
    emulated_run(tmp_path, noise(64, seed=2), noise(64), name="third")
    until(lambda: watcher.record()["status"] == "failed")

    assert watcher.stop(signal.SIGINT if how else signal.SIGTERM) == 0
    assert len(store_contents(tmp_path / ".ututil/store")) == 4
    assert "stopped by SIG" in (tmp_path / ".ututil/store/watch.log").read_text()


def test_it_catches_up_in_plain_lines_and_shares_its_store_with_all_but_watchers(tmp_path, watch, ututil):
    wrong = noise(64)
    wrong[20] = -1
    emulated_run(tmp_path, wrong, noise(64), tiled(64, 4, 8))
    watcher = watch()
    assert "4 cores, 8 instructions  wrong cores: 1" in watcher.line("FAILED", "add_one")
    second = ututil("watch", "model")
    assert (second.returncode, f"process {watcher.process.pid}" in second.stderr) == (2, True)
    assert ututil("profile", "model").returncode == 0
    before = store_contents(tmp_path / ".ututil/store")
    shutil.move(tmp_path / ".ututil", tmp_path / "removed")
    until(lambda: store_contents(tmp_path / ".ututil/store") == before)


def dribble(files, target, rng):
    """Write the files in random pieces and order; a manifest may well come before its dumps."""
    left = dict(files)
    while left:
        name = rng.choice(sorted(left))
        size = rng.choice([1, 50, 500, 5000])
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with (target / name).open("ab") as file:
            file.write(left[name][:size])
        left[name] = left[name][size:]
        if not left[name]:
            del left[name]
        time.sleep(rng.random() * 0.03 if rng.random() < 0.995 else 1)


def test_killed_at_random_while_a_tree_dribbles_in_it_ends_with_the_store_of_one_ingest(tmp_path, watch):
    rng, source, store = random.Random(7), tmp_path / "source", tmp_path / ".ututil/store"
    for number in range(5):
        emulated_run(source, noise(64), noise(64), tiled(64, 2, 8), name=f"case{number}")
    write(source / "model/ca/add/real", loop(300, 0))
    files = files_under(source)
    writer = threading.Thread(target=dribble, args=(files, tmp_path, random.Random(8)))
    writer.start()
    while writer.is_alive():
        watcher = watch("--json")
        time.sleep(rng.random())
        watcher.stop(signal.SIGKILL)
        store_contents(store)  # Every stored run opens.

    watcher, statuses = watch("--json"), {}
    while statuses != {f"case{number}": "passed" for number in range(5)} | {"real": "unconfirmed"}:
        record = watcher.record()
        statuses[record["name"]] = record["status"]
    assert watcher.stop() == 0
    ingest_tree(tmp_path / "model", tmp_path / "at once")
    assert store_contents(store) == store_contents(tmp_path / "at once")
    assert not list(store.rglob("*.part"))
    assert all((tmp_path / name).read_bytes() == content for name, content in files.items())

import json
import os
import re
import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.conftest import ROOT
from tests.dumps.samples import CORE, RETIRE, contents, line, loop, store_contents, write
from tests.verdict.trees import emulated_run, noise, op_ut_run_tree, report_case
from ututil_dumps.base.errors import InputError
from ututil_dumps.formats.tree import find_runs, look
from ututil_dumps.store import hdf5
from ututil_dumps.store.folders import StoreError, earlier_runs, ingest, ingest_tree, stored_runs
from ututil_dumps.store.stored import StoredRun


def age(folder, seconds):
    for path in folder.iterdir():
        os.utime(path, (then := path.stat().st_mtime - seconds, then))


def test_runs_are_found_at_any_depth_but_not_in_hidden_folders_or_twice(tmp_path):
    runs = [write(tmp_path / name, {RETIRE: []}) for name in ("OPPROF_1/dump", "模型/pv/op/case")]
    write(tmp_path / ".aside", {RETIRE: []})
    write(tmp_path / "web", {"manifest.json": '{"name": "not ours"}'})
    damaged = write(tmp_path / "z", {"manifest.json": "{"})
    (tmp_path / "OPPROF_1/loop").symlink_to(tmp_path)
    assert find_runs(tmp_path) == sorted([*runs, damaged])
    with pytest.raises(InputError, match="no such folder"):
        find_runs(tmp_path / "absent")


def test_only_the_manifest_or_a_newer_report_of_the_case_means_finished(tmp_path):
    run = emulated_run(tmp_path / "a", noise(8), noise(8))
    assert look(run).state == "finished"
    with (run / "core0_instr_log.dump").open("a") as file:
        file.write("more")
    assert look(run).state == "running"
    age(run, 600)
    assert look(run).state == "unconfirmed"

    run = op_ut_run_tree(tmp_path / "b", [(noise(8), noise(8))], [[]])
    assert look(run).state == "finished"
    age(tmp_path / "b/report", 600)
    assert look(run).state == "running"
    (tmp_path / "b/report/.ut_test_report").unlink()
    report_case(tmp_path / "b", "another_case", [], {})
    assert look(run).state == "running"


def test_ingesting_twice_does_nothing(tmp_path):
    run = write(tmp_path / "run", loop(20))
    first = ingest(run, tmp_path / "store")
    before = first.path.stat()
    second = ingest(run, tmp_path / "store")
    assert (first.new, second.new, second.summary) == (True, False, first.summary)
    assert (second.path.stat().st_mtime_ns, second.path.stat().st_ino) == (before.st_mtime_ns, before.st_ino)


def test_earlier_runs_are_kept_up_to_the_limit_with_their_outputs(tmp_path):
    store = tmp_path / "store"
    for seed in range(4):
        run = emulated_run(
            tmp_path, noise(8, "bfloat16", seed).reshape(2, 4), noise(8), seed=seed, started=seed
        )
        age(run, 10 - seed)
        mine = ingest(run, store, keep=3).path.with_name("mine.h5")
        mine.touch()
    assert (len(stored_runs(store, run)), mine.exists()) == (3, True)
    with StoredRun(earlier_runs(store, run)[0]) as before:
        assert before.manifest.seed == 2
        assert np.array_equal(before.output("z"), noise(8, "bfloat16", 2).reshape(2, 4))


def test_outputs_that_are_too_large_or_stale_are_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(hdf5, "MAX_OUTPUT_BYTES", 100)
    with StoredRun(ingest(emulated_run(tmp_path, noise(26), None), tmp_path / "store").path) as large:
        assert large.output("z") is None
    run = emulated_run(tmp_path, noise(8), None, name="small")
    tensor = tmp_path / "data/add/small_z.bin"
    tensor.write_bytes(bytes(32))
    assert ingest(run, tmp_path / "store").summary.missing_outputs == ["z"]
    assert not ingest(run, tmp_path / "store").new
    tensor.write_bytes(noise(8).tobytes())
    assert ingest(run, tmp_path / "store").summary.missing_outputs == []


def test_a_run_caught_half_written_is_replaced_but_an_earlier_whole_one_is_kept(tmp_path):
    store, end = tmp_path / "store", line(99, name="END")
    for lines, kept in (
        ([line(1)], 1),
        ([line(1), end], 1),
        ([line(1), end, line(100), end], 1),
        ([line(2), end], 2),
    ):
        run = write(tmp_path / "run", {RETIRE: lines})
        ingest(run, store)
        assert len(stored_runs(store, run)) == kept


def test_a_report_confirms_the_stored_run_without_doubling_it(tmp_path):
    run = write(tmp_path / "model/ca/add/one", loop(5))
    assert not ingest(run, tmp_path / "store").finished
    report_case(tmp_path, "one", [], {})
    confirmed = ingest(run, tmp_path / "store")
    assert (confirmed.finished, stored_runs(tmp_path / "store", run)) == (True, [confirmed.path])


def test_a_large_run_is_stored_like_a_small_one(tmp_path, monkeypatch):
    run = write(tmp_path / "run", loop(200) | {"core1_instr_log.dump": [line(1)]})
    whole = ingest(run, tmp_path / "a")
    monkeypatch.setattr(hdf5, "_BUFFER_BYTES", 1)
    monkeypatch.setattr("ututil_dumps.store.stored._PIECE_ROWS", 7)
    pieces = ingest(run, tmp_path / "b")
    assert contents(pieces.path) == contents(whole.path)
    with StoredRun(pieces.path) as stored:
        operands = [piece.operands(n) for piece in stored.instruction_pieces(CORE) for n in range(len(piece))]
    assert sorted(operands) == sorted(f"X:{n}," for n in range(200))


@pytest.mark.parametrize("room", [0, 3000, 20_000])
def test_a_full_disk_is_a_message_and_loses_nothing(tmp_path, room):
    store = tmp_path / "store"
    run = emulated_run(tmp_path, noise(8), None)
    ingest(run, store, keep=1)
    before = store_contents(store)
    emulated_run(tmp_path, noise(9000), None, started=1)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(StoreError, match="cannot write to the store: File too large"):
            ingest(run, store, keep=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (store_contents(store), list(store.rglob("*.part"))) == (before, [])
    assert ingest(run, store).new


def test_a_damaged_file_is_stored_again_and_a_newer_format_is_left_alone(tmp_path):
    run = write(tmp_path / "run", loop(5))
    path = ingest(run, tmp_path / "store").path
    path.write_bytes(b"")
    assert ingest(run, tmp_path / "store").new
    with h5py.File(path, "r+") as file:
        file.attrs["format"] = 99
    with pytest.raises(InputError, match="newer ututil"):
        ingest(run, tmp_path / "store")


def test_one_bad_run_does_not_stop_the_tree(tmp_path):
    write(tmp_path / "model/a", {"manifest.json": "{"})
    write(tmp_path / "model" / os.fsdecode(b"b\xff"), loop(5))
    runs, errors = ingest_tree(tmp_path / "model", tmp_path / "store")
    assert (len(runs), len(errors)) == (1, 1)
    assert "a/manifest.json: not a readable manifest" in errors[0]


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ingest(write(tmp_path / "run", loop(6)), Path(".ututil/store"))
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/store.md").read_text(), re.DOTALL)[1], {})
    assert f"{CORE} VEC OP2 15 X:2," in capsys.readouterr().out


def test_the_command(tmp_path, ututil):
    run = write(
        tmp_path / "model/run", loop(5) | {"core0.veccore0.ccu_log.dump": "x", "core1_instr_log.dump": b"\0"}
    )
    shown = ututil("ingest", "model")
    assert shown.returncode == 1
    for words in ("5 instructions on 1 core", "ccu_log (1 B)", "core1_instr_log.dump: binary data"):
        assert words in shown.stdout
    (run / "core1_instr_log.dump").unlink()
    run = run.rename(run.with_name(os.fsdecode("测试".encode("gbk"))))
    shown = ututil("ingest", "model", "--json")
    assert (shown.returncode, json.loads(shown.stdout)["runs"][0]["summary"]["cores"][0]["issued"]) == (0, 5)
    shutil.rmtree(run)
    with pytest.raises(InputError, match="no dumps here"):
        ingest_tree(tmp_path / "model", tmp_path / "store")

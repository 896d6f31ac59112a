"""The watcher's decisions, step by step and in this process."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.dumps.samples import RETIRE, line, loop, store_contents, write
from tests.verdict.trees import (
    emulated_run,
    noise,
    op_ut_run_tree,
    real_dumps,
    real_store,
    report_case,
    tiled,
)
from tests.watch.conftest import until
from ututil.cli.common import make_console
from ututil.reports.layout import plain
from ututil.watch import follow, tracker
from ututil.watch.board import Board
from ututil.watch.changes import ChangeSet
from ututil.watch.follow import Policy
from ututil_dumps.formats import tree
from ututil_dumps.store import hdf5
from ututil_dumps.store.folders import ingest_tree


class Stepper:
    def __init__(self, folder, background):
        self.folder, self.updates, self.latest = folder, [], {}
        self.tracker = tracker.Tracker(folder / "model", Policy(folder / "store", lambda: 5, background))

    def step(self, changes=None):
        for update in self.tracker.step(changes or ChangeSet(rescan=True, polling=True)):
            self.updates.append(update)
            self.latest[os.path.basename(update.key)] = update  # noqa: PTH119
        return {name: update.result and update.result.status for name, update in self.latest.items()}

    def reach(self, **statuses):
        until(lambda: statuses.items() <= self.step().items())
        return self.latest[next(iter(statuses))]

    def matches_one_ingest(self):
        ingest_tree(self.folder / "model", self.folder / "at once")
        until(lambda: self.step() and self.tracker.idle_for == float("inf"))
        return store_contents(self.folder / "store") == store_contents(self.folder / "at once")


@pytest.fixture
def stepper(tmp_path, monkeypatch):
    for module in (tree, follow):
        monkeypatch.setattr(module, "QUIET_SECONDS", 0.15)
    monkeypatch.setattr(follow, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(follow, "_RETRY_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as background:
        yield (stepper := Stepper(tmp_path, background))
        stepper.tracker.close()


def test_a_silent_run_is_never_passed_until_the_report_comes(tmp_path, stepper, monkeypatch):
    programs = [[real_store(0x10000 + 64 * core, 64)] for core in range(4)]
    actual = noise(64)
    actual[40] = -5
    real_dumps(tmp_path / "model/ca/add/one", programs)
    with monkeypatch.context() as patch:
        for name in ("QUIET_SECONDS", "_ENDED_QUIET_SECONDS"):
            patch.setattr(follow, name, 600)
        running = stepper.reach(one="running")
    assert (running.cores, running.instructions) == (4, 12)
    stepper.reach(one="unconfirmed")
    op_ut_run_tree(tmp_path, [(actual, noise(64))], programs, name="one")
    failed = stepper.reach(one="failed")
    assert [core.core for core in failed.result.outputs[0].cores if core.mismatches] == [2]
    assert "passed" not in [update.result.status for update in stepper.updates]
    assert stepper.matches_one_ingest()


def test_an_unconfirmed_run_shows_its_mismatch(tmp_path, stepper):
    run = emulated_run(tmp_path, noise(8, seed=1), noise(8))
    (run / "core0_instr_log.dump").write_text("")
    result = stepper.reach(add_one="unconfirmed").result
    assert (result.outputs[0].mismatches, "outside the tolerance" in result.message) == (8, True)


def test_a_later_report_adds_its_failures_and_takes_back_no_verdict(tmp_path, stepper):
    op_ut_run_tree(tmp_path, [(noise(8), noise(8))], [[]], name="one")
    stepper.reach(one="passed")
    (tmp_path / "report/.ut_test_report").unlink()
    report_case(tmp_path, "two", [{"stage_name": "ut_compile", "status": "failed", "err_msg": "bad"}], {})
    assert "could not compile" in stepper.reach(two="error", one="passed").result.message


def test_a_verdict_is_told_once_and_again_when_its_tensors_change(tmp_path, stepper):
    emulated_run(tmp_path, noise(8), noise(8))
    stepper.reach(add_one="passed")
    stepper.step()
    assert len(stepper.updates) == 1
    (tmp_path / "data/add/add_one_z.bin").write_bytes(bytes(32))
    until(lambda: stepper.step(ChangeSet()) == {"add_one": "error"})


def test_half_a_manifest_is_a_run_being_copied_and_then_an_error(tmp_path, stepper, monkeypatch):
    write(tmp_path / "model/one", {"manifest.json": '{"format": 1, "na'})
    with monkeypatch.context() as patch:
        patch.setattr(follow, "QUIET_SECONDS", 600)
        assert stepper.step() == {"one": "running"}
    assert "not a readable manifest" in stepper.reach(one="error").result.message


def test_a_copy_that_keeps_old_times_is_still_running(tmp_path, stepper, monkeypatch):
    monkeypatch.setattr(follow, "QUIET_SECONDS", 600)
    stepper.step()
    os.utime(write(tmp_path / "model/one", {RETIRE: [line(1)]}) / RETIRE, (1, 1))
    assert stepper.step() == {"one": "running"}


def test_a_long_trace_is_read_in_turns_once_and_stored_in_the_background(tmp_path, stepper, monkeypatch):
    monkeypatch.setattr("ututil_dumps.formats.reader.CHUNK_BYTES", 1 << 13)
    for name in ("_STEP_BYTES", "_SMALL_BYTES", "_SHORT_BYTES"):
        monkeypatch.setattr(follow, name, 1 << 13)
    lines = loop(600)[RETIRE]
    run = write(tmp_path / "model/one", {RETIRE: lines[:300]})
    assert stepper.reach(one="unconfirmed").instructions == 300
    with (run / RETIRE).open("a") as file:
        file.writelines(lines[300:])
    until(lambda: stepper.step() == {"one": "unconfirmed"} and stepper.latest["one"].instructions == 600)
    assert stepper.matches_one_ingest()
    assert stepper.tracker._runs[run].reader.bytes_read == len("".join(lines))


def test_a_full_disk_delays_the_storing_but_not_the_verdict(tmp_path, stepper, monkeypatch, caplog):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    emulated_run(tmp_path, noise(8), noise(8))
    with monkeypatch.context() as patch:
        patch.setattr(hdf5._Disk, "check", fail)
        stepper.reach(add_one="passed")
    assert "No space left on device" in caplog.text
    assert stepper.matches_one_ingest()


def test_a_change_without_an_event_is_found_and_reported(tmp_path, stepper, monkeypatch):
    for name, value in {"_CHECKING_ROUND": 0, "_EVENT_GRACE": 0.05, "_SHARE_CHECKING": 1}.items():
        monkeypatch.setattr(tracker, name, value)
    (tmp_path / "model").mkdir()
    stepper.step()
    emulated_run(tmp_path, noise(8), noise(8))
    until(lambda: stepper.step(ChangeSet()) == {"add_one": "passed"} and stepper.tracker.missed)
    shutil.rmtree(tmp_path / "model/pv")
    stepper.reach(add_one=None)


def test_the_table_puts_failures_first_and_fits_its_room(tmp_path, stepper):
    wrong = noise(64)
    wrong[20] = -1
    for name in ("a", "b", "c"):
        emulated_run(tmp_path, noise(64), noise(64), name=name)
    emulated_run(tmp_path, wrong, noise(64), tiled(64, 4, 8), name="bad[red]\x1b[0m")
    until(lambda: len(stepper.step()) == 4)
    board = Board(tmp_path, make_console())
    board.apply(stepper.updates)
    rows = plain(board.table(200, 6), 200).splitlines()
    assert rows[1].split() == ["failed", "bad[red]\\x1b[0m", "4", "8", "1"]
    assert (len(rows), rows[-1].startswith("1 failed, 3 passed")) == (4, True)


def test_polling_finds_a_root_that_is_back_under_its_old_inode(tmp_path, stepper):
    emulated_run(tmp_path, noise(64), noise(64), name="one")
    stepper.reach(one="passed")
    (tmp_path / "model").rename(tmp_path / "away")
    until(lambda: stepper.step(ChangeSet(polling=True)) == {"one": None})
    (tmp_path / "away").rename(tmp_path / "model")
    until(lambda: stepper.step(ChangeSet(polling=True)) == {"one": "passed"})

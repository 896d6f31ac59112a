import errno
import sys

import anyio
import pytest
from watchdog import events

from tests.watch.conftest import PATIENCE
from ututil.watch import changes as changes_module
from ututil.watch.changes import Changes
from ututil.watch.saves import Saves, code_beside

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="inotify")


def after(folder, action, wanted):
    """Watch the folder, act, and wait for such a change set."""

    async def run():
        with (
            Changes(recursive=True, poll=False, debounce=0, tick=0.02) as changes,
            anyio.fail_after(PATIENCE),
        ):
            changes.folders = {folder}
            stream = aiter(changes)
            first = await anext(stream)
            action(changes)
            while not wanted(await anext(stream)):
                pass
            await stream.aclose()
            return first

    return anyio.run(run)


@pytest.fixture
def exhaust_watches(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    return lambda: monkeypatch.setattr("watchdog.observers.inotify_c.InotifyFD.add_callback", refuse)


@on_linux
def test_no_watches_left_at_the_start(tmp_path, exhaust_watches, caplog):
    exhaust_watches()
    assert after(tmp_path, lambda _: None, lambda change: change.polling).rescan
    assert "max_user_watches" in caplog.text


@on_linux
def test_no_watches_left_for_a_new_folder(tmp_path, exhaust_watches, caplog):
    def act(_):
        exhaust_watches()
        (tmp_path / "new").mkdir()

    assert not after(tmp_path, act, lambda change: change.polling and change.rescan).polling
    assert "polling from now on" in caplog.text


def test_an_overflow_of_the_queue_causes_a_rescan(tmp_path, caplog):
    after(
        tmp_path, lambda changes: changes.dispatch(events.EventsLostEvent(str(tmp_path))), lambda c: c.rescan
    )
    assert "events were lost" in caplog.text


def test_a_flood_of_events_is_sat_out_by_polling(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(changes_module, "_FLOOD_PER_SECOND", 3)
    monkeypatch.setattr(changes_module, "_FLOOD_PAUSE", 0.3)
    seen = []

    def has_recovered(change):
        seen.append(change.polling)
        return any(seen) and change.rescan and not change.polling

    assert not after(
        tmp_path, lambda _: [(tmp_path / str(n)).touch() for n in range(50)], has_recovered
    ).polling
    assert caplog.text.count("too many file events") == 1


def test_editors_own_files_are_not_code(tmp_path):
    for name in (
        "add.cpp",
        "add.H",
        ".add.cpp.swp",
        ".#add.cpp",
        "add.cpp~",
        "#add.cpp#",
        "4913",
        "out.json",
    ):
        (tmp_path / name).touch()
    assert {path.name for path in code_beside([tmp_path / "add.cpp"])} == {"add.cpp", "add.H"}


def test_what_a_run_itself_writes_does_not_start_it_again_for_ever(tmp_path):
    kernel, data, saves = tmp_path / "add.cpp", tmp_path / "x.bin", Saves()
    kernel.write_text("same")
    saves.track({kernel, data}, since_ns=2**63)
    counted = []
    for size in range(1, 6):
        kernel.write_text("same")
        data.write_bytes(bytes(size))
        counted.append(saves.saved([kernel, data], busy=True))
    assert counted == [{data}, {data}, set(), set(), set()]
    data.write_bytes(b"by the user")
    assert saves.saved([kernel, data], busy=False) == {data}

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time

import pytest

PATIENCE = 60


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Watch:
    """A real watcher process, whose output is read as it comes."""

    def __init__(self, folder, *arguments):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "ututil", "watch", "model", *arguments],
            cwd=folder,
            env=os.environ | {"COLUMNS": "120"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.seen, self._lines = [], queue.Queue()
        self._thread = threading.Thread(
            target=lambda: [self._lines.put(line) for line in self.process.stdout]
        )
        self._thread.start()

    def line(self, *words):
        """The next line that has all the words."""
        while True:
            try:
                self.seen.append(self._lines.get(timeout=PATIENCE))
            except queue.Empty:
                pytest.fail(f"no line with {words} after:\n{''.join(self.seen)}")
            if all(word in self.seen[-1] for word in words):
                return self.seen[-1]

    def record(self):
        return json.loads(self.line('{"name"'))

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        status = self.process.wait(PATIENCE)
        self._thread.join()
        self.process.stdout.close()
        while not self._lines.empty():
            self.seen.append(self._lines.get())
        return status


@pytest.fixture
def watch(tmp_path):
    started = []

    def start(*arguments):
        started.append(watcher := Watch(tmp_path, *arguments))
        watcher.line("watching")
        return watcher

    yield start
    for watcher in started:
        watcher.stop(signal.SIGKILL)
        assert "Traceback" not in "".join(watcher.seen)

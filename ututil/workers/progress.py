"""A worker's note of what it is doing, which the parent reads while it waits, and if the worker dies."""

import json
import os
import time
from typing import Any

KERNEL = "the kernel"  # the stage in which a death is the kernel's crash

_SIZE = 4096
_descriptor: int | None = None
_facts: dict[str, Any] = {}
_timeout: float | None = None
_started = 0.0


def write_to(descriptor: int) -> None:
    global _descriptor
    _descriptor = descriptor


def note(**facts: object) -> None:
    _facts.update(facts)
    if _descriptor is not None:
        os.pwrite(_descriptor, json.dumps(_facts).encode() + b"\n", 0)


def start(timeout: float | None) -> None:
    """A new task begins."""
    global _timeout, _started
    _timeout, _started = timeout, time.monotonic()
    _facts.clear()
    note()


def allow_more(seconds: float) -> None:
    """For time that the task has lost through no fault of the user's code."""
    global _started
    _started += seconds
    note(more=_facts.get("more", 0) + seconds)


def timeout() -> float | None:
    return _timeout


def deadline() -> float | None:
    """When the task's time is up, by `time.monotonic`. A task that then ends itself notes `grace` seconds."""
    return None if _timeout is None else _started + _timeout


def read(descriptor: int) -> dict[str, Any]:
    line, complete, _ = os.pread(descriptor, _SIZE, 0).partition(b"\n")
    try:
        return json.loads(line) if complete else {}
    except ValueError:  # the worker is writing it just now
        return {}

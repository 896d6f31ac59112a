"""A worker's note of what it is doing, which the parent reads only if the worker dies or hangs."""

import json
import os
from typing import Any

KERNEL = "the kernel"  # the stage in which a death is the kernel's crash

_SIZE = 4096
_descriptor: int | None = None
_facts: dict[str, Any] = {}


def write_to(descriptor: int) -> None:
    global _descriptor
    _descriptor = descriptor


def note(**facts: str | int) -> None:
    _facts.update(facts)
    if _descriptor is not None:
        os.pwrite(_descriptor, json.dumps(_facts).encode() + b"\n", 0)


def clear() -> None:
    _facts.clear()
    note()


def read(descriptor: int) -> dict[str, Any]:
    line, complete, _ = os.pread(descriptor, _SIZE, 0).partition(b"\n")
    return json.loads(line) if complete else {}

"""Ascend C's API for kernels written in Python: `from ututil import ascendc as ac`.

Names and argument order are Ascend C's. A template argument comes first if it is a type or an event
(`queue.AllocTensor(ac.half)`), and is a keyword otherwise (`isSetMask=False`).
"""

from typing import Any

from ututil_simulators.emulator.python.names import look_up


def __getattr__(name: str) -> Any:
    globals()[name] = found = look_up(name)
    return found

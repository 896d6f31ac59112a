"""Finds out what a core would do next if memory held other values, in a copy of the process."""

import os
import pickle
import signal
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Listener

_CPU_SECONDS = 5  # for a loop that makes no call, and so cannot be counted


class Trial:
    """The copy's side. Only its core runs there, and only one listener hears it."""

    def __init__(self, pipe: int) -> None:
        self._pipe = pipe

    def end(self, answer: Any = None) -> NoReturn:
        os.write(self._pipe, pickle.dumps(answer))
        os._exit(0)


def try_out(core: Core, listener: Listener, begin: Callable[[Trial], None]) -> Any:
    """Returns the trial's answer, or None if its core ends or waits first.

    It returns None in the copy too, after `begin`, and the core goes on there until `Trial.end`.
    """
    answers, pipe = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # the other threads all sleep
        child = os.fork()
    if child == 0:
        trial = Trial(pipe)
        signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
        core.machine.scheduler.hand_back = trial.end
        for hooks in vars(core.hooks).values():  # in place, since the caller is going through one of them
            hooks[:] = [hook for hook in hooks if hook.__self__ is listener]
        begin(trial)
        return None
    os.close(pipe)
    with os.fdopen(answers, "rb") as stream:
        answer = stream.read()
    os.waitpid(child, 0)
    return pickle.loads(answer) if answer else None

"""Ctrl-C and its like. Only the command line handles signals, so all below it works on any thread."""

import contextlib
import signal
from collections.abc import Awaitable, Callable, Iterator

import anyio


def run_until_interrupted(work: Callable[[], Awaitable[None]]) -> signal.Signals | None:
    """Returns the signal that ended the work, if one did."""
    return anyio.run(_watching_signals, work)


async def _watching_signals(work: Callable[[], Awaitable[None]]) -> signal.Signals | None:
    received = None
    # A signal that is ignored, as SIGHUP is under nohup, stays so.
    hang_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hang_up) as signals:
        async with anyio.create_task_group() as group:

            async def stop_on_signal() -> None:
                nonlocal received
                received = await anext(signals)
                group.cancel_scope.cancel()

            group.start_soon(stop_on_signal)
            await work()
            group.cancel_scope.cancel()
    return received


@contextlib.contextmanager
def ctrl_c_for_debugger() -> Iterator[None]:
    # A handler, unlike SIG_IGN, is not inherited.
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    wakeup = signal.set_wakeup_fd(-1)
    try:
        yield
    finally:
        signal.set_wakeup_fd(wakeup)
        signal.signal(signal.SIGINT, handler)

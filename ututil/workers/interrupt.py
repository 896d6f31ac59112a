"""Working over a pool until the work ends or the user interrupts it."""

import signal
from collections.abc import Awaitable, Callable

import anyio

from ututil.workers.pool import Pool
from ututil_dumps.base.errors import InputError, first_error

Work = Callable[[Pool], Awaitable[None]]


def stop_signals() -> list[signal.Signals]:
    # A signal that is ignored, as SIGHUP is under nohup, stays so.
    hang_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


def run_until_interrupted(workers: int | None, work: Work) -> int | None:
    """Returns the signal that ended the work, if one did."""
    try:
        with Pool(workers) as pool:
            return anyio.run(_watching_signals, pool, work)
    except* InputError as group:
        raise first_error(group) from None


async def _watching_signals(pool: Pool, work: Work) -> int | None:
    received = None
    with anyio.open_signal_receiver(*stop_signals()) as signals:
        async with anyio.create_task_group() as group:

            async def stop_on_signal() -> None:
                nonlocal received
                received = await anext(signals)
                group.cancel_scope.cancel()

            group.start_soon(stop_on_signal)
            await work(pool)
            group.cancel_scope.cancel()
    return received

"""Running jobs on a Dask cluster. Sources go out, dumps and tensors come back, and are judged here."""

import contextlib
import logging
import sys
from collections.abc import AsyncIterator
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from ututil.limits import MAX_SHIPPED_BYTES
from ututil.results import CaseResult
from ututil.running.calls import tasks
from ututil.running.job import Job, Returned
from ututil.running.remote import run_remotely
from ututil.running.schedule import job_sources, record_failure
from ututil.settings import Settings
from ututil.workers.pool import Pool, WorkerLost
from ututil_dumps.base.errors import InputError

_CONNECT_SECONDS = 10


def _read_all(paths: set[Path]) -> dict[str, bytes]:
    """A missing file is left out, so that the worker reports it as a local run would."""
    files = sorted(path for path in paths if path.is_file())
    if (size := sum(path.stat().st_size for path in files)) > MAX_SHIPPED_BYTES:
        raise InputError(
            f"its files take {size:,} bytes; at most {MAX_SHIPPED_BYTES >> 30} GiB go to a cluster"
        )
    return {str(path): path.read_bytes() for path in files}


class Cluster:
    # Jobs handed to the scheduler at a time. Workers that join late find them waiting.
    width = 256

    def __init__(self, client: Any, pool: Pool, settings: Settings) -> None:
        self._client = client
        self._pool = pool
        self._settings = settings

    async def _submit(self, job: Job) -> Returned:
        from distributed import KilledWorker

        files = _read_all(await job_sources(self._pool, job, self._settings))
        try:
            # Dask itself gives the job of a lost worker to another.
            future = self._client.submit(run_remotely, files, Path.cwd(), job, self._settings, pure=False)
            try:
                return await future
            finally:
                future.release()
        except KilledWorker:
            raise InputError("every cluster worker that took this case was lost") from None
        except (Exception, CancelledError) as error:
            raise InputError(f"the cluster could not run it: {type(error).__name__}: {error}") from None

    async def run_job(self, job: Job) -> CaseResult:
        try:
            returned = await self._submit(job)
            if not returned.dumps:
                return returned.result
            return await self._pool.call(partial(tasks.take_in, job, self._settings, returned))
        except (InputError, OSError, WorkerLost) as error:
            return await record_failure(self._pool, job, self._settings, str(error), {})


async def _close(client: Any) -> None:
    with anyio.move_on_after(_CONNECT_SECONDS, shield=True):
        await client.close()


@contextlib.asynccontextmanager
async def open_cluster(pool: Pool, settings: Settings) -> AsyncIterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'ututil[cluster]'") from None

    logging.getLogger("distributed.client").disabled = True  # what it logs, a case's message says
    async with contextlib.AsyncExitStack() as stack:
        try:
            client = Client(
                settings.scheduler, asynchronous=True, timeout=_CONNECT_SECONDS, set_as_default=False
            )
            stack.push_async_callback(_close, client)
            await client
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {settings.scheduler}: {error}") from None
        if not await client.nthreads():
            print(f"waiting for workers to join {settings.scheduler}", file=sys.stderr)
        yield Cluster(client, pool, settings)

"""Starts the parts, and makes of their results the one that a single process would have given."""

import multiprocessing
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import numpy as np

from ututil_dumps.base.dtypes import from_stored, to_stored
from ututil_simulators.device.replay import describe_launch
from ututil_simulators.device.split.footprint import lie_apart
from ututil_simulators.device.split.numbering import Numbering, number_as_one, renumber
from ututil_simulators.device.split.part import NotApart, Part, Progress, run_part
from ututil_simulators.emulator.machine.machine import MAX_INSTRUCTIONS
from ututil_simulators.launch import Launch, LaunchResult


def emulate_in_parts(
    launch: Launch,
    dump_dir: Path,
    processes: int,
    deadline: float | None = None,
    tell: Callable[[Progress], None] = lambda progress: None,
) -> LaunchResult:
    """As `emulate`, but raises NotApart unless the parts prove to be independent and free of findings.

    It may then have left some dumps.
    """
    blocks = launch.only_blocks or range(launch.block_dim)
    shares = [tuple(each.tolist()) for each in np.array_split(blocks, min(processes, len(blocks)))]
    try:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ututil-")))
            pipes = [
                _start(stack, launch, shares, number, scratch / str(number), dump_dir, deadline)
                for number in range(len(shares))
            ]
            parts = _replies(pipes, tell)
            if isinstance(parts, LaunchResult):
                return parts
            result, numberings = _merged(launch, blocks, parts)
            dump_dir.mkdir(parents=True, exist_ok=True)
            for pipe, numbering in zip(pipes, numberings, strict=True):
                pipe.send(numbering)
            _replies(pipes, tell)
            return result
    except (EOFError, OSError) as error:
        raise NotApart(f"a process could not start, or has died: {error!r}") from None


def _start(stack: ExitStack, *arguments: Any) -> Connection:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, *arguments))
    stack.enter_context(ours)
    with theirs:
        process.start()
    stack.callback(process.join)
    stack.callback(process.kill)
    return ours


def _serve(
    pipe: Connection,
    launch: Launch,
    shares: list[tuple[int, ...]],
    number: int,
    folder: Path,
    dump_dir: Path,
    deadline: float | None,
) -> None:
    try:
        pipe.send(run_part(launch, shares, number, folder, deadline, pipe.send))
        renumber(folder, dump_dir, pipe.recv())
        shutil.rmtree(folder)
        pipe.send(None)
    except Exception as error:  # if it is no matter of the parts, one process will meet it again
        pipe.send(error if isinstance(error, NotApart) else NotApart(repr(error)))


def _replies(pipes: list[Connection], tell: Callable[[Progress], None]) -> list[Any] | LaunchResult:
    """One from each, unless some part runs out of time."""
    replies: dict[Connection, Any] = {}
    told: dict[Connection, Progress] = {}
    while len(replies) < len(pipes):
        ready = wait([each for each in pipes if each not in replies])
        for pipe in (each for each in pipes if each in ready):
            match message := pipe.recv():
                case NotApart():
                    raise message
                case LaunchResult():
                    return message
                case Progress():
                    told[pipe] = message
                    done, cores, _, ticks = zip(*told.values(), strict=True)
                    if len(told) == len(pipes):
                        tell(Progress(sum(done), sum(cores), message.running, sum(ticks)))
                case _:
                    replies[pipe] = message
    return [replies[pipe] for pipe in pipes]


def _merged(launch: Launch, blocks: Sequence[int], parts: list[Part]) -> tuple[LaunchResult, list[Numbering]]:
    first, visits = parts[0].result, [part.visits for part in parts]
    if not lie_apart(part.footprint for part in parts):
        raise NotApart("blocks share memory")
    if any(part.result.memory_use != first.memory_use for part in parts):
        raise NotApart("blocks reserve different buffers")
    if sum(visit.ticks for own in visits for visit in own) > MAX_INSTRUCTIONS:
        raise NotApart("the launch passes the emulator's limit")
    if 0 < sum(part.trace_share for part in parts) < len(parts):
        raise NotApart("one part's dumps were cut, but the whole might fit")
    numberings, sources = number_as_one(
        blocks, parts[0].blocks_at_once, visits, [part.sources for part in parts]
    )
    if not all(numbering.keeps_order for numbering in numberings):
        raise NotApart("the blocks of a part have taken their turns in another order")
    cuts = [
        numbering.ticks([part.result.traced_until])[0]
        for part, numbering in zip(parts, numberings, strict=True)
        if part.result.traced_until
    ]
    result = replace(
        first,
        outputs={name: _overlaid(name, values, parts) for name, values in first.outputs.items()},
        printed=[each for part in parts for each in part.result.printed],
        sources=sources,
        replay=describe_launch(launch),
        traced_until=min(cuts, default=None),
    )
    return result, numberings


def _overlaid(name: str, first: np.ndarray, parts: list[Part]) -> np.ndarray:
    stored = np.require(to_stored(first), requirements="W")
    for written, values in (part.stored[name] for part in parts if name in part.stored):
        stored[np.unpackbits(written, count=len(stored)).view(bool)] = values
    return from_stored(stored, first.dtype, first.shape)

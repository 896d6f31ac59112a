"""One way to time work and to print a benchmark row."""

import time
from collections.abc import Callable


def best_of(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The least time in seconds, which is the one least disturbed by the rest of the machine."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def best_in_turn(*works: Callable[[], object], repeats: int) -> list[float]:
    """The best time of each. They take turns, so that the machine's slow spells fall on all alike."""
    rounds = [[best_of(work, 1) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def row(work: str, measured: str, baseline: str, target: str, met: bool) -> None:
    """Print a Markdown row of the table in docs/performance.md."""
    print(f"| {work} | {measured} | {baseline} | {target} | {'met' if met else '**missed**'} |", flush=True)

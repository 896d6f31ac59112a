"""When Python's collector runs: seldom during a launch, and at once after it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@contextmanager
def collected_afterwards() -> Iterator[None]:
    """Checks keep many small records, which the collector would go over again and again to no end.

    A machine is full of cycles, so without the last collection its tensors would outlive many more launches.
    """
    thresholds, promotions = gc.get_threshold(), _promotions()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        # A full collection is slow once a golden has imported PyTorch, and a short launch needs none.
        gc.collect(1 if _promotions() == promotions else 2)
        gc.set_threshold(*thresholds)


def _promotions() -> int:
    """How often survivors have been moved to the oldest generation."""
    return sum(generation["collections"] for generation in gc.get_stats()[1:])

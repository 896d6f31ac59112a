"""The checks. Each is a listener in a file of its own, and all are on for every launch."""

from simulators.emulator.checks.bounds import BoundsCheck
from simulators.emulator.events import Listener

CHECKS: tuple[type[Listener], ...] = (BoundsCheck,)

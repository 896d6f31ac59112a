"""The one verdict on a run, from its files alone. `run`, `diff` and `watch` all use it."""

from ututil.verdict.case import judge

__all__ = ["judge"]

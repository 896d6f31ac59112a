"""The one verdict on a run, from its files alone. `run`, `diff` and `watch` all use `case.judge`."""

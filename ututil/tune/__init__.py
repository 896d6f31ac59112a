"""`ututil tune`: runs the cases with each combination of some values, and ranks those that pass."""

"""Errors, dtypes, file names and the records that a run leaves."""

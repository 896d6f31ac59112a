"""Ascend C's calls, one family to a module. Every module here is found and loaded on demand."""

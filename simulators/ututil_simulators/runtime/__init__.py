"""Runs a user's own program: its host code in a process of its own, and its launches on a `Device`."""

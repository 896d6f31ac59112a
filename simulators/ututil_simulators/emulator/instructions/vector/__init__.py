"""The vector unit's basic calls."""

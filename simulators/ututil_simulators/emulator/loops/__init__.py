"""Skips the listeners for the turns of a loop that provably repeat one which they have heard."""

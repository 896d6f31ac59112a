"""The NumPy machine, which executes a kernel core by core."""

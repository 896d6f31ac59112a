"""Samples: folders with a program that has a main(), and often a data script and a comparison script."""

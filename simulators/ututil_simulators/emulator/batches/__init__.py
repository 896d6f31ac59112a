"""Runs the logged calls of a vector function as whole arrays. docs/regbase.md describes the design."""

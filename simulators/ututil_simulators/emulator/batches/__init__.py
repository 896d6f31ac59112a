"""Runs the logged calls of a vector function as whole arrays. docs/architecture.md describes the design."""

"""Comparing one tensor with another under a rule."""

"""Copies between GM and the on-chip memories."""

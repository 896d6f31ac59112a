"""Builds an operator's own GoogleTest programs, and serves what they ask of CANN."""

"""Queues, flags and barriers: ordering between pipes and between cores."""

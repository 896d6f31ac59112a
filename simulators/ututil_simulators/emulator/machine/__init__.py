"""Cores, memories, operands and events: what instructions run on and checks listen to."""

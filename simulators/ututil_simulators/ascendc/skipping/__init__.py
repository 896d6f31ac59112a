"""Answers a kernel's repeated calls from a tape, in C++, and carries them out without the listeners."""

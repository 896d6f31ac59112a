"""Brings C++ kernels to the emulator: compiles them against our headers and forwards their calls."""

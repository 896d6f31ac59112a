"""The checks of SIMT threads that differ from those of instructions."""

"""The emulator as a device: a launch in, outputs and findings out."""

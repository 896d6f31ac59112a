"""One launch in, dumps and outputs out: on CANN's simulators or on the NumPy emulator."""

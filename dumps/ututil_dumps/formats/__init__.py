"""The text of dump files: line formats, pairing, and reading a run as it grows."""

"""Simulator dump trees: file names, line formats, pairing and the HDF5 store."""

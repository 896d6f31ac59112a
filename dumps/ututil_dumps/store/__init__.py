"""The HDF5 store: one file for each run of each case."""

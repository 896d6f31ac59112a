"""The cube unit: its fractal layouts, the copies that feed and drain it, Mmad and the Matmul object."""

"""Running a KernelBench-style task. Only a worker that has one imports this, and torch with it."""

"""Running cases: the parent plans and schedules, and workers execute them."""

# What every case needs. The spawner imports these once, so that each forked worker has them already.
PRELOAD = (
    "ututil.running.tasks",
    "ututil_dumps.store.hdf5",
    "ututil_simulators.ascendc.program",
    "ututil_simulators.emulator.instructions.system",
    "ututil_simulators.emulator.instructions.sync.queues",
    "ututil_simulators.emulator.instructions.copy.copies",
)

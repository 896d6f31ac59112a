"""Worker processes, in which a crash, hang or exit of users' code costs one task."""

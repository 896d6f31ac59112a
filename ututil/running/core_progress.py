"""What a worker tells of a kernel that takes long."""

from typing import Any, NamedTuple


class CoreProgress(NamedTuple):
    """How far an emulated kernel has come."""

    done: int
    cores: int
    running: str
    instructions: int

    @classmethod
    def noted(cls, note: dict[str, Any]) -> "CoreProgress | None":
        """From a worker's note."""
        return cls(*note["progress"]) if note.get("progress") else None

    def __str__(self) -> str:
        cores = f"{self.done} of {self.cores} cores done, {self.running} running"
        return f"{cores}, {self.instructions:,} instructions"

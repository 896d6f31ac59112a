"""The event ids of one core. TPipe hands them out, to the kernel and to its queues alike."""

Pipes = tuple[str, str]  # source and target
Flag = tuple[str, str, int]  # and the id
# Where a vector core's queues work by locks, those are handed out in the same way.
LOCKS: Pipes = "lock", "lock"
USERS_LOCKS = 28  # the library keeps the other four


class EventIds:
    def __init__(self) -> None:
        self.taken: dict[Pipes, int] = {}  # a bit for each id

    def lowest_free(self, pipes: Pipes) -> int:
        taken = self.taken.get(pipes, 0)
        return (~taken & (taken + 1)).bit_length() - 1

    def take(self, pipes: Pipes) -> int:
        """It may be past the chip's last id, as on the chip."""
        taken = self.taken.get(pipes, 0)
        bit = ~taken & (taken + 1)
        self.taken[pipes] = taken | bit
        return bit.bit_length() - 1

    def release(self, pipes: Pipes, number: int) -> None:
        if number >= 0:
            self.taken[pipes] = self.taken.get(pipes, 0) & ~(1 << number)

"""The one exception that is shown to users as a message, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Something the user gave cannot be used. The message names the file, the place and the cause."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put the place before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def first_error(error: BaseException) -> BaseException:
    """The exception itself, from the groups that concurrent tasks wrap it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe_error(error: BaseException) -> str:
    """The message for an exception that ends a command or a case. Only a bug of ours has a traceback."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"out of memory: {error}".removesuffix(": ")
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        return f"{error.filename}: {cause}" if error.filename else cause
    import traceback

    return f"ututil itself failed, which is a bug:\n{''.join(traceback.format_exception(error)).rstrip()}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name; empty if nothing is near."""
    import difflib

    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
    return f" Did you mean {spellings[nearest[0]]}?" if nearest else ""

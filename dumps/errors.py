"""The one exception that is shown to users as a message, without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Something the user gave cannot be used. The message names the file, the place and the cause."""


def first_error(error: BaseException) -> BaseException:
    """The exception itself, from the groups that concurrent tasks wrap it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe_os_error(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name; empty if nothing is near."""
    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
    return f" Did you mean {spellings[nearest[0]]}?" if nearest else ""

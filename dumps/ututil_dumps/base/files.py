"""Reading users' files, and writing ours whole and never over theirs."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ututil_dumps.base.errors import InputError

_HEAD_CHARACTERS = 512


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read the file, or to decode it, into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the file's folder, and turn a failure to write into a message."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` in one step if the block ends well."""
    aside = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield aside
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def check_replaceable(path: Path, mark: str) -> None:
    """Refuse whatever is at `path`, unless it is an empty file or has the pattern `mark` near its start."""
    with reading(path):
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'not a file'}; give a file's name")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = file.read(_HEAD_CHARACTERS)
        if path.stat().st_size and not re.search(mark, head):
            raise InputError(f"{path} exists and is not such a report of ututil's, so it is left alone")

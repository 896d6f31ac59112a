"""Keeps what was built, for as long as all that went into it is unchanged.

An entry is an index, `KEY.json`, and a product named after the key and its own content. So a damaged
product is known by its name, and is made again.
"""

import contextlib
import fcntl
import functools
import json
import os
import pickle
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
import platformdirs

from ututil_dumps.base.files import replacing
from ututil_dumps.base.manifest import digest

_CACHED_NAME = re.compile(
    r"[0-9a-f]{32}(-[0-9a-f]+)*\.(o|so|json|lines|lock|pch|record|version|needs|h|h\.gch|\w+\.layout)"
)
_SCRATCH_NAME = re.compile(r"[0-9a-f]{32}\.scratch")
_KEEP_SECONDS = 30 * 24 * 3600
_CLEAN_SECONDS = 24 * 3600

T = TypeVar("T")
# What matters about a path: the file's bytes, its size and time, both, or only whether it is there.
Aspect = Literal["content", "time", "both", "presence"]
Inputs = dict[str, Aspect]


class Built(msgspec.Struct, frozen=True):
    path: Path
    inputs: Inputs = msgspec.field(default_factory=dict)

    @property
    def sources(self) -> tuple[Path, ...]:
        """Every file it was made from, system headers aside."""
        return tuple(Path(name) for name, aspect in self.inputs.items() if aspect == "content")


def cache_place() -> Path:
    """The cache's folder, which may not exist yet."""
    return Path(os.environ.get("UTUTIL_CACHE") or platformdirs.user_cache_dir("ututil")).absolute()


def cache_dir() -> Path:
    folder = cache_place()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def is_scratch(file: Path) -> bool:
    """Whether a file was written for one build and went with it."""
    return _SCRATCH_NAME.fullmatch(file.parent.name) is not None


def cached(key: Sequence[object], suffix: str, make: Callable[[Path], Inputs]) -> Built:
    """`make` writes the file that it is given, in a folder of its own, and says what it depends on."""
    index = cache_dir() / f"{digest(json.dumps([suffix, *key]).encode())}.json"
    if built := _look_up(index):
        return built
    _clean_up()
    # Workers that need the same thing wait for the first of them.
    with _scratch_folder(index.with_suffix(".scratch")) as scratch:
        if built := _look_up(index):
            return built
        output, started = scratch / f"output{suffix}", time.time()
        inputs = make(output)
        stamps = {name: (aspect, _stamp(name, aspect)) for name, aspect in inputs.items()}
        product = output.replace(index.with_name(f"{index.stem}-{_stamp(output, 'content')}{suffix}"))
        # A file saved during the build must not have the old code cached under its new content.
        if not _saved_since(started, (name for name in inputs if inputs[name] != "time")):
            write_whole(index, json.dumps([product.name, stamps]))
    return Built(product, inputs)


def remembered(key: Sequence[object], make: Callable[[], T]) -> T:
    """A value that depends on nothing but its key."""
    return remembered_with_inputs(key, lambda _: (make(), {}))


def remembered_with_inputs(key: Sequence[object], make: Callable[[Path], tuple[T, Inputs]]) -> T:
    """A value that depends on files too. `make` is given a scratch folder."""

    def write(output: Path) -> Inputs:
        value, inputs = make(output.parent)
        output.write_bytes(pickle.dumps(value))
        return inputs

    value: T = pickle.loads(cached(key, ".record", write).path.read_bytes())
    return value


@functools.cache
def code_version(*files: str | Path) -> list[str]:
    """For the key of what our own modules work out, so that it is worked out again when they change."""
    return [_stamp(file, "content") for file in files]


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as aside:
        aside.write_text(text)


def _look_up(index: Path) -> Built | None:
    try:
        name, stamps = json.loads(index.read_bytes())
        product = index.with_name(name)
        if any(_stamp(path, aspect) != stamp for path, (aspect, stamp) in stamps.items()):
            return None
        if product.stem != f"{index.stem}-{_stamp(product, 'content')}":
            return None
        for used in (index, product):
            os.utime(used)
    except (OSError, ValueError, TypeError, AttributeError):  # absent or damaged
        return None
    return Built(product, {path: aspect for path, (aspect, _) in stamps.items()})


def _stamp(name: str | Path, aspect: Aspect) -> str:
    if aspect == "presence":
        return "there" if os.access(name, os.F_OK) else ""
    if aspect == "both":
        return _stamp(name, "content") + _stamp(name, "time")
    try:
        if aspect == "content":
            with open(name, "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs more than the reading
                return digest(file.read())
        status = os.stat(name)  # noqa: PTH116 - hundreds on each look-up
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _saved_since(started: float, names: Iterable[str]) -> bool:
    files = filter(os.path.isfile, names)
    return any(started < os.stat(name).st_mtime < time.time() for name in files)  # noqa: PTH116


@contextlib.contextmanager
def _scratch_folder(folder: Path, *, wait: bool = True) -> Iterator[Path]:
    """Empty, and this caller's alone. The system frees the lock however the process ends."""
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@functools.cache
def _clean_up() -> None:
    """Drop what is long unused, and what killed builds left. Only what is named as ours is touched."""
    # Asking for the age of every entry takes longer than a small build, so it is done once a day.
    marker = cache_dir() / "cleaned"
    is_due = not marker.exists() or marker.stat().st_mtime < time.time() - _CLEAN_SECONDS
    oldest = time.time() - _KEEP_SECONDS
    if is_due:
        marker.touch()
    for entry in os.scandir(cache_dir()):
        with contextlib.suppress(FileNotFoundError, BlockingIOError):
            if _SCRATCH_NAME.fullmatch(entry.name):
                with _scratch_folder(Path(entry), wait=False):
                    pass
            elif is_due and _CACHED_NAME.fullmatch(entry.name) and entry.stat().st_mtime < oldest:
                Path(entry).unlink()


def written_once(kind: str, files: Mapping[str, str]) -> Path:
    """A folder with these files, given by name and text."""
    folder = cache_dir() / f"{kind}-{digest(repr(files).encode())}"
    if not (folder / "complete").exists():
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_whole(folder / name, text)
        folder.mkdir(exist_ok=True)
        (folder / "complete").touch()
    return folder

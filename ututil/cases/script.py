"""Running a data script, such as the `gen_data.py` of the vendor's samples, away from the user's files.

Such scripts write where they please, and some begin with `rm -rf *.bin`. So a copy runs in a scratch
folder that mirrors the original's place.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.json_text import decode_json

_RECORDER = Path(__file__).with_name("script_recorder.py")


class Saved(msgspec.Struct, frozen=True):
    """An array that a script saved with `tofile`."""

    dtype: str
    shape: tuple[int, ...]


class _Record(msgspec.Struct):
    files: dict[str, list[Saved]]
    error: str | None


@dataclass(frozen=True)
class Script:
    path: Path
    folder: Path  # where it expects to be run
    arguments: Sequence[str] = ()
    needs: Sequence[Path] = ()  # files and folders that it reads

    def files(self) -> list[Path]:
        """All that is copied for it: what it needs, and the Python files near it, which it may import."""
        near = [file for folder in {self.path.parent, self.folder} for file in folder.glob("*.py")]
        needed = [file for path in self.needs for file in (path.rglob("*") if path.is_dir() else [path])]
        return [file for file in dict.fromkeys([self.path, *near, *needed]) if not file.is_dir()]


@dataclass(frozen=True)
class Written:
    """What a script left."""

    root: Path
    files: dict[Path, list[Saved]]  # in the order of writing

    def place(self, path: Path) -> Path:
        """The scratch counterpart of one of the user's paths."""
        return self.root / path.relative_to("/")

    def array(self, file: Path) -> Saved | None:
        saved = self.files.get(file, [])
        return saved[0] if len(saved) == 1 else None


@contextlib.contextmanager
def run_script(script: Script, seed: int) -> Iterator[Written]:
    """The files exist until the block ends."""
    with tempfile.TemporaryDirectory(prefix="ututil-script-") as name:
        written = Written(Path(name).resolve() / "mirror", {})
        record_file = Path(name) / "record.json"
        for file in script.files():
            written.place(file).parent.mkdir(parents=True, exist_ok=True)
            try:
                shutil.copyfile(file, written.place(file))
            except OSError as error:
                raise InputError(f"cannot read {file}: {error.strerror}") from None
        written.place(script.folder).mkdir(parents=True, exist_ok=True)
        protected = os.path.commonpath([script.folder.resolve(), script.path.parent.resolve()])
        arguments = [
            record_file,
            written.root,
            protected,
            seed,
            written.place(script.path),
            *script.arguments,
        ]
        status = subprocess.run(
            [sys.executable, "-B", "-P", _RECORDER, *map(str, arguments)],
            cwd=written.place(script.folder),
            env=os.environ | {"PWD": str(written.place(script.folder))},
            stdin=subprocess.DEVNULL,
        ).returncode
        if not record_file.exists():
            raise InputError(f"the data script {script.path} died with exit status {status}")
        record = decode_json(record_file.read_bytes(), _Record)
        if record.error:
            raise InputError(f"the data script failed: {record.error.replace(str(written.root), '')}")
        written.files.update(
            {Path(file): saved for file, saved in record.files.items() if Path(file).is_file()}
        )
        yield written

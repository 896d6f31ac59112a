"""Runs a data script with seeded random numbers, and records the dtype and shape of each array it saves.

`ututil.cases.script` starts this file as a program of its own.
"""

import json
import os
import random
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np


class Recorder:
    def __init__(self, root: Path, protected: Path) -> None:
        self.root = root
        self.protected = protected
        self.files: dict[str, list[dict[str, Any]]] = {}
        self._last_opened: str | None = None

    def on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        path = Path(os.fsdecode(arguments[0])).resolve()
        if path.is_relative_to(self.root):
            # Many scripts leave it to their run.sh to make input/ and output/.
            path.parent.mkdir(parents=True, exist_ok=True)
            self._last_opened = str(path)
            if not arguments[2] & os.O_APPEND or str(path) not in self.files:
                self.files[str(path)] = []
        elif path.is_relative_to(self.protected) and not path.is_relative_to(self.root.parent):
            raise PermissionError(f"it would write {path} among your own files; use a relative path")

    def on_call(self, _frame: Any, event: str, function: Any) -> None:
        # `tofile` is a method of a C type and cannot be wrapped, but a profiler sees it return.
        if event == "c_return" and function.__name__ == "tofile" and self._last_opened:
            array = function.__self__
            if isinstance(array, np.ndarray | np.generic):
                self.files[self._last_opened].append({"dtype": _name(array.dtype), "shape": array.shape})


def _name(dtype: np.dtype) -> str:
    """Scripts spell a complex type as a record of its two parts."""
    is_complex = dtype.names == ("real", "imag") and dtype[0] == dtype[1] and dtype[0].kind == "f"
    return f"complex{8 * dtype.itemsize}" if is_complex else dtype.name


def _describe(error: BaseException, script: str, root: Path) -> str:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(root))
    ]
    place = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else script
    what = (
        f"it called exit({error.code!r})"
        if isinstance(error, SystemExit)
        else f"{type(error).__name__}: {error}"
    )
    return f"{place}: {what}"


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    default_rng, seeds = np.random.default_rng, np.random.SeedSequence(seed)
    np.random.default_rng = lambda seed=None: default_rng(seeds.spawn(1)[0] if seed is None else seed)


def main() -> None:
    _, record, root, protected, seed, *sys.argv = sys.argv
    script = sys.argv[0]
    sys.path.insert(0, str(Path(script).parent))
    _seed(int(seed))
    if b"import torch" in Path(script).read_bytes():
        try:
            import torch

            torch.manual_seed(int(seed))
        except ImportError:
            pass  # the script's own import reports it, with its line
    recorder = Recorder(Path(root), Path(protected))
    sys.addaudithook(recorder.on_audit)
    sys.setprofile(recorder.on_call)
    error = None
    try:
        runpy.run_path(script, run_name="__main__")
    except (Exception, SystemExit) as failure:
        if not isinstance(failure, SystemExit) or failure.code:
            error = _describe(failure, script, recorder.root)
    sys.setprofile(None)
    Path(record).write_text(json.dumps({"files": recorder.files, "error": error}))


if __name__ == "__main__":
    main()

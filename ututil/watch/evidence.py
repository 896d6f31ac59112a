"""The files outside a run's folder on which its verdict depends. No event tells of them: they are polled."""

import itertools
import math
import os
from pathlib import Path

from ututil_dumps.base.dtypes import itemsize
from ututil_dumps.base.manifest import Manifest, TensorFile

Version = tuple[int, int] | None


def version_of(path: str | Path) -> Version:
    """Changes when the file is written, replaced or made readable. None if it is absent."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return status.st_ctime_ns, status.st_size


def _tensor_files(manifest: Manifest) -> list[TensorFile]:
    outputs = (tensor for tensor in manifest.tensors if tensor.role == "output")
    return [file for tensor in outputs for file in (tensor.file, tensor.expected) if file]


def listed_tensors(dump_dir: Path, manifest: Manifest) -> list[str]:
    return [f"{dump_dir}/{file.path}" for file in _tensor_files(manifest)]


def have_landed(dump_dir: Path, manifest: Manifest) -> bool:
    """False while a tree is being copied, and its tensors lag behind its manifest."""
    return all(
        (version := version_of(dump_dir / file.path))
        and version[1] >= math.prod(file.shape) * itemsize(file.dtype)
        for file in _tensor_files(manifest)
    )


def conventional_tensors(dump_dir: Path) -> list[str]:
    """The outputs and goldens that lie where op_ut_run puts them."""
    real, found = dump_dir.resolve(), []
    for folder in real.parents[:5]:
        for chip in sorted((folder / "data" / real.parent.name).glob("*/")):
            for number in itertools.count():
                pair = [f"{chip}/{real.name}_{kind}{number}.bin" for kind in ("output", "expect_output")]
                if not any(map(version_of, pair)):
                    break
                found += pair
    return found

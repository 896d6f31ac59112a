"""The store: one HDF5 file for each run of each case."""

from pathlib import Path

import msgspec
import xxhash

from dumps.manifest import MANIFEST_NAME
from dumps.tree import list_dumps
from dumps.writes import WRITE_COLUMNS, read_writes

DEFAULT_KEEP = 5


class Ingested(msgspec.Struct, kw_only=True):
    dump_dir: str
    path: Path  # of the .h5 file
    new: bool  # False if the store already held exactly these files


def ingest(dump_dir: Path, store: Path, keep: int = DEFAULT_KEEP) -> Ingested:
    """Store the run in `dump_dir`, and keep the newest `keep` runs of its case."""
    import h5py

    folder = store / f"{dump_dir.name}-{xxhash.xxh32_hexdigest(bytes(dump_dir.resolve()))}"
    path = folder / f"{xxhash.xxh64_hexdigest(repr(list_dumps(dump_dir)).encode())}.h5"
    if path.exists():
        return Ingested(dump_dir=str(dump_dir), path=path, new=False)
    folder.mkdir(parents=True, exist_ok=True)
    writes = read_writes(dump_dir)
    with h5py.File(path.with_suffix(".part"), "w") as file:
        if (dump_dir / MANIFEST_NAME).exists():
            file["manifest"] = (dump_dir / MANIFEST_NAME).read_bytes()
        for column in WRITE_COLUMNS:
            file[f"writes/{column}"] = getattr(writes, column)
    path.with_suffix(".part").replace(path)
    for old in sorted(folder.glob("*.h5"), key=lambda run: run.stat().st_mtime_ns)[:-keep]:
        old.unlink()
    return Ingested(dump_dir=str(dump_dir), path=path, new=True)

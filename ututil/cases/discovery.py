"""Finding case files under a folder, and a case's kernel. No users' code runs here."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ututil_dumps.base.errors import InputError, did_you_mean

KERNEL_SUFFIXES = (".cpp", ".asc", ".py")
_CASE_SUFFIXES = (".py", ".json", ".toml")
_SKIPPED_FOLDERS = {"__pycache__", "node_modules", "site-packages", "build_out", "CMakeFiles"}
_HEAD = 1 << 16
_CASE_TABLE = re.compile(rb"(?m)^(\xef\xbb\xbf|\xff\xfe)?[ \t]*(\[\[[ \t]*case|case[ \t]*=)")


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # Without the zeros, a file saved as UTF-16 is still found, and then told to be UTF-8.
            return file.read(_HEAD).replace(b"\0", b"")
    except OSError:
        return b""


def is_case_file(folder: Path, name: str) -> bool:
    lower = name.lower()
    if lower.startswith("test_") and lower.endswith("_impl.py"):
        return True
    if lower == "ututil.toml":
        return (folder / name).is_file() and bool(_CASE_TABLE.search(_head(folder / name)))
    if lower.endswith(".json") and not lower.startswith(".") and (folder / name).is_file():
        # Told by its keys and not by parsing, so that a broken one is reported and not passed over.
        text = _head(folder / name)
        has_tensors = b'"input_desc"' in text or b'"output_desc"' in text
        is_case = b'"case_name"' in text or b'"calc_expect_func_file"' in text  # msopgen's files have neither
        return has_tensors and is_case and b'"report_list"' not in text
    return False


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its files' names, in order, leaving out hidden folders and virtual environments."""
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SKIPPED_FOLDERS)
        if "pyvenv.cfg" in names or "CMakeCache.txt" in names:
            folders.clear()
        yield Path(folder), sorted(names)


def find_case_files(path: Path) -> list[Path]:
    """The file itself, or every case file under the folder."""
    if path.is_dir():
        return [folder / name for folder, names in walk(path) for name in names if is_case_file(folder, name)]
    if not path.is_file():
        near = did_you_mean(path.name, os.listdir(path.parent)) if path.parent.is_dir() else ""  # noqa: PTH208
        raise InputError(f"{path} does not exist.{near}")
    if path.suffix.lower() not in _CASE_SUFFIXES:
        hint = "; give a kernel with --kernel" if path.suffix.lower() in KERNEL_SUFFIXES else ""
        raise InputError(f"{path} is not a case file (test_*_impl.py, msopst's .json or ututil.toml){hint}")
    return [path]


def is_data_script(path: Path) -> bool:
    return path.suffix.lower() == ".py" and path.name.lower().startswith("gen_data")


def find_data_scripts(path: Path) -> list[Path]:
    """Scripts from which cases can be inferred, for a folder that has no case file."""
    return [folder / name for folder, names in walk(path) for name in names if name.lower() == "gen_data.py"]


def squash(name: str) -> str:
    """What AddRmsNormV2, add_rms_norm_v2 and add_rms_normv2 have in common."""
    return name.replace("_", "").lower()


def kernels_in(folder: Path) -> list[Path]:
    """The files that could be kernels, C++ first."""
    with os.scandir(folder) as entries:
        paths = [Path(entry) for entry in entries if entry.name.lower().endswith(KERNEL_SUFFIXES)]
    return sorted(paths, key=lambda path: (KERNEL_SUFFIXES.index(path.suffix.lower() or ".py"), path))


def _named(op_type: str, folder: Path) -> Path | None:
    for path in kernels_in(folder):
        # A golden is often named after its operator too.
        if squash(path.stem) == squash(op_type) and (path.suffix != ".py" or b"ututil" in _head(path)):
            return path
    return None


def nearest_op_kernel(folder: Path) -> Path | None:
    return next((up / "op_kernel" for up in (folder, *folder.parents) if (up / "op_kernel").is_dir()), None)


def find_kernel(op_type: str, case_file: Path) -> Path:
    """The kernel file, or the operator's folder where it has one kernel file for each family of chips."""
    if beside := _named(op_type, case_file.parent):
        return beside
    folders = [case_file.parent]
    if op_kernel := nearest_op_kernel(case_file.parent):
        if (op_kernel.parent / "op_host").is_dir() and _named(f"{op_type}_apt", op_kernel):
            return op_kernel.parent
        if found := _named(op_type, op_kernel):
            return found
        folders.append(op_kernel)
    near = did_you_mean(
        f"{op_type}.cpp", [p.name for f in folders for p in kernels_in(f) if p.suffix != ".py"]
    )
    raise InputError(
        f"no kernel for {op_type}: there is no {snake_case(op_type)}.cpp, .asc or .py in "
        f"{' or '.join(map(str, folders))}. Give it with --kernel or the case's `kernel`.{near}"
    )


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()

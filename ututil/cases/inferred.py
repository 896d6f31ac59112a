"""Cases for an operator whose only test is a `gen_data.py`, put together from what lies around it.

The arrays that the script saves give the tensors. Its callers give its arguments and the core count.
"""

import contextlib
import re
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

from dumps.errors import InputError
from ututil.cases.case import Case
from ututil.cases.direct import CaseTable, TensorTable, with_tensors
from ututil.cases.discovery import kernels_in, squash
from ututil.cases.script import Script, run_script
from ututil.settings import Settings

_ADVICE = "a [[case]] in ututil.toml says such things exactly"
_ENTRY = re.compile(r"__global__\b[^;{]*?\bvoid\s+\w+\s*\(([^;{]*)\)\s*\{")
_CORES = re.compile(r"\b(?:block_?dim|num_?blocks|block_?num)\s*=\s*([1-9]\d{0,3})[uU]?\s*;", re.IGNORECASE)
_GOLDEN = re.compile(r"golden|expect|^out(put)?(\b|_|\d)", re.IGNORECASE)
_LEVELS = 5  # from tests/ut/op_kernel/<name>_data/ up to the operator


def _text(path: Path) -> str:
    return re.sub(
        r"/\*.*?\*/|//[^\n]*", "", path.read_text(encoding="utf-8-sig", errors="replace"), flags=re.S
    )


def _entries_in(folder: Path) -> list[Path]:
    files = [path for path in kernels_in(folder) if path.suffix != ".py"] if folder.is_dir() else []
    return [path for path in files if _ENTRY.search(_text(path))]


def _find_kernel(script: Path) -> Path:
    """The nearest one: beside the script, above it, in an `op_kernel/`, or in a sibling project's."""
    for level, folder in enumerate(script.parents[:_LEVELS]):
        found = _entries_in(folder / "op_kernel") or (_entries_in(folder) if level < 2 else [])
        if not found and level < 3:
            found = [path for sibling in sorted(folder.glob("*/op_kernel")) for path in _entries_in(sibling)]
        found = [path for path in found if squash(path.stem) == squash(folder.name)] or found
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(str(path.relative_to(folder)) for path in found[:4])
            raise InputError(f"{script} could be for any of {names}; choose with --kernel")
    raise InputError(f"found no kernel near {script}; give it with --kernel")


def _neighbours(script: Path) -> list[Path]:
    """The programs that may call the script and launch the kernel."""
    suffixes = (".cpp", ".asc", ".sh")
    return [
        path for folder in script.parents[:2] for path in sorted(folder.iterdir()) if path.suffix in suffixes
    ]


def _argument_lists(script: Path, texts: list[str]) -> list[tuple[str, ...]]:
    lists = []
    for text in texts:
        for tail in re.findall(rf"python[\d.]*\s+[\w./]*{re.escape(script.name)}([^\"\n&;|>#]*)", text):
            if "$" not in tail and "\\" not in tail:
                with contextlib.suppress(ValueError):
                    lists.append(tuple(shlex.split(tail)))
    return list(dict.fromkeys(arguments for arguments in lists if arguments)) or [()]


def _in_kernel_order(files: list[Path], parameters: list[str], prefix: str) -> list[TensorTable]:
    """By the kernel's parameters where every file is named after one, else as they were written."""
    stems = [re.sub(prefix, "", file.stem, flags=re.IGNORECASE) for file in files]
    keys = [squash(name) for name in parameters]
    places = [keys.index(squash(stem)) if squash(stem) in keys else -1 for stem in stems]
    if -1 in places or len(set(places)) < len(places):
        return [TensorTable(file=str(file)) for file in files]
    return [
        TensorTable(file=str(file), name=parameters[place])
        for place, file in sorted(zip(places, files, strict=True))
    ]


def _prepare(script: Script, case: Case, seed: int) -> Case:
    entry = _ENTRY.search(_text(case.kernel)) if case.kernel and case.kernel.is_file() else None
    names = re.findall(r"(\w+)\s*(?:,|$)", entry[1]) if entry else []
    parameters = [re.sub(r"_?gm$", "", name, flags=re.IGNORECASE) for name in names]
    with run_script(script, seed) as written:
        files = [
            "/" / file.relative_to(written.root)
            for file, arrays in written.files.items()
            if arrays or file.suffix == ".bin"
        ]
        tilings = [file for file in files if "tiling" in file.stem.lower()]
        files = [file for file in files if file not in tilings and "workspace" not in file.stem.lower()]
        goldens = [file for file in files if _GOLDEN.search(file.stem) or file.parent.name == "output"]
        inputs = [file for file in files if file not in goldens]
        if not goldens:
            raise InputError(f"{script.path} wrote no file that is named as a golden; {_ADVICE}")
        table = CaseTable(
            inputs=[*_in_kernel_order(inputs, parameters, "^input_")],
            outputs=[*_in_kernel_order(goldens, parameters, "^(golden|output|expect)_|_golden$")],
            tiling=str(tilings[0]) if tilings else None,
        )
        try:
            case = with_tensors(case, table, script.folder, written)
        except InputError as error:
            raise InputError(f"{script.path}: {error}; {_ADVICE}") from None

    def listed(tensors: list) -> str:
        return ", ".join(Path(tensor.file).name for tensor in tensors) or "none"

    note = (
        f"inferred from {shlex.join([script.path.name, *script.arguments])}: inputs {listed(table.inputs)}; "
        f"goldens {listed(table.outputs)}; attributes at their defaults. If that is wrong, {_ADVICE}"
    )
    return replace(case, prepare=None, notes=[note])


def load_cases(path: Path, settings: Settings) -> list[Case]:
    kernel = settings.kernel or _find_kernel(path)
    neighbours = _neighbours(path)
    texts = [_text(neighbour) for neighbour in neighbours if neighbour.is_file()]
    counts = {int(count) for text in texts for count in _CORES.findall(text)}
    has_host = (kernel.parent.parent / "op_host").is_dir()
    folder = path.parent.parent if path.parent.name in ("scripts", "script") else path.parent
    cases = []
    for number, arguments in enumerate(_argument_lists(path, texts)):
        script = Script(path, folder, arguments)
        name = f"{kernel.stem}_{path.stem}{f'_{number}' if number else ''}"
        case = Case(
            name=name,
            short_name=name,
            op_type=kernel.stem,
            file=path,
            kernel=kernel,
            block_dim=min(counts) if len(counts) == 1 and not has_host else None,
            prepare=partial(_prepare, script),
            sources=[*script.files(), *neighbours],
        )
        cases.append(case)
    return cases

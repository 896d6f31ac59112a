"""Cases for an operator whose only test is a `gen_data.py`, put together from what lies around it.

The arrays that the script saves give the tensors. Its callers give its arguments and the core count.
"""

import contextlib
import re
import shlex
from dataclasses import replace
from functools import partial
from itertools import combinations, groupby
from pathlib import Path
from string import digits

import msgspec

from ututil.cases.case import Case
from ututil.cases.direct import CaseTable, Entry, TensorTable, with_tensors
from ututil.cases.discovery import kernels_in, squash
from ututil.cases.from_sample import find_sample, sample_case, with_sample
from ututil.cases.script import Script, Written, run_script
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError

_ADVICE = "A [[case]] in ututil.toml can give its arguments, tensors and attributes exactly."
_ENTRY = re.compile(r"__global__\b[^;{]*?\bvoid\s+\w+\s*\(([^;{]*)\)\s*\{")
_GTEST = re.compile(r"#\s*include\s*[<\"]gtest/|^\s*TEST(_[FP])?\s*\(", re.MULTILINE)
_CORES = re.compile(r"\b(?:block_?dim|num_?blocks|block_?num)\s*=\s*([1-9]\d{0,3})[uU]?\s*;", re.IGNORECASE)
_GOLDEN = re.compile(r"golden|expect|^out(put)?(\b|_|\d)", re.IGNORECASE)
_CLEARED = re.compile(r"\baclrtMemset(?:Async)?\s*\((?:\s*\([^()]*\))?\s*(\w+)\s*,[^,;]+,\s*0\s*,")
_LEVELS = 5  # from tests/ut/op_kernel/<name>_data/ up to the operator


def _text(path: Path) -> str:
    return re.sub(
        r"/\*.*?\*/|//[^\n]*", "", path.read_text(encoding="utf-8-sig", errors="replace"), flags=re.S
    )


def _entries_in(folder: Path) -> list[Path]:
    files = [path for path in kernels_in(folder) if path.suffix != ".py"] if folder.is_dir() else []
    if folder.parts[-2:] == ("ut", "op_kernel"):  # the unit tests, which may wrap the entry in their own
        files = [path for path in files if not path.name.startswith("test_")]
    texts = {path: _text(path) for path in files}
    return [path for path, text in texts.items() if _ENTRY.search(text) and not _GTEST.search(text)]


def _find_kernel(script: Path) -> Path | None:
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
    return None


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


def _lacks_arguments(script: Path) -> str | None:
    """Operators keep scripts that no test calls any longer."""
    text = re.sub(r"#.*", "", script.read_text(errors="replace"))
    indexes = re.findall(r"\bsys\.argv\b(\[[1-9]\])?", text)
    if indexes and all(indexes) and "try:" not in text:
        return f"{script} takes arguments, but no file near it calls it with any. {_ADVICE}"
    return None


def _parameters(kernel: Path | None) -> list[str]:
    """The names of the entry's tensor parameters."""
    entry = _ENTRY.search(_text(kernel)) if kernel and kernel.is_file() else None
    names = re.findall(r"(?:GM_ADDR\s|\*)\s*(\w+)\s*(?:,|$)", entry[1]) if entry else []
    names = [re.sub(r"(?<=.)_?gm$", "", name, flags=re.IGNORECASE) for name in names]
    return [name for name in names if not re.search("tiling|workspace", name, re.IGNORECASE)]


def _words(file: Path) -> set[str]:
    """Each run of neighbouring words in a file's name, squashed."""
    words = file.stem.lower().split("_")
    return {"".join(words[start:stop]) for start, stop in combinations(range(len(words) + 1), 2)}


def _in_kernel_order(files: list[Path], parameters: list[str]) -> list[Path]:
    """A file that alone is named after a parameter takes its place; the rest stay as they were written."""
    places = {}
    for place, name in enumerate(parameters):
        named = [file for file in files if squash(name) in _words(file)]
        if len(named) == 1 and named[0] not in places:
            places[named[0]] = place
    if len(places) == len(files):
        return sorted(files, key=places.__getitem__)
    if len(files) != len(parameters):
        return files
    others = (file for file in files if file not in places)
    by_place = {place: file for file, place in places.items()}
    return [by_place.get(place) or next(others) for place in range(len(files))]


def _entries(inputs: list[Path], goldens: list[Path], parameters: list[str]) -> list[list[Entry]]:
    """The inputs and the outputs. With more files than parameters, x1.bin and x2.bin are a tensor list."""
    sides: list[list[list[Path]]] = [[[file] for file in files] for files in (inputs, goldens)]
    lists = [
        [list(group) for _, group in groupby(files, lambda file: file.stem.rstrip(digits))]
        for files in (inputs, goldens)
    ]
    if len(inputs) + len(goldens) > len(parameters) >= sum(map(len, lists)):
        sides = lists
    entries: list[list[Entry]] = [
        [[*map(str, group)] if group[1:] else str(group[0]) for group in side] for side in sides
    ]
    if sum(map(len, sides)) == len(parameters):  # then each one's name is known
        names = iter(parameters)
        for side in entries:
            for index, entry in enumerate(side):
                name = next(names)
                side[index] = TensorTable(file=entry, name=name) if isinstance(entry, str) else entry
    return entries


def _with_clearing(outputs: list[Entry], script: Path) -> list[Entry]:
    """An output starts as zeros where the launching program clears a pointer that is named after it."""
    pointers = [
        name for path in _neighbours(script) if path.is_file() for name in _CLEARED.findall(_text(path))
    ]
    names = {re.sub(r"(device|dev|gm|addr|ptr)+$", "", squash(name)) for name in pointers}
    is_only = len(outputs) == 1 and bool(names & {"out", "output"})
    return [
        msgspec.structs.replace(entry, initial=0)
        if isinstance(entry, TensorTable) and (is_only or squash(entry.name or "") in names)
        else entry
        for entry in outputs
    ]


def _read_files(case: Case, script: Script, written: Written) -> Case:
    files = [
        "/" / file.relative_to(written.root)
        for file, arrays in written.files.items()
        if (arrays or file.suffix == ".bin") and "workspace" not in file.stem.lower()
    ]
    tilings = [file for file in files if "tiling" in file.stem.lower()]
    files = [file for file in files if file not in tilings]
    goldens = [file for file in files if _GOLDEN.search(file.stem) or file.parent.name == "output"]
    if not goldens:
        raise InputError(f"{script.path} wrote no file that is named as a golden")
    parameters = _parameters(case.kernel)
    inputs = [file for file in files if file not in goldens]
    split = len(inputs) if len(files) == len(parameters) else None
    inputs = _in_kernel_order(inputs, parameters[:split])
    goldens = _in_kernel_order(goldens, parameters[split:])
    input_entries, output_entries = _entries(inputs, goldens, parameters)
    output_entries = _with_clearing(output_entries, script.path)
    table = CaseTable(
        inputs=input_entries, outputs=output_entries, tiling=str(tilings[0]) if tilings else None
    )
    note = (
        f"inferred from {shlex.join([script.path.name, *script.arguments])}: "
        f"inputs {', '.join(file.name for file in inputs) or 'none'}; "
        f"goldens {', '.join(file.name for file in goldens)}; attributes at their defaults. {_ADVICE}"
    )
    return replace(with_tensors(case, table, script.folder, written), prepare=None, notes=[note])


def _prepare(script: Script, case: Case, seed: int) -> Case:
    try:
        with run_script(script, seed) as written:
            return _read_files(case, script, written)
    except InputError as error:
        raise InputError(f"{error}\nThis case was inferred from {script.path.name}. {_ADVICE}") from None


def load_cases(path: Path, settings: Settings) -> list[Case]:
    """Where the script feeds a program, that is run. What is inferred then serves a sweep, or other cores."""
    sample = None if settings.kernel else find_sample(path, _working_folder(path), settings)
    if sample is None or not sample.data_script or sample.data_script.path != path:
        return _inferred(path, settings)
    try:
        cases = _inferred(path, settings)
    except InputError:  # it has several kernel files
        cases = []
    if not cases or cases[0].skip:
        return [sample_case(path, sample)]
    return [with_sample(cases[0], sample), *cases[1:]]


def _working_folder(script: Path) -> Path:
    return script.parent.parent if script.parent.name in ("scripts", "script") else script.parent


def _inferred(path: Path, settings: Settings) -> list[Case]:
    kernel = settings.kernel or _find_kernel(path)
    if kernel is None:
        reason = f"found no kernel near {path}; give it with --kernel"
        return [Case(name=path.name, short_name=path.name, op_type="", file=path, skip=reason)]
    neighbours = _neighbours(path)
    texts = [_text(neighbour) for neighbour in neighbours if neighbour.is_file()]
    counts = {int(count) for text in texts for count in _CORES.findall(text)}
    has_host = (kernel.parent.parent / "op_host").is_dir()
    cases = []
    for number, arguments in enumerate(_argument_lists(path, texts)):
        script = Script(path, _working_folder(path), arguments)
        name = f"{kernel.stem}_{path.stem}{f'_{number}' if number else ''}"
        case = Case(
            name=name,
            short_name=name,
            op_type=kernel.stem,
            file=path,
            kernel=kernel,
            block_dim=min(counts) if len(counts) == 1 and not has_host else None,
            prepare=partial(_prepare, script),
            skip=None if arguments else _lacks_arguments(path),
            sources=[*script.files(), *neighbours],
        )
        cases.append(case)
    return cases

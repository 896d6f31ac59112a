"""From what the runs reached to what they missed, file by file."""

import pickle
from collections import defaultdict
from pathlib import Path

import msgspec

from ututil.results import CaseResult
from ututil_dumps.base.reach import Branch, Line, Reach


class Way(msgspec.Struct, frozen=True, order=True):
    """One way out of a decision."""

    line: int
    decision: int  # among those of its line
    way: int
    to: int | None  # the next line on that way, where that is known


class FileCoverage(msgspec.Struct, kw_only=True):
    file: str
    part: str  # "kernel" or "host"
    ran: list[int]
    missed: list[int]
    taken_branches: list[Way]
    missed_branches: list[Way]
    missed_tiling_keys: list[int]  # of the kernel whose entry is in this file


class CodeCoverage(msgspec.Struct):
    files: list[FileCoverage]
    missed_tiling_keys: list[int]  # of all kernels


def source_lines(file: str) -> list[str]:
    """Empty if the file has gone."""
    path = Path(file)
    return path.read_text(encoding="utf-8-sig", errors="replace").split("\n") if path.is_file() else []


def was_stopped(result: CaseResult) -> bool:
    """Whether an error ended its kernel halfway."""
    return not result.outputs and any(each.severity == "error" for each in result.findings)


def gathered(folder: Path) -> Reach:
    """What the workers have left in a run's own temporary folder."""
    whole = Reach()
    for file in sorted(folder.glob("*.reach")):
        whole.add(pickle.loads(file.read_bytes()))
    return whole


def summarise(reach: Reach) -> CodeCoverage:
    lines = defaultdict[str, set[int]](set)
    for file, line in reach.lines:
        lines[file].add(line)
    for (file, first), last in reach.statements.items():
        if not any(Line(file, line) in reach.lines for line in range(first, last + 1)):
            lines[file].add(first)
    branches = defaultdict[str, list[Branch]](list)
    for branch in sorted(reach.branches):
        branches[branch.file].append(branch)
    keys = sorted(reach.keys - reach.reached_keys)

    def of_file(file: str) -> FileCoverage:
        # Compilers differ in whether a brace has code.
        bare = {number for number, text in enumerate(source_lines(file), 1) if not text.strip("{}; \t")}
        numbers = sorted(lines[file] - bare)
        ways = {each: Way(*each[1:], reach.branches[each] or None) for each in branches[file]}
        ways = {each: way for each, way in ways.items() if way.line not in bare}
        return FileCoverage(
            file=file,
            part="host" if file in reach.host_files else "kernel",
            ran=[line for line in numbers if Line(file, line) in reach.reached],
            missed=[line for line in numbers if Line(file, line) not in reach.reached],
            taken_branches=[way for each, way in ways.items() if each in reach.reached],
            missed_branches=[way for each, way in ways.items() if each not in reach.reached],
            missed_tiling_keys=[key for kernel, key in keys if kernel == file],
        )

    files = map(of_file, sorted(lines, key=lambda file: (file in reach.host_files, file)))
    return CodeCoverage([each for each in files if each.ran or each.missed], sorted({key for _, key in keys}))

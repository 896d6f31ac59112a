"""Coverage in words and as an lcov file. The terminal and the page share the words."""

from collections.abc import Iterator
from itertools import groupby

from ututil.verdict.coverage import CodeCoverage, FileCoverage, source_lines

LCOV_MARK = "TN:ututil"
NOTHING = "No C++ code ran, so there is no coverage. Python kernels are not measured."
_CONTEXT_LINES = 2


def share(reached: int, missed: int) -> str:
    """Rounded down, so that 100% means all."""
    total = reached + missed
    return f"{reached}/{total} {100 * reached // total:>3}%" if total else "-"


def shares(*files: FileCoverage) -> tuple[str, str]:
    """Of lines, and of branches."""
    return (
        share(sum(len(each.ran) for each in files), sum(len(each.missed) for each in files)),
        share(
            sum(len(each.taken_branches) for each in files), sum(len(each.missed_branches) for each in files)
        ),
    )


def missed_ranges(file: FileCoverage) -> list[str]:
    missed = set(file.missed)
    runs = (
        list(run)
        for is_missed, run in groupby(sorted(file.ran + file.missed), missed.__contains__)
        if is_missed
    )
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]


def partial_lines(file: FileCoverage) -> dict[int, list[str]]:
    """For each line that ran but has a branch that did not, those branches, such as `41->45`."""
    ran, found = set(file.ran), dict[int, list[str]]()
    for way in file.missed_branches:
        words = f"{way.line}->{way.to}" if way.to else str(way.line)
        if way.line in ran and words not in found.setdefault(way.line, []):
            found[way.line].append(words)
    return found


def excerpts(file: FileCoverage) -> Iterator[tuple[int | None, str, str]]:
    """The number, state and text of each line near a gap. A row without a number stands for those between."""
    states = dict.fromkeys(partial_lines(file), "partial") | dict.fromkeys(file.missed, "missed")
    near = {line + step for line in states for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    for number, text in enumerate(source_lines(file.file), 1):
        if number in near:
            yield number, states.get(number, ""), text
        elif number - 1 in near:
            yield None, "", ""


def lcov(coverage: CodeCoverage) -> str:
    """A count is 1 for whatever ran, however often."""
    rows = [LCOV_MARK]
    for file in coverage.files:
        ran, taken = set(file.ran), set(file.taken_branches)
        ways = sorted(file.taken_branches + file.missed_branches)
        rows.append(f"SF:{file.file}")
        for way in ways:
            count = int(way in taken) if way.line in ran else "-"
            rows.append(f"BRDA:{way.line},{way.decision},{way.way},{count}")
        rows += [f"BRF:{len(ways)}", f"BRH:{len(taken)}"]
        rows += [f"DA:{line},{int(line in ran)}" for line in sorted(file.ran + file.missed)]
        rows += [f"LF:{len(ran) + len(file.missed)}", f"LH:{len(ran)}", "end_of_record"]
    return "\n".join(rows) + "\n"

"""How values and facts are spelled, alike in the terminal and on the page."""

import struct
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath

from ututil.reports.layout import place
from ututil.results import CaseResult, Errors, Mismatch, OutputResult, Status, Value
from ututil.words import core_list, count_of
from ututil_dumps.base.element_types import ELEMENT_TYPES
from ututil_dumps.base.findings import Caller, Finding, Party
from ututil_dumps.base.manifest import Printed

_PACKINGS = {"float16": "e", "float32": "f"}
_MOST_TILING_FIELDS = 20  # with more, those that are 0 are left out
WORST_FIRST: tuple[Status, ...] = (
    "failed",
    "error",
    "unconfirmed",
    "running",
    "not compared",
    "passed",
    "skipped",
)
ATTRIBUTIONS = {
    "traced": "",
    "decoded": "Cores are decoded from the stores in the dumps.",
    "assumed": "Cores are assumed from an even split: the dumps do not show who wrote what.",
}


def value(number: Value, dtype: str) -> str:
    """With the fewest digits that tell it from its neighbours in that dtype."""
    if not isinstance(number, float) or (number.is_integer() and abs(number) < 1e7):
        return str(number)
    if dtype not in _PACKINGS and dtype in ELEMENT_TYPES and ELEMENT_TYPES[dtype].bits <= 16:
        return f"{number:.4g}"
    for digits in range(1, 10) if dtype in _PACKINGS else ():
        short = float(f"{number:.{digits}g}")
        with suppress(OverflowError):
            if struct.pack(f"<{_PACKINGS[dtype]}", short) == struct.pack(f"<{_PACKINGS[dtype]}", number):
                return str(short)
    return str(number)


def error_cells(errors: Errors) -> list[str]:
    ulp = f"{errors.ulp:,.0f}" if errors.ulp < 1e6 else f"{errors.ulp:.2g}"
    return [f"{errors.absolute:.3g}", f"{errors.relative:.3g}", ulp]


def stored_at(mismatch: Mismatch) -> str:
    if mismatch.unwritten:
        return "never written"
    return place(mismatch.file, mismatch.line) or (f"PC {mismatch.pc:#x}" if mismatch.pc else "")


def unwritten_ranges(output: OutputResult, most: int = 8) -> str:
    shown = [f"[{start}:{stop}]" for start, stop in output.unwritten_ranges[:most]]
    more = output.unwritten_range_count - len(shown)
    return " ".join(shown) + (f" and {count_of(more, 'more range')}" if more else "")


def run_facts(result: CaseResult) -> str:
    facts = [result.simulator, result.mode, result.soc]
    has_cube = any(core.unit.startswith("cube") for output in result.outputs for core in output.cores)
    has_pairs = any(len(output.cores) > result.block_dim for output in result.outputs)
    # A block that uses the cube unit is several cores.
    if result.active_cores and result.active_cores != result.block_dim:
        facts.append(f"{count_of(result.block_dim, 'block')} on {count_of(result.active_cores, 'core')}")
    elif result.block_dim:
        facts.append(count_of(result.block_dim, "block" if has_cube or has_pairs else "core"))
    facts.append("" if result.seed is None else f"seed {result.seed}")
    facts.append(f"{result.seconds:.2f} s" if result.seconds else "")
    return ", ".join(filter(None, facts))


def _tiling_fields(prefix: str, fields: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    for name, field in fields.items():
        if isinstance(field, Mapping):
            yield from _tiling_fields(f"{prefix}{name}.", field)
        else:
            yield prefix + name, field


def tiling_values(result: CaseResult) -> str:
    def spell(field: object) -> str:
        if isinstance(field, list | tuple):
            return f"[{','.join(map(spell, field[:12]))}{',...' if len(field) > 12 else ''}]"
        return f"{field:g}" if isinstance(field, float) else str(field)

    fields = list(_tiling_fields("", result.tiling))
    shown = fields
    if len(fields) > _MOST_TILING_FIELDS:
        shown = [
            (name, field) for name, field in fields if (any(field) if isinstance(field, list) else field)
        ]
    words = [f"(key {result.tiling_key})"] * bool(result.tiling_key)
    words += [f"{name}={spell(field)}" for name, field in shown]
    return " ".join(words + ["(the rest are 0)"] * (len(shown) < len(fields)))


def _finding_facts(finding: Finding) -> str:
    facts = [
        core_list(finding.all_cores) if finding.all_cores else "",
        finding.pipe and f"pipe {finding.pipe}",
    ]
    if finding.buffer:
        # A name of several words, such as "VECOUT buffer of line 21", says what it is.
        facts.append(finding.buffer if " " in finding.buffer else f"buffer {finding.buffer}")
    facts.append(f"{finding.count:,} times" * (finding.count > 1))
    return ", ".join(filter(None, facts))


def _party(other: Party) -> str:
    facts = [place(other.file, other.line), "" if other.core is None else f"core {other.core}"]
    where = ", ".join(filter(None, [*facts, other.pipe and f"pipe {other.pipe}"]))
    return f"{other.what} ({where})" if where else other.what


def severity(finding: Finding) -> str:
    return "waived" if finding.waived else finding.severity


def by_severity(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: ("error", "warning", "waived").index(severity(finding)))


def warnings(result: CaseResult) -> list[Finding]:
    return [finding for finding in result.findings if severity(finding) == "warning"]


def count_with(status: Status, count: int) -> str:
    """Such as "2 failed" or "2 errors"."""
    return count_of(count, status, "errors" if status == "error" else status)


def tally(results: Sequence[CaseResult]) -> list[tuple[str, str]]:
    """Each status that occurs, the worst first, with its count in words."""
    counts = Counter(result.status for result in results)
    return [(status, count_with(status, counts[status])) for status in WORST_FIRST if counts[status]]


def is_explained(result: CaseResult) -> bool:
    """Whether the message would only repeat what outputs, findings or structure say in full."""
    if result.against:
        structure = result.against.structure
        return bool(structure and structure.message == result.message)
    starts = [f"{finding.kind}{joint}" for finding in result.findings for joint in (" at ", ": ")]
    return result.message.startswith((*starts, *(f"{output.name}: " for output in result.outputs)))


def success(output: OutputResult) -> str:
    allowed = f", with {count_of(output.mismatches, 'outlier')} that it allows" * bool(output.mismatches)
    return f"meets its rule over {count_of(output.elements, 'element')}{allowed}"


def case_rows(result: CaseResult) -> list[tuple[str, str]]:
    """What was run, as labels with their text."""
    reason = f" ({result.simulator_reason})" if result.simulator_reason else ""
    rows = [
        ("run", run_facts(result) + reason),
        ("tiling", tiling_values(result)),
        ("dumps", place(result.dump_dir)),
    ]
    if result.against:
        rows.append(("other", f"{place(result.against.other)} ({result.against.other_facts})"))
    return [
        (label, content) for label, content in rows + [("note", note) for note in result.notes] if content
    ]


def caller_rows(callers: Sequence[Caller], label: str = "from") -> list[tuple[str, str]]:
    return [(label, place(caller.file, caller.line)) for caller in callers]


def caller_chain(callers: Sequence[Caller]) -> str:
    """On one line and without folders, such as `add.h:12 < add.cpp:40`."""
    return " < ".join(f"{PurePath(caller.file).name}:{caller.line}" for caller in callers)


def finding_rows(finding: Finding, more_parties: Sequence[Party] = ()) -> list[tuple[str, str]]:
    others = []
    for other in filter(None, [finding.other, *more_parties]):
        others.append(("other", _party(other)))
        others += caller_rows(other.callers) if other.callers != finding.callers else []
    rows = [
        *caller_rows(finding.inside, "in"),
        *caller_rows(finding.callers),
        ("on", _finding_facts(finding)),
        *others,
        ("fix", finding.fix),
        ("waiver", finding.waived),
    ]
    return [(label, content) for label, content in rows if content]


def printed_lines(entry: Printed, most: int) -> list[str]:
    lines, half = entry.text.splitlines(), most // 2
    if len(lines) > most:
        lines[half:-half] = [f"... {len(lines) - 2 * half:,} more lines, which --json shows ..."]
    return lines

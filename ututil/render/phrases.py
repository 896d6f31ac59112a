"""How values and facts are spelled, alike in the terminal and on the page."""

from collections import Counter
from collections.abc import Sequence

from dumps.findings import Finding, Party
from ututil.render.layout import place
from ututil.results import CaseResult, Errors, Mismatch, OutputResult, Value
from ututil.words import core_list, count_of

# Enough to tell any two values of the dtype apart.
_DIGITS = {"float16": 5, "bfloat16": 4, "float32": 9}
ATTRIBUTIONS = {
    "traced": "",
    "decoded": "Cores are decoded from the stores in the dumps.",
    "assumed": "Cores are assumed from an even split: the dumps do not show who wrote what.",
}


def value(number: Value, dtype: str) -> str:
    return f"{number:.{_DIGITS[dtype]}g}" if isinstance(number, float) and dtype in _DIGITS else str(number)


def core_label(output: OutputResult, core: int, unit: str) -> str:
    """The block index, with the sub-core only where several of them share that index."""
    is_shared = bool(unit) and sum(other.core == core for other in output.cores) > 1
    return f"{core} {unit.replace('core', '')}" if is_shared else str(core)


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
    facts.append(count_of(result.block_dim, "core") if result.block_dim else "")
    facts.append("" if result.seed is None else f"seed {result.seed}")
    return ", ".join(filter(None, facts))


def tiling_values(result: CaseResult) -> str:
    def spell(field: object) -> str:
        if isinstance(field, list | tuple):
            return f"[{','.join(map(spell, field[:12]))}{',...' if len(field) > 12 else ''}]"
        return f"{field:g}" if isinstance(field, float) else str(field)

    values = [f"{name}={spell(field)}" for name, field in result.tiling.items()]
    return " ".join([f"(key {result.tiling_key})"] * bool(result.tiling_key) + values)


def finding_facts(finding: Finding) -> str:
    cores = finding.cores or ([] if finding.core is None else [finding.core])
    facts = [core_list(cores) if cores else "", finding.pipe and f"pipe {finding.pipe}"]
    facts += [finding.buffer and f"buffer {finding.buffer}", f"{finding.count:,} times" * (finding.count > 1)]
    return ", ".join(filter(None, facts))


def party(other: Party) -> str:
    facts = [place(other.file, other.line), "" if other.core is None else f"core {other.core}"]
    where = ", ".join(filter(None, [*facts, other.pipe and f"pipe {other.pipe}"]))
    return f"{other.what} ({where})" if where else other.what


def severity(finding: Finding) -> str:
    return "waived" if finding.waived else finding.severity


def by_severity(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: ("error", "warning", "waived").index(severity(finding)))


def tally(results: Sequence[CaseResult]) -> list[tuple[str, str]]:
    """Each status that occurs, the worst first, with its count in words."""
    counts = Counter(result.status for result in results)
    return [
        (status, count_of(counts[status], status, "errors" if status == "error" else status))
        for status in ("failed", "error", "unconfirmed", "running", "passed", "skipped")
        if counts[status]
    ]

"""Which findings a case has accepted."""

from collections.abc import Sequence

from msgspec.structs import replace

from ututil_dumps.base.findings import Finding, Kind
from ututil_dumps.base.manifest import Waiver
from ututil_dumps.base.waivers import covers, named_caller

_WHY_IT_STOPS: dict[Kind, str] = {
    "unsupported": "what is not emulated was not run",
    "deadlock": "the chip would hang here",
    "timeout": "the kernel did not finish",
    "crash": "the kernel ends here",
    "device-compiler": "the kernel cannot be linked without the C++ library",
    "out-of-bounds": "the access lies outside the memory that the kernel can reach",
    "use-after-free": "the memory is no longer there",
}


def with_waiver(waivers: Sequence[Waiver], finding: Finding) -> Finding:
    """Waived, or saying why the case's waiver cannot apply to it."""
    waiver = next((waiver for waiver in waivers if covers(waiver, finding)), None)
    if waiver is None:
        return finding
    if finding.stopped or finding.kind == "unsupported":
        why = _WHY_IT_STOPS.get(finding.kind, "nothing says how the chip goes on from here")
        said = f"; the waiver cannot apply: {why}, so there are no values to compare"
        return replace(finding, message=finding.message.removesuffix(said) + said)
    return replace(finding, waived=waiver.reason or "no reason given")


def unused_waivers(waivers: Sequence[Waiver], findings: Sequence[Finding]) -> list[str]:
    """A note on each waiver that covers nothing."""
    return [
        f"no finding matches the waiver of {waiver.kind}"
        + f" at line {waiver.line}" * bool(waiver.line)
        + "".join(f", called from line {each.line}" for each in [named_caller(waiver.caller)] if each)
        for waiver in waivers
        if not any(covers(waiver, finding) for finding in findings)
    ]

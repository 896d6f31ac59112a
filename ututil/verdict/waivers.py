"""Which findings a case has accepted."""

from collections.abc import Sequence
from pathlib import PurePath

from msgspec.structs import replace

from ututil_dumps.base.findings import Caller, Finding
from ututil_dumps.base.manifest import WaivedCaller, Waiver


def with_waiver(waivers: Sequence[Waiver], finding: Finding) -> Finding:
    waiver = next((waiver for waiver in waivers if _covers(waiver, finding)), None)
    return replace(finding, waived=waiver.reason or "no reason given") if waiver else finding


def unused_waivers(waivers: Sequence[Waiver], findings: Sequence[Finding]) -> list[str]:
    """A note on each waiver that covers nothing."""
    return [
        f"no finding matches the waiver of {waiver.kind}"
        + f" at line {waiver.line}" * bool(waiver.line)
        + "".join(f", called from line {each.line}" for each in [_named(waiver.caller)] if each)
        for waiver in waivers
        if not any(_covers(waiver, finding) for finding in findings)
    ]


def _covers(waiver: Waiver, finding: Finding) -> bool:
    # What was not emulated was not run, so no waiver can make its result mean anything.
    if waiver.kind != finding.kind or finding.kind == "unsupported":
        return False
    stack = (*finding.inside, Caller(finding.file or "", finding.line or 0), *finding.callers)
    # Naming a library moves its findings to the calling line. A waiver of the line they left still holds.
    places = stack[0], stack[len(finding.inside)]
    return (
        any(_is_at(place, waiver.file, waiver.line) for place in places)
        and _is_among(stack[1:], _named(waiver.caller))
        and _is_among(finding.other.callers if finding.other else (), _named(waiver.other_caller))
    )


def _named(caller: int | WaivedCaller | None) -> WaivedCaller | None:
    return WaivedCaller(caller) if isinstance(caller, int) else caller


def _is_among(callers: Sequence[Caller], wanted: WaivedCaller | None) -> bool:
    return wanted is None or any(_is_at(caller, wanted.file, wanted.line) for caller in callers)


def _is_at(place: Caller, file: str | None, line: int | None) -> bool:
    ending = PurePath(file or "").parts
    return line in (None, place.line) and (not ending or PurePath(place.file).parts[-len(ending) :] == ending)

"""Which findings a waiver covers."""

from collections.abc import Sequence
from pathlib import PurePath

from ututil_dumps.base.findings import Caller, Finding
from ututil_dumps.base.manifest import WaivedCaller, Waiver


def covers(waiver: Waiver, finding: Finding) -> bool:
    if waiver.kind != finding.kind:
        return False
    stack = (*finding.inside, Caller(finding.file or "", finding.line or 0), *finding.callers)
    # Naming a library moves its findings to the calling line. A waiver of the line they left still holds.
    places = stack[0], stack[len(finding.inside)]
    return (
        any(_is_at(place, waiver.file, waiver.line) for place in places)
        and _is_among(stack[1:], named_caller(waiver.caller))
        and _is_among(finding.other.callers if finding.other else (), named_caller(waiver.other_caller))
    )


def named_caller(caller: int | WaivedCaller | None) -> WaivedCaller | None:
    return WaivedCaller(caller) if isinstance(caller, int) else caller


def _is_among(callers: Sequence[Caller], wanted: WaivedCaller | None) -> bool:
    return wanted is None or any(_is_at(caller, wanted.file, wanted.line) for caller in callers)


def _is_at(place: Caller, file: str | None, line: int | None) -> bool:
    ending = PurePath(file or "").parts
    return line in (None, place.line) and (not ending or PurePath(place.file).parts[-len(ending) :] == ending)

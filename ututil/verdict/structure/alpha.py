"""The same instructions in the same order, up to a consistent renaming of addresses, buffers and flags."""

from ututil.verdict.structure.trace import Difference, Step, Trace
from ututil.words import count_of


def _key(step: Step, emulated: bool) -> object:
    # An argument is known by its position, whatever the case calls it.
    places = [
        (access, (emulated and region.anchor) or region.name, offset)
        for access, region, offset in step.operands
    ]
    return step.pipe, step.name, step.constants, places


def _describe(ours: list[Step], theirs: list[Step], at: int) -> str:
    if at == len(theirs):
        return f"this run goes on for {count_of(len(ours) - at, 'more instruction')}"
    if at == len(ours):
        return f"the other run goes on for {count_of(len(theirs) - at, 'more instruction')}"
    step, name = ours[at], theirs[at].name
    if step.name != name:
        return f"instruction {step.number} is {step.name} here and {name} in the other run"
    return f"instruction {step.number}, {step.name or step.pipe}, has other operands"


def differences(this: Trace, other: Trace) -> list[Difference]:
    """The first on each core that has one."""
    found = []
    for core in this.cores | other.cores:
        mine, yours = this.cores.get(core, {}), other.cores.get(core, {})
        candidates = []
        for pipe in mine | yours:
            ours, theirs = mine.get(pipe, []), yours.get(pipe, [])
            pairs = enumerate(zip(ours, theirs, strict=False))
            unlike = (n for n, (a, b) in pairs if _key(a, this.emulated) != _key(b, this.emulated))
            at = next(unlike, min(len(ours), len(theirs)))
            if at < max(len(ours), len(theirs)):
                difference = Difference(core, _describe(ours, theirs, at), ours, at, theirs, at)
                candidates.append(((ours if at < len(ours) else theirs)[at].number, difference))
        if candidates:
            found.append(min(candidates, key=lambda candidate: candidate[0])[1])
    return found

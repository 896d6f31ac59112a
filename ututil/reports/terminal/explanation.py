"""An element's history as a tree, from the store that wrote it back to the inputs."""

from collections import Counter
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from ututil.reports import phrases
from ututil.reports.layout import Hanging, place, text
from ututil.results import Explained
from ututil.words import core_name, count_of
from ututil_dumps.base.explanation import Explanation, Step, Value

_ORIGINS = {
    "input": ("an input", "green"),
    "unwritten": ("never written", "bold red"),
    "out-of-bounds": ("out of bounds", "bold red"),
    "step": ("not followed further", "dim"),
}
_MOST_INDENT = 30
_WRAP = "  "  # so that the rest of a long line does not pass for another step


def _line_of(step: Step) -> str:
    return place(step.file, step.line).rpartition("/")[2]


def _core_of(step: Step) -> str:
    return core_name(step.core, step.unit)


def _made_by(step: Step, last: Step) -> Text:
    call = step.call + (f"({', '.join(step.constants)})" if step.constants else "")
    core = f" on {_core_of(step)}" * (_core_of(step) != _core_of(last))
    return text(f" = {call} at {_line_of(step)}{core}", (f", into {step.result.element}", "dim"))


def _remarks(step: Step) -> Iterator[Text]:
    if step.source.strip():
        yield text((step.source.strip(), "cyan"))
    if step.callers:
        yield text((f"called from {phrases.caller_chain(step.callers)}", "dim"))
    if step.guessed and step.operands:
        yield text(("its scalar presumably comes from what the kernel had just read", "dim"))
    if step.more_operands:
        yield text((f"from these and {step.more_operands:,} more", "dim"))


def _tree(explanation: Explanation) -> Iterator[RenderableType]:
    steps = explanation.steps
    uses = Counter(operand.step for step in steps for operand in step.operands)
    tags: dict[int, str] = {}  # of the steps that are used again further down
    # Each entry has a value, the step that wrote it, and the guides before its first line and its later ones.
    waiting: list[tuple[Value, int | None, str, str]] = [(steps[0].result, 0, "", "")]
    while waiting:
        value, number, first, later = waiting.pop()
        guide, later = text((first[-_MOST_INDENT:], "dim")), later[-_MOST_INDENT:]
        line = text((value.value, "bold"))
        if number is None:
            yield Hanging(
                guide, line + text(f" = {value.element}, ", _ORIGINS[value.origin]), then=later + _WRAP
            )
            continue
        if number in tags:
            yield Hanging(guide, line + text((f", as at {tags[number]} above", "dim")), then=later + _WRAP)
            continue
        step = steps[number]
        line += _made_by(step, steps[0])
        if uses[number] > 1:
            line += text((f"  {tags.setdefault(number, f'#{len(tags) + 1}')}", "yellow"))
        if number == explanation.first_nonfinite:
            line += text(("  <- not finite from here on", "bold red"))
        rail = later + ("|  " if step.operands else "   ")
        yield Hanging(guide, line, then=rail + _WRAP)
        yield from (Hanging(text((rail, "dim")), remark, then=rail + _WRAP) for remark in _remarks(step))
        # A single operand continues the chain at the same depth, so that long kernels stay narrow.
        for position, operand in reversed(list(enumerate(step.operands))):
            is_last = position == len(step.operands) - 1
            guides = ("", "") if len(step.operands) == 1 else ("`- ", "   ") if is_last else ("+- ", "|  ")
            waiting.append((operand, operand.step, later + guides[0], later + guides[1]))


def history(explained: Explained) -> RenderableType:
    trace = explained.trace
    title = text((f"{trace.output}[{trace.index}] is {trace.value}", "bold"))
    if explained.expected is not None:
        title += text(f", and {phrases.value(explained.expected, explained.dtype)} is expected")
    if not trace.steps:
        return Group(title, Hanging(2, text(("Nothing wrote it.", "red"))))
    lines: list[RenderableType] = [
        text(f"{_core_of(trace.steps[0]).capitalize()} stored it. Read down to go back in time.")
    ]
    if trace.first_nonfinite is not None:
        origin = trace.steps[trace.first_nonfinite]
        lines.append(text((f"It is not finite from {origin.call} at {_line_of(origin)} on.", "red")))
    lines += ["", *_tree(trace)]
    if trace.left_out:
        lines += [
            "",
            text((f"To keep this short, {count_of(trace.left_out, 'value')} went untraced.", "dim")),
        ]
    return Group(title, Hanging(2, *lines))

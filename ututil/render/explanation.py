"""An element's history as a tree, from the store that wrote it back to the inputs."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from dumps.explanation import Explanation, Step, Value
from ututil.render import phrases
from ututil.render.layout import Hanging, place, text
from ututil.results import Explained
from ututil.words import count_of

_ORIGINS = {
    "input": ("input", "green"),
    "unwritten": ("never written", "bold red"),
    "out-of-bounds": ("out of bounds", "bold red"),
    "step": ("not followed further", "dim"),
}
_MOST_INDENT = 30


def _value(value: Value) -> Text:
    return text(f"{value.place}[{value.index}] = ", (value.value, "bold"))


def _step(step: Step, number: int, is_origin: bool, core: int) -> Text:
    where = place(step.file, step.line).rpartition("/")[2] + f", core {step.core}" * (step.core != core)
    call = step.call + (f"({', '.join(step.constants)})" if step.constants else "")
    line = text(f"  {call}", (f"  {where}  #{number + 1}", "dim"))
    return line + text(("  not finite from here on", "bold red")) if is_origin else line


def _lines(explanation: Explanation) -> Iterator[RenderableType]:
    steps, shown = explanation.steps, set()
    # Each entry has a value, the step that wrote it, and the guides before its first line and its later ones.
    waiting: list[tuple[Value, int | None, str, str]] = [(steps[0].result, 0, "", "")]
    while waiting:
        value, number, first, later = waiting.pop()
        first, later = first[-_MOST_INDENT:], later[-_MOST_INDENT:]
        guide = text((first, "dim"))
        if number is None:
            yield Hanging(guide, _value(value) + text("  ", _ORIGINS[value.origin]))
            continue
        if number in shown:
            yield Hanging(guide, _value(value) + text((f"  as at #{number + 1}", "dim")))
            continue
        shown.add(number)
        step = steps[number]
        yield Hanging(
            guide, _value(value) + _step(step, number, number == explanation.first_nonfinite, steps[0].core)
        )
        remarks = [(step.source.strip(), "cyan")]
        remarks += [("scalar code is not traced; it had just read:", "dim")] * (
            step.guessed and bool(step.operands)
        )
        remarks += [(f"from these and {step.more_operands:,} more:", "dim")] * bool(step.more_operands)
        rail = text((later + ("|  " if step.operands else "   "), "dim"))
        yield from (Hanging(rail, text(remark)) for remark in remarks if remark[0])
        # A single operand continues the chain at the same depth, so that long kernels stay narrow.
        for position, operand in reversed(list(enumerate(step.operands))):
            is_last = position == len(step.operands) - 1
            guides = ("", "") if len(step.operands) == 1 else ("`- ", "   ") if is_last else ("+- ", "|  ")
            waiting.append((operand, operand.step, later + guides[0], later + guides[1]))


def history(explained: Explained) -> RenderableType:
    explanation = explained.trace
    dtype = explanation.steps[0].result.dtype if explanation.steps else "float32"
    expected = None if explained.expected is None else phrases.value(explained.expected, dtype)
    element = f"{explanation.output}[{explanation.index}] is {explanation.value}"
    title = text((element, "bold"), "" if expected is None else f", and {expected} is expected")
    if not explanation.steps:
        return Group(title, text(("Nothing wrote it.", "red")))
    lines = [
        text(f"Core {explanation.steps[0].core} stored it. Read down to go back in time."),
        "",
        *_lines(explanation),
    ]
    if explanation.left_out:
        lines += [
            "",
            text((f"To keep this short, {count_of(explanation.left_out, 'value')} went untraced.", "dim")),
        ]
    return Group(title, Hanging(2, *lines))

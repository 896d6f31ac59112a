"""An estimate of time with its advice, and the ranking of `tune`, for the terminal."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType

from ututil.reports.layout import Columns, Hanging, place, size_text, text
from ututil.reports.phrases import caller_chain
from ututil.tune.variants import Candidate

if TYPE_CHECKING:
    from ututil_simulators.emulator.estimate.records import Advice, Estimate, MemoryPeak

_BAR_WIDTH = 16
_MOST_BUFFERS = 12


def _at(file: str, line: int) -> str:
    return place(PurePath(file).name, line)


def _table(headers: list[str], rows: list[list[str]], left: Sequence[str]) -> RenderableType:
    return Columns(headers, [(row, "") for row in rows], left, [each for each in headers if not each])


def _memory(memory: "MemoryPeak") -> Iterator[RenderableType]:
    share = memory.peak / memory.capacity
    yield ""
    yield text(
        (f"peak {memory.space}", "bold"),
        f"  {size_text(memory.peak)} of {size_text(memory.capacity)}, {share:.0%}",
    )
    rows = [
        [_at(each.file, each.line), each.position, str(each.count), size_text(each.bytes)]
        for each in memory.buffers[:_MOST_BUFFERS]
    ]
    if rows:
        yield _table(["reserved at", "position", "buffers", "size"], rows, ["reserved at", "position"])


def estimated(estimate: "Estimate", advice: "Sequence[Advice]") -> Iterator[RenderableType]:
    yield text(
        ("estimate", "bold"),
        f"  about {estimate.microseconds:,.1f} µs ({estimate.cycles:,} cycles, of which the launch takes "
        f"{estimate.launch_cycles:,}), bound by ",
        (estimate.bound, "bold"),
    )
    yield from (text((note, "dim")) for note in estimate.notes)
    shares = {**estimate.busy, "GM, shared": estimate.memory_share}
    rows = [[pipe, f"{share:.1%}", "#" * round(share * _BAR_WIDTH)] for pipe, share in shares.items()]
    yield from ("", _table(["pipe", "busy (estimate)", ""], rows, ["pipe", ""]))
    rows = [
        [
            _at(each.file, each.line),
            each.pipe,
            each.name,
            f"{each.cycles:,}",
            f"{each.share:.1%}",
            caller_chain(each.callers[:1]),
        ]
        for each in estimate.critical_path
        if each.share >= 0.001
    ]
    headers = ["at", "pipe", "instruction", "cycles", "share", "called from" * any(row[-1] for row in rows)]
    yield from (
        "",
        text(("critical path (estimate)", "bold")),
        _table(headers, rows, [*headers[:3], headers[5]]),
    )
    for memory in estimate.memories:
        yield from _memory(memory)
    yield from ("", text(("advice", "bold"), ("" if advice else "  none", "dim")))
    for each in advice:
        saving = f"would save about {each.saves_microseconds:,.1f} µs, {each.saves_share:.0%} (estimate)"
        yield text((each.kind, "yellow"), f"  {_at(each.file, each.line)}  {saving}")
        yield Hanging(2, text(each.message))


def tuned(variants: Sequence[Candidate], idle: Sequence[str]) -> RenderableType:
    """`variants` are in the order of their rank."""
    written = next((each.microseconds for each in variants if each.label == "as written"), None)
    rows = [
        [
            str(rank),
            each.label,
            f"{each.microseconds:,.2f}",
            f"{each.microseconds / written - 1:+.0%}" if written and each.microseconds != written else "",
            each.bound or "",
        ]
        for rank, each in enumerate(variants, 1)
        if each.microseconds is not None
    ]
    headers = ["rank", "variant", "µs (estimate)", "change", "bound by"]
    lines = [_table(headers, rows, ["variant", "bound by"]) if rows else text("No variant could be ranked.")]
    for each in variants:
        if each.status != "passed":
            label = text((f"{each.status} ", "red" if each.status == "failed" else "yellow"))
            lines.append(Hanging(label, text(each.label), text((each.message.partition("\n")[0], "dim"))))
    for name in idle:
        lines.append(
            text((f"{name} changed nothing. Check that the kernel uses it, and does not set it.", "yellow"))
        )
    return Group(*lines)

"""The tensors of one line, for the terminal."""

import linecache
import sys

import numpy as np
from rich.console import Group, RenderableType

from ututil.reports.layout import Hanging, place, source_line, text
from ututil_dumps.base.looks import Held, Look

_MOST_VALUES, _EDGE_VALUES = 64, 8


def look_report(look: Look, whole: bool, width: int) -> RenderableType:
    facts = f"  {look.core}, iteration {look.iteration} of 0 to {look.iterations - 1}"
    blocks: list[RenderableType] = [text((look.case, "bold"), facts)]
    for call in look.calls:
        blocks += ["", text((call.name, "bold"), f" at {place(call.file, call.line)}")]
        blocks.append(source_line(call.line, linecache.getline(call.file, call.line)))
        blocks += [Hanging(2, _tensor(held, whole, width - 4)) for held in call.tensors]
    return Group(*blocks)


def _tensor(held: Held, whole: bool, width: int) -> RenderableType:
    values = held.values
    facts = f"{held.dtype} {list(values.shape)}, {held.where}"
    most = sys.maxsize if whole else _MOST_VALUES
    lines = [text(np.array2string(values, width, threshold=most, edgeitems=_EDGE_VALUES // values.ndim or 1))]
    if values.size > most and values.dtype.kind != "c":
        finite = values[np.isfinite(values)]
        words = [f"from {finite.min()!s} to {finite.max()!s}"] if finite.size else []
        words += [f"{values.size - finite.size} NaN or Inf"] * (finite.size < values.size)
        lines.append(text((", ".join(words), "dim")))
    if held.saved:
        lines.append(text((f"saved as {held.saved}", "dim")))
    return Group(text((held.name, "cyan"), f" {held.role}  ", (facts, "dim")), Hanging(2, *lines))

"""What `ingest` stored of a run, for the terminal."""

from rich.console import Group, RenderableType

from ututil.reports.layout import Hanging, labelled, place, size_text, text
from ututil.reports.terminal.profile import known_columns, problem_lines
from ututil.words import count_of
from ututil_dumps.store.folders import Ingested


def ingested(run: Ingested, verbose: bool) -> RenderableType:
    summary = run.summary
    retired = sum(core.instructions for core in summary.cores)
    files, empty = (sum(getattr(kind, count) for kind in summary.kinds) for count in ("files", "empty"))
    held = f"{count_of(retired, 'instruction')} on {count_of(len(summary.cores), 'core')}"
    held += f", from {count_of(files, 'file')}" + f" ({empty:,} empty)" * bool(empty)
    lines = [text(held + "; nothing confirms that the run has finished" * (not run.finished))]
    body: list[RenderableType] = [*lines, labelled("in", text(place(str(run.path))))]
    others = sorted(
        (kind for kind in summary.kinds if not kind.parsed and kind.bytes), key=lambda k: -k.bytes
    )
    if verbose:
        columns = {
            "kind": [kind.kind for kind in summary.kinds],
            "files": [f"{kind.files:,}" for kind in summary.kinds],
            "size": [size_text(kind.bytes) for kind in summary.kinds],
            "": ["parsed" if kind.parsed else "listed" for kind in summary.kinds],
        }
        body.append(known_columns(columns, ["kind"]))
    elif others:
        shown = ", ".join(f"{kind.kind} ({size_text(kind.bytes)})" for kind in others[:3])
        more = f" and {count_of(len(others) - 3, 'more kind')} (-v shows them)" * (len(others) > 3)
        body.append(labelled("listed only", text(shown + more)))
    label = text(("stored    ", "green") if run.new else ("unchanged ", "dim"))
    return Group(
        Hanging(label, text((run.dump_dir, "bold"))), Hanging(2, *body, *problem_lines(summary.problems))
    )

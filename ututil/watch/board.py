"""What the watcher shows: a live table, plain lines, or a JSON record for each verdict."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

from rich.console import Console, Group, RenderableType
from rich.live import Live

from ututil.reports.layout import Columns, place, text
from ututil.reports.phrases import count_with
from ututil.reports.terminal.verdicts import STATUS_STYLES, full
from ututil.results import CaseResult, Status
from ututil.watch.follow import Update
from ututil.words import count_of, number_list, printable

log = logging.getLogger(__name__)

_WORTH_A_LINE = 0.2  # seconds; most emulated runs are over before "running" could be read
_OTHER_COLUMNS = 40  # the room that they take beside the names
_URGENCY = ("failed", "error", "running", "unconfirmed", "not compared", "passed", "skipped")


class Row(NamedTuple):
    """All that is kept of a case, since a day's runs are many."""

    name: str
    status: Status
    cores: int = 0
    instructions: int = 0
    wrong_cores: str = ""
    reason: str = ""
    variant: str = ""  # mode and chip
    changed: float = 0.0


def wrong_cores(result: CaseResult) -> str:
    failing = [output for output in result.outputs if not output.passed]
    cores = {core.core for output in failing for core in output.cores if core.mismatches}
    for finding in result.findings:
        if finding.fails_case:
            cores.update(finding.all_cores)
    assumed = any(output.attribution == "assumed" for output in failing)
    return number_list(cores) + " (assumed)" * bool(cores and assumed)


def _shortened(name: str, room: int) -> str:
    """Full names differ at their ends: the operator is at one, and the case at the other."""
    half = max(room - 1, 16) // 2
    return name if len(name) <= 2 * half + 1 else f"{name[:half]}…{name[-half:]}"


def _line(row: Row) -> str:
    facts = [count_of(row.cores, "core"), count_of(row.instructions, "instruction")] * bool(row.cores)
    parts = [f"{row.status.upper():<11} {row.name}", ", ".join(filter(None, [row.variant, *facts]))]
    parts += [row.wrong_cores and f"wrong cores: {row.wrong_cores}", row.reason]
    return printable("  ".join(filter(None, parts))).replace("\n", " ")


class Board(logging.Handler):
    """Also shows the warnings that are logged, from any thread."""

    def __init__(
        self, root: Path, console: Console, print_json: Callable[[CaseResult], None] | None = None
    ) -> None:
        """With `print_json`, each settled result goes there and nothing is drawn."""
        super().__init__(logging.WARNING)
        self._root = root
        self._rows: dict[str, Row] = {}
        self._pending: dict[str, str] = {}  # names of the cases that are to be rerun, by dump folder
        self._starting: dict[str, tuple[float, CaseResult]] = {}
        self._console, self._print_json = console, print_json
        is_live = self._console.is_terminal and not self._console.is_dumb_terminal
        self._style: Literal["json", "live", "plain"] = (
            "json" if print_json else "live" if is_live else "plain"
        )
        self._live = Live(console=self._console, auto_refresh=False, redirect_stdout=False)
        self._is_stale = True
        self._size = self._console.size

    def __enter__(self) -> Self:
        if self._style == "live":
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.refresh()
        self._live.stop()

    def emit(self, record: logging.LogRecord) -> None:
        self.say(f"warning: {record.getMessage()}", "yellow")

    def say(self, message: str, style: str = "dim") -> None:
        if self._style == "live":
            self._console.print(text((message, style)))
        else:
            stream = sys.stderr if self._style == "json" else sys.stdout
            print(time.strftime("%H:%M:%S"), printable(message), file=stream, flush=True)

    def saved(self, files: Sequence[Path], cases: int) -> None:
        if files:
            names = ", ".join(place(str(file)) for file in files[:3]) + ", ..." * (len(files) > 3)
            message = f"saved {names}" + f"; rerunning {count_of(cases, 'case')}" * bool(cases)
            log.info("%s", printable(message))
            self.say(message)

    def set_pending(self, pending: dict[str, str]) -> None:
        self._pending, self._is_stale = pending, True
        self.refresh()

    def apply(self, updates: Iterable[Update]) -> None:
        for key, result, cores, instructions in updates:
            self._is_stale = True
            before = self._rows.pop(key, None)
            if not result:
                continue
            variant = " ".join(filter(None, [result.mode, result.soc]))
            reason = result.message.partition("\n")[0]
            row = Row(result.name, result.status, cores, instructions, wrong_cores(result), reason, variant)
            self._rows[key] = row._replace(changed=time.monotonic())
            if result.status != "running":
                self._starting.pop(key, None)
                self._announce(key, row, result)
            elif not before or before.status != "running":
                self._starting[key] = time.monotonic(), result
        for key, (since, result) in list(self._starting.items()):
            if time.monotonic() - since >= _WORTH_A_LINE:
                del self._starting[key]
                if key in self._rows:
                    self._announce(key, self._rows[key], result)
        self.refresh()

    def _announce(self, key: str, row: Row, result: CaseResult) -> None:
        line = _line(row)
        log.info("%s  [%s]", line, printable(key))
        if self._style == "plain":
            self.say(line)
        elif self._print_json and result.status != "running":
            self._print_json(result)
        elif self._style == "live" and result.status in ("failed", "error"):
            self._console.print(full(result))  # It scrolls up, above the table.

    def refresh(self) -> None:
        if self._style == "live" and (self._is_stale or self._console.size != self._size):
            self._is_stale, self._size = False, self._console.size
            self._live.update(self.table(*self._size), refresh=True)

    def table(self, width: int, height: int) -> RenderableType:
        """The cases that need attention first, and then the latest, as far as there is room."""
        rows = dict(self._rows)
        for key, name in self._pending.items():
            if key not in rows or rows[key].status != "running":
                rows[key] = Row(name, "running")
        ordered = sorted(rows.values(), key=lambda row: (_URGENCY.index(row.status), -row.changed))
        shown = ordered[: max(height - 4, 1)]
        repeated = Counter(row.name for row in ordered)
        cells = [
            (
                [
                    row.status,
                    _shortened(
                        f"{row.name} {row.variant * (repeated[row.name] > 1)}".strip(), width - _OTHER_COLUMNS
                    ),
                    f"{row.cores or ''}",
                    f"{row.instructions:,}" if row.cores else "",
                    row.wrong_cores,
                ],
                STATUS_STYLES[row.status],
            )
            for row in shown
        ]
        headers = ("verdict", "case", "cores", "instrs", "wrong cores")
        table = Columns(headers, cells, left=("verdict", "case", "wrong cores"), spare=("cores", "instrs"))
        counts = Counter(row.status for row in ordered)
        tally = ", ".join(count_with(status, count) for status, count in counts.items()) or "no runs yet"
        return Group(*[table] * bool(cells), text((f"{tally}; watching {self._root}, Ctrl-C stops", "dim")))

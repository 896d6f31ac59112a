"""`ututil diff`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import (
    DEFAULT_STORE,
    BriefOption,
    JsonOption,
    RootArgument,
    RunsOption,
    StoreOption,
    dtype_names,
    make_console,
    option,
    print_brief,
    print_json,
    rule_names,
)
from ututil.limits import MAX_BLOCK_DIM
from ututil.results import CaseResult, exit_status
from ututil.verdict.compare.rules import RULE_NAMES, parse_rule
from ututil_dumps.base.errors import InputError

# With more runs than this, those that passed get one line each.
_MOST_IN_FULL = 8
_TENSORS, _TWO_RUNS = "Tensors that the tree does not name", "Two runs"


class Structure(StrEnum):
    alpha = "alpha"
    graph = "graph"


def command(
    root: RootArgument = Path("model"),
    cases: RunsOption = None,
    rule: Annotated[
        str | None,
        option(
            None,
            metavar="NAME",
            help=f"In place of the case's: {', '.join(RULE_NAMES)}.",
            complete=rule_names,
        ),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail a run for a warning too.")] = False,
    explain: Annotated[
        str | None,
        typer.Option(metavar="ELEMENT", help="Trace an emulated element, such as 'z[1234]', to the inputs."),
    ] = None,
    show_all: Annotated[
        bool, typer.Option("--all", "-v", help="Show passing runs in full, however many.")
    ] = False,
    expected: Annotated[
        list[Path] | None,
        option(
            _TENSORS, metavar="PATH", help="The golden, once for each output; or op_ut_run's data folder."
        ),
    ] = None,
    actual: Annotated[
        list[Path] | None, option(_TENSORS, metavar="FILE", help="The output, once for each.")
    ] = None,
    dtype: Annotated[
        str | None,
        option(_TENSORS, metavar="NAME", help="Of raw files, such as float16.", complete=dtype_names),
    ] = None,
    expected_dtype: Annotated[
        str | None,
        option(_TENSORS, metavar="NAME", help="Of a raw golden, if it differs.", complete=dtype_names),
    ] = None,
    block_dim: Annotated[
        int | None, option(_TENSORS, metavar="N", help="Cores to assume, where dumps show no stores.")
    ] = None,
    against: Annotated[
        str | None,
        option(
            _TWO_RUNS, metavar="OTHER", help="Compare with another tree, a stored .h5 run, or `previous`."
        ),
    ] = None,
    max_slowdown: Annotated[
        str | None,
        option(_TWO_RUNS, metavar="PERCENT", help="Fail if the (estimated) time grows by more."),
    ] = None,
    structure: Annotated[
        Structure | None,
        option(_TWO_RUNS, metavar="KIND", help="Require the same instructions (alpha) or dataflow (graph)."),
    ] = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
    as_brief: BriefOption = False,
) -> None:
    """Compare the outputs of runs with what was expected, or with other runs, core by core."""
    from ututil.verdict.case import judge
    from ututil.verdict.records import Given
    from ututil.verdict.tree import select_runs
    from ututil_dumps.base.dtypes import parse_dtype

    if block_dim is not None and not 1 <= block_dim <= MAX_BLOCK_DIM:
        raise InputError(f"--block-dim must be from 1 to {MAX_BLOCK_DIM:,}, not {block_dim}")
    data = expected.pop() if expected and len(expected) == 1 and expected[0].is_dir() else None
    for path in [*(actual or ()), *(expected or ())]:
        if not path.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    given = Given(
        actual=tuple(actual or ()),
        expected=tuple(expected or ()),
        data=data,
        dtype=parse_dtype(dtype) if dtype else None,
        expected_dtype=parse_dtype(expected_dtype) if expected_dtype else None,
        rule=parse_rule(rule) if rule else None,
        block_dim=block_dim,
        strict=strict,
    )
    if against is not None and strict:
        raise InputError("--strict judges one run's findings; leave out --against")
    if against is not None and explain is not None:
        raise InputError("--explain looks into one run; leave out --against")
    if against is not None:
        from ututil.verdict.against import Checks, compare_runs
        from ututil.verdict.run_pairs import pair_runs

        checks = Checks(_percent(max_slowdown), structure.value if structure else None)
        results = [
            compare_runs(pair, store, given, checks) for pair in pair_runs(root, against, store, cases or ())
        ]
    elif structure or max_slowdown is not None:
        raise InputError(
            f"{'--structure' if structure else '--max-slowdown'} compares two runs; give --against"
        )
    else:
        runs = select_runs(root, cases or ())
        if (actual or expected) and len(runs) > 1:
            raise InputError(
                f"{root} holds {len(runs)} runs, but tensor files belong to one; choose it with --case"
            )
        results = [judge(run, given=given) for run in runs]
    if explain is not None:
        from ututil.verdict.explaining import explain_element

        results = [explain_element(results, explain)]
    if as_brief:
        print_brief(results)
    elif as_json:
        print_json({"cases": results})
    else:
        _show(results, show_all or len(results) <= _MOST_IN_FULL)
    raise typer.Exit(exit_status(results))


def _percent(given: str | None) -> float | None:
    if given is not None and not re.fullmatch(r"(\d+\.?\d*|\.\d+)%?", given):
        raise InputError(f"--max-slowdown takes a percentage such as 5 or 2.5%, not {given!r}")
    return None if given is None else float(given.removesuffix("%"))


def _show(results: list[CaseResult], all_in_full: bool) -> None:
    from ututil.reports.terminal.verdicts import brief, full, summary

    console = make_console()
    # Failures come last, where the eye lands.
    for result in sorted(results, key=lambda result: result.status not in ("passed", "skipped")):
        if result.explained:
            from ututil.reports.terminal.explanation import history

            console.print(brief(result), "", history(result.explained), "")
            continue
        is_brief = (result.status == "skipped" and not result.against) or (
            result.status == "passed" and not all_in_full
        )
        console.print(brief(result) if is_brief else full(result))
    console.print(summary(results))

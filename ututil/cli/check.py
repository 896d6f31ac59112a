"""`ututil check`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ututil.cli.common import JsonOption, Words, chip_names, option, print_json
from ututil.cli.interrupt import run_until_interrupted
from ututil.cli.launch_options import (
    ConfigOption,
    DefineOption,
    EntryOption,
    IncludeOption,
    JobsOption,
    LibraryOption,
)
from ututil.running.checked import Checked
from ututil.running.checking import check_all, find_subjects
from ututil.settings import load_settings
from ututil.words import count_of, printable


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH", help="Operators' folders, folders above them, or kernels.", show_default=False
        ),
    ] = None,
    soc: Annotated[
        Words,
        option(
            "Launch",
            "--soc",
            metavar="CHIP",
            help="One chip or a comma list (one that the OpDef declares).",
            complete=chip_names,
        ),
    ] = None,
    config: ConfigOption = None,
    entry: EntryOption = None,
    include: IncludeOption = None,
    library: LibraryOption = None,
    define: DefineOption = None,
    jobs: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Build an operator's kernel and host code, with no case and no launch."""
    settings = load_settings(
        config, soc=soc, entry=entry, include_dirs=include, libraries=library, defines=define, jobs=jobs
    )
    subjects = find_subjects(paths or [Path()])
    results, signal = check_all(
        subjects, settings, (lambda _: None) if as_json else _show, run_until_interrupted
    )
    failed = sum(result.status == "failed" for result in results)
    if as_json:
        print_json({"checks": results})
    else:
        print(f"\n{count_of(len(results), 'build')}: {len(results) - failed} passed, {failed} failed")
    raise typer.Exit(128 + signal if signal else int(failed > 0))


def _show(result: Checked) -> None:
    notes = [result.soc, *dict.fromkeys(result.dtypes.values())]
    if result.template_args:
        notes.append(f"<{', '.join(result.template_args)}>")
    elif result.dtypes:
        notes.append(f"tiling key {result.tiling_key}")
    verdict = "ok    " if result.status == "passed" else "FAILED"
    lines = [f"{verdict} {os.path.relpath(result.path)}  ({', '.join(notes)})"]
    if result.stage:
        lines.append(f"  The {'host code' if result.stage == 'host' else 'kernel'} does not build:")
    found = []
    for each in result.findings:
        found.append(f"{each.file}:{each.line}: {'warning: ' * (each.severity == 'warning')}{each.message}")
        found += [f"    {detail}" for detail in (each.source, each.fix) if detail]
    lines += [f"    {line}" for line in found or (result.error or "").splitlines()]
    print("\n".join(map(printable, lines)), flush=True)

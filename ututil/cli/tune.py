"""`ututil tune`."""

import contextlib
import sys
from typing import Annotated

import typer

from ututil.cli.common import JsonOption, Words, make_console, option, print_json
from ututil.cli.launch_options import (
    CaseOption,
    ConfigOption,
    DefineOption,
    EntryOption,
    IncludeOption,
    JobsOption,
    KernelOption,
    LibraryOption,
    PathsArgument,
    SocOption,
    StrictOption,
    TimeoutOption,
)
from ututil_dumps.base.errors import InputError

_TRY = "Values to try"


def command(
    paths: PathsArgument = None,
    macro: Annotated[Words, option(_TRY, "--macro", metavar="NAME=A,B", help="Of a macro.")] = None,
    tiling: Annotated[
        Words, option(_TRY, "--tiling", metavar="FIELD=A,B", help="Of a tiling field or a kernel argument.")
    ] = None,
    block_dim: Annotated[Words, option(_TRY, "--block-dim", metavar="A,B", help="Core counts.")] = None,
    case: CaseOption = None,
    config: ConfigOption = None,
    soc: SocOption = None,
    kernel: KernelOption = None,
    entry: EntryOption = None,
    include: IncludeOption = None,
    library: LibraryOption = None,
    define: DefineOption = None,
    jobs: JobsOption = None,
    timeout: TimeoutOption = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Try values of macros, tiling fields and core counts, and rank those that pass by estimated time."""
    from ututil.cli.interrupt import run_until_interrupted
    from ututil.reports.terminal.estimate import tuned
    from ututil.settings import load_settings
    from ututil.tune.session import Tuning
    from ututil.tune.variants import plan_variants, ranked, without_effect

    variants = plan_variants(macro or [], tiling or [], block_dim or [])
    settings = load_settings(
        config,
        soc=soc or None,
        mode="pv",
        simulator="emulator",
        kernel=kernel,
        entry=entry,
        include_dirs=include or None,
        libraries=library or None,
        defines=define or None,
        timeout=timeout,
        jobs=jobs,
        strict=strict or None,
    )
    if len(settings.soc) > 1:
        raise InputError("tune ranks the variants for one chip; choose it with --soc")
    tuning = Tuning(settings, paths or [], case or [], variants, run_until_interrupted)
    console = make_console()
    with console.status("") if console.is_terminal and not as_json else contextlib.nullcontext() as status:
        if status:
            tuning.on_done = lambda count: status.update(f"{count} of {len(variants)} variants")
        signal = tuning.run()
    done = ranked([each for each in variants if any(each is other for other in tuning.done)])
    idle = without_effect(done)
    if as_json:
        print_json({"variants": done, "without_effect": idle})
    else:
        console.print(tuned(done, idle))
    if signal:
        print("interrupted", file=sys.stderr)
        raise typer.Exit(128 + signal)
    raise typer.Exit(0 if any(each.status == "passed" and each is not variants[0] for each in done) else 1)

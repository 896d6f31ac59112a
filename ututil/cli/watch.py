"""`ututil watch`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ututil.cli.common import (
    DEFAULT_STORE,
    KeepOption,
    StoreOption,
    discard_stdout,
    dtype_names,
    make_console,
    option,
    print_json,
)
from ututil.cli.launch_options import (
    BlockDimOption,
    CaseOption,
    ConfigOption,
    DataDirOption,
    DefineOption,
    EntryOption,
    IncludeOption,
    JobsOption,
    KernelOption,
    LibraryOption,
    ModeOption,
    SeedOption,
    SimulatorOption,
    SocOption,
    TimeoutOption,
    ToolkitOption,
)
from ututil_dumps.base.errors import InputError


def command(
    root: Annotated[
        Path, typer.Argument(metavar="ROOT", help="The dump tree. It need not exist yet.")
    ] = Path("model"),
    run: Annotated[
        list[Path] | None,
        typer.Option(
            "--run",
            metavar="PATH",
            help="Run these cases into ROOT, and again when a file of theirs is saved.",
        ),
    ] = None,
    poll: Annotated[
        bool, typer.Option("--poll", help="Do without file events, as on network and WSL mounts.")
    ] = False,
    dtype: Annotated[
        str | None,
        option(
            None,
            "--dtype",
            metavar="NAME",
            help="Of op_ut_run's outputs, until its report tells.",
            complete=dtype_names,
        ),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail a run for a warning too.")] = False,
    keep: KeepOption = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one case record per line, as each settles.")
    ] = False,
    case: CaseOption = None,
    seed: SeedOption = None,
    config: ConfigOption = None,
    mode: ModeOption = None,
    soc: SocOption = None,
    block_dim: BlockDimOption = None,
    kernel: KernelOption = None,
    entry: EntryOption = None,
    include: IncludeOption = None,
    library: LibraryOption = None,
    define: DefineOption = None,
    simulator: SimulatorOption = None,
    toolkit: ToolkitOption = None,
    jobs: JobsOption = None,
    timeout: TimeoutOption = None,
    data_dir: DataDirOption = None,
) -> None:
    """Ingest and judge dumps as they land, and rerun cases on save.

    The options from --case on are those of `ututil run`, and apply to the cases of --run.
    """
    from ututil.cli.interrupt import run_until_interrupted
    from ututil.settings import load_settings
    from ututil.verdict.records import Given
    from ututil.watch.board import Board
    from ututil.watch.daemon import Watcher
    from ututil_dumps.base.dtypes import parse_dtype

    flags: dict[str, Any] = {
        "mode": mode or None,
        "soc": soc or None,
        "block_dim": block_dim,
        "kernel": kernel,
        "entry": entry,
        "toolkit": toolkit,
        "seed": seed,
        "simulator": simulator,
        "jobs": jobs,
        "timeout": timeout,
        "data_dir": data_dir,
    }
    lists = {
        "case": case or None,
        "include": include or None,
        "library": library or None,
        "define": define or None,
    }
    idle = [name for name, value in (flags | lists).items() if value is not None]
    if idle and not run:
        raise InputError(f"--{idle[0].replace('_', '-')} says how to run cases, so it needs --run PATH")
    flags |= {
        "include_dirs": lists["include"],
        "libraries": lists["library"],
        "defines": lists["define"],
        "strict": strict or None,
    }
    settings = partial(load_settings, config, model_dir=root, store=store, keep_runs=keep, **flags)
    board = Board(root, make_console(), print_json if as_json else None)
    given = Given(dtype=parse_dtype(dtype) if dtype else None, strict=strict)
    try:
        Watcher(root, settings, board, run or (), case or (), poll, given).serve(run_until_interrupted)
    except BrokenPipeError:
        discard_stdout()

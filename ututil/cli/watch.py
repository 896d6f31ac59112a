from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from dumps.errors import InputError
from ututil.cli.common import DEFAULT_STORE, StoreOption, discard_stdout
from ututil.cli.ingest import KeepOption


def _of_run(*names: str, metavar: str, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel="With --run", show_default=False)


def command(
    root: Annotated[Path, typer.Argument(help="The dump tree. It need not exist yet.")] = Path("model"),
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
        typer.Option("--dtype", metavar="NAME", help="Of op_ut_run's outputs, until its report tells."),
    ] = None,
    keep: KeepOption = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one case record per line, as each settles.")
    ] = False,
    case: Annotated[
        list[str] | None, _of_run("--case", "-c", metavar="NAME", help="Only these cases.")
    ] = None,
    mode: Annotated[list[str] | None, _of_run("--mode", metavar="MODE", help="pv, ca, or pv,ca.")] = None,
    soc: Annotated[
        list[str] | None, _of_run("--soc", metavar="CHIP", help="One chip or a comma list.")
    ] = None,
    block_dim: Annotated[int | None, _of_run("--block-dim", metavar="N", help="Cores to launch.")] = None,
    kernel: Annotated[
        Path | None, _of_run("--kernel", metavar="FILE", help="A .cpp, .asc or .py kernel.")
    ] = None,
    simulator: Annotated[
        str | None, _of_run("--simulator", metavar="WHICH", help="auto, cann or emulator.")
    ] = None,
    seed: Annotated[int | None, _of_run("--seed", metavar="N", help="For the random inputs.")] = None,
    jobs: Annotated[int | None, _of_run("--jobs", "-j", metavar="N", help="Cases to run at a time.")] = None,
    timeout: Annotated[float | None, _of_run("--timeout", metavar="SECS", help="For each case.")] = None,
    config: Annotated[
        Path | None, _of_run("--config", metavar="FILE", help="In place of ututil.toml.")
    ] = None,
    data_dir: Annotated[Path | None, _of_run("--data-dir", metavar="DIR", help="For the tensors.")] = None,
) -> None:
    """Ingest and judge dumps as they land, and rerun cases on save."""
    from dumps.dtypes import parse_dtype
    from ututil.settings import load_settings
    from ututil.verdict.records import Given
    from ututil.watch.daemon import Watcher

    flags: dict[str, Any] = {
        "mode": mode or None,
        "soc": soc or None,
        "block_dim": block_dim,
        "kernel": kernel,
        "seed": seed,
    }
    flags |= {"simulator": simulator, "jobs": jobs, "timeout": timeout, "data_dir": data_dir}
    if not run and (
        idle := [name for name, value in (flags | {"case": case or None}).items() if value is not None]
    ):
        raise InputError(f"--{idle[0].replace('_', '-')} says how to run cases, so it needs --run PATH")
    settings = partial(load_settings, config, model_dir=root, store=store, keep_runs=keep, **flags)
    try:
        Watcher(
            root,
            settings,
            run or (),
            case or (),
            poll,
            as_json,
            Given(dtype=parse_dtype(dtype) if dtype else None),
        ).serve()
    except BrokenPipeError:
        discard_stdout()

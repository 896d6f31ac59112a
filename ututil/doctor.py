"""What is installed on this machine, and how to fix what is missing."""

import importlib.metadata
import platform
import shlex
import subprocess
import sys
from pathlib import Path

import msgspec

from ututil.settings import Settings
from ututil_dumps.base.errors import InputError
from ututil_simulators.cann import NoToolkit, find_toolkit
from ututil_simulators.cann.toolkit import DEFAULT_FOLDERS, HOME_VARIABLES, Problem
from ututil_simulators.chips import CHIPS
from ututil_simulators.gtests.googletest import HOW_TO_GET, find_googletest
from ututil_simulators.host.headers import json_package
from ututil_simulators.toolchain.cache import cache_dir
from ututil_simulators.toolchain.compiler import find_compiler, find_host_compiler
from ututil_simulators.toolchain.dependencies import environment_folders


class CompilerStatus(msgspec.Struct, kw_only=True):
    command: str | None = None
    origin: str | None = None
    cache: Path | None = None
    json: str | None = None  # where nlohmann json is, which some host code includes; or how to get it
    googletest: str | None = None  # likewise
    problems: list[Problem] = []


class CannStatus(msgspec.Struct, kw_only=True):
    home: Path | None = None
    origin: str | None = None
    op_ut_run: Path | None = None
    set_env: Path | None = None  # the script that ututil applies, where the user has not
    ccec: str | None = None  # the compiler, which is bisheng where there is no op_ut_run
    msprof: str | None = None  # where it runs the simulator
    chips: dict[str, list[str]] = {}  # with their modes
    problems: list[Problem] = []


class Diagnosis(msgspec.Struct, kw_only=True):
    version: str
    python: str
    settings: Path | None
    emulator_chips: list[str]
    compiler: CompilerStatus
    cann: CannStatus
    ready: bool  # whether a C++ kernel can run with these settings


def diagnose(settings: Settings) -> Diagnosis:
    compiler, cann = _compiler(), _cann(settings)
    on_cann = not cann.problems and settings.simulator != "emulator"
    ready = not cann.problems if settings.cann_needed_by else on_cann or not compiler.problems
    if cann.msprof and compiler.problems:  # that route reads the kernel with our compiler first
        ready = False
    return Diagnosis(
        version=importlib.metadata.version("ututil"),
        python=platform.python_version(),
        settings=settings.file,
        emulator_chips=list(CHIPS),
        compiler=compiler,
        cann=cann,
        ready=ready,
    )


def _compiler() -> CompilerStatus:
    status = CompilerStatus()
    try:
        compiler = find_compiler()
        status.cache, status.json = cache_dir(), _json_headers()
        found = find_googletest(needs_sources=find_host_compiler().is_extra)
        status.googletest = str(found.include / "gtest") if found else f"not found; for gtests, {HOW_TO_GET}"
        status.command, status.origin = shlex.join(compiler.command), compiler.origin
        if fault := _trial_fault():
            fix = "set $CXX to a clang++ or g++ that knows C++17, or install ututil's `cxx` extra"
            status.problems.append(Problem(f"it cannot build and run a small kernel: {fault}", fix))
    except InputError as error:
        fix = "C++ kernels need clang++, g++, $CXX or `pip install 'ututil[cxx]'`; Python kernels need none"
        status.problems.append(Problem(str(error).partition(": install")[0], fix))
    except OSError as error:
        fix = "set $UTUTIL_CACHE to a folder that you can write to"
        status.problems.append(Problem(f"the compile cache cannot be used: {error}", fix))
    return status


def _json_headers() -> str:
    folders = [json_package(), *environment_folders(), Path("/usr/local/include"), Path("/usr/include")]
    found = (
        str(folder / "nlohmann") for folder in folders if folder and (folder / "nlohmann/json.hpp").is_file()
    )
    return next(found, "not found; host code that includes it needs `pip install nlohmann-json`")


def _trial_fault() -> str | None:
    """In a process of its own, since code from a faulty compiler can crash it."""
    trial = [sys.executable, "-m", "ututil_simulators.device.trial"]
    done = subprocess.run(trial, capture_output=True, encoding="utf-8", errors="replace")
    return (done.stderr.strip() or f"it ended with status {done.returncode}") if done.returncode else None


def _cann(settings: Settings) -> CannStatus:
    try:
        toolkit = find_toolkit(settings.toolkit, settings.simulator_lib_path, settings.cann_python)
    except NoToolkit as error:
        fix = (
            f"only ca mode needs CANN. Install its toolkit in {' or '.join(DEFAULT_FOLDERS)}, or name its "
            f"folder with --toolkit, `toolkit` in ututil.toml or ${HOME_VARIABLES[0]}"
        )
        return CannStatus(problems=[Problem(str(error), fix)])
    fix = "choose one of its chips with --soc"
    # Without op_ut_run, pv mode is left to the emulator.
    modes = settings.mode if toolkit.op_ut_run or settings.simulator == "cann" else ("ca",)
    lacks = (toolkit.lacks(chip, mode) for chip in settings.soc for mode in modes)
    return CannStatus(
        home=toolkit.home,
        origin=toolkit.origin,
        op_ut_run=toolkit.op_ut_run,
        set_env=toolkit.script,
        ccec=toolkit.program(toolkit.compiler_name),
        msprof=None if toolkit.op_ut_run else toolkit.program("msprof"),
        chips=toolkit.chips,
        problems=toolkit.problems or [Problem(lack, fix) for lack in dict.fromkeys(lacks) if lack],
    )

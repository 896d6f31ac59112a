"""Finds the CANN toolkit, gives it the environment it needs, and says what it lacks."""

import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_simulators.cann.process import run_supervised

HOME_VARIABLES = ("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME", "ASCEND_INSTALL_PATH", "ASCEND_HOME")
DEFAULT_FOLDERS = ("~/Ascend", "/usr/local/Ascend")
PROBE_SECONDS = 30

# Relative to the folder that a user may name: the toolkit itself, or one or two levels above it.
_HOMES = (".", "latest", "ascend-toolkit/latest", "cann")
# Relative to the toolkit.
_PROGRAMS = ("python/site-packages/bin/op_ut_run", "bin/op_ut_run")
_PROFILERS = ("bin/msprof", "tools/profiler/bin/msprof")
_SIMULATORS = ("toolkit/tools/simulator", "tools/simulator")
_SCRIPTS = ("set_env.sh", "../set_env.sh", "bin/setenv.bash")

# What op_ut_run imports, with the name that pip knows it by.
_MODULES = {"numpy": "numpy<2", "absl": "absl-py", "coverage": "coverage", "jinja2": "jinja2"}
_CANN_MODULES = ("op_test_frame", "tbe", "impl")
# Prints the modules that are missing, or else _TOO_NEW if tbe trips over a name that NumPy 2 removed.
_TOO_NEW = "numpy-2"
_PROBE = f"""
import importlib.util, sys
missing = [name for name in sys.argv[1:] if not importlib.util.find_spec(name)]
if not missing:
    import numpy
    if not hasattr(numpy, "float_"):
        try:
            import tbe
        except Exception as error:
            missing = [{_TOO_NEW!r}] * ("numpy" in str(error).lower())
print(*missing)
"""
_OWN_PYTHON = (
    "give CANN a Python of its own, since ututil needs NumPy 2: `python3 -m venv ~/cann-python`, "
    f"`~/cann-python/bin/pip install {shlex.join(_MODULES.values())}`, "
    'and `cann_python = "~/cann-python/bin/python"` in ututil.toml'
)


class NoToolkit(InputError):
    """No CANN toolkit with op_ut_run or msprof is where it was looked for."""


class Problem(msgspec.Struct, frozen=True):
    what: str
    fix: str


@dataclass(frozen=True, eq=False)
class Toolkit:
    home: Path
    origin: str  # how it was found
    op_ut_run: Path | None  # CANN 8.5 and later have none, and are driven through msprof
    simulators: Path  # op_ut_run's --simulator_lib_path
    env: Mapping[str, str]  # to run it in
    script: Path | None  # the set_env.sh that we applied; None if the user had, or there is none
    python: Path | None  # for its tools, where the settings name one

    def program(self, name: str) -> str | None:
        return shutil.which(name, path=self.env.get("PATH"))

    @property
    def compiler_name(self) -> str:
        return "ccec" if self.op_ut_run else "bisheng"

    @property
    def platform_config(self) -> Path:
        return self.simulators.resolve().parent / "data/platform_config"

    @functools.cached_property
    def chips(self) -> dict[str, list[str]]:
        """The modes of each chip that has both a platform file and a simulator."""
        if not self.op_ut_run:
            return {lib.parent.name: ["ca"] for lib in sorted(self.simulators.glob("Ascend*/lib"))}
        found = {}
        for config in sorted(self.simulators.glob("*/conf/release_config.json")):
            chip = config.parent.parent.name
            if (self.platform_config / f"{chip}.ini").is_file():
                text = config.read_text(encoding="utf-8-sig", errors="replace")
                found[chip] = [mode for mode in ("pv", "ca") if f'"{mode}"' in text]
        return found

    def compiler_target(self, chip: str) -> str:
        """The one architecture that op_ut_run builds kernels of this chip for; empty if unknown."""
        ini = self.platform_config / f"{chip}.ini"
        text = ini.read_text(encoding="utf-8-sig", errors="replace") if ini.is_file() else ""
        match = re.search(r"^CCEC_AIC_version\s*=\s*(\S+)", text, re.MULTILINE)
        return match[1] if match else ""

    def builds_for_cube_only(self, chip: str) -> bool:
        """If so, a vector kernel may do nothing under op_ut_run."""
        return self.compiler_target(chip).endswith("cube")

    def lacks(self, chip: str, mode: str) -> str | None:
        """Why this toolkit cannot simulate that chip in that mode; None if it can."""
        if self.problems:
            return self.problems[0].what
        if chip not in self.chips:
            return f"it has no simulator for {chip}.{did_you_mean(chip, self.chips)}".removesuffix(".")
        return None if mode in self.chips[chip] else f"its {chip} simulator has no {mode} mode"

    @functools.cached_property
    def problems(self) -> list[Problem]:
        """What would stop every case."""
        reinstall = "reinstall the toolkit, or source the set_env.sh that belongs to it"
        found = []
        if not self.program(self.compiler_name):
            found.append(Problem(f"its compiler, {self.compiler_name}, is not on PATH", reinstall))
        if not self.op_ut_run and not self.program("msprof"):
            found.append(Problem("its msprof is not on PATH", reinstall))
        if not self.simulators.is_dir():
            fix = "pass --simulator_lib_path with the toolkit's tools/simulator folder"
            found.append(Problem(f"its simulator folder {self.simulators} does not exist", fix))
        elif self.op_ut_run and not self.platform_config.is_dir():
            fix = "use the simulator folder inside the toolkit, not a copy: op_ut_run reads files beside it"
            found.append(Problem(f"{self.platform_config} does not exist", fix))
        if not self.op_ut_run:
            return found
        python = [str(self.python)] if self.python else _interpreter(self.op_ut_run)
        if not python:
            return found
        try:
            missing = _output([*python, "-c", _PROBE, *_MODULES, *_CANN_MODULES], self.env).split()
        except InputError as error:
            fix = "correct `cann_python` in ututil.toml" if self.python else _OWN_PYTHON
            return [*found, Problem(f"op_ut_run's Python does not start: {error}", fix)]
        if packages := [_MODULES[name] for name in missing if name in _MODULES]:
            what = f"op_ut_run's Python lacks {', '.join(packages)}"
            found.append(Problem(what, self._install(packages)))
        if _TOO_NEW in missing:
            what = "op_ut_run's Python has NumPy 2, which CANN's tbe cannot use"
            found.append(Problem(what, self._install([_MODULES["numpy"]])))
        if own := [name for name in missing if name in _CANN_MODULES]:
            found.append(Problem(f"op_ut_run cannot import CANN's {', '.join(own)}", reinstall))
        return found

    def _install(self, packages: list[str]) -> str:
        # The Python that op_ut_run names may be ours, which an older NumPy would break.
        if not self.python:
            return _OWN_PYTHON
        return shlex.join([str(self.python), "-m", "pip", "install", *packages])


def find_toolkit(
    folder: Path | None = None, simulator_lib_path: Path | None = None, python: Path | None = None
) -> Toolkit:
    """The toolkit in `folder` if one is given, else the first found. Raises NoToolkit."""
    paths = [path and path.expanduser().absolute() for path in (folder, simulator_lib_path)]
    return _find_toolkit(paths[0], paths[1], python, json.dumps(dict(os.environ)))


@functools.cache  # sourcing a script and probing Python for every case would cost more than small cases do
def _find_toolkit(
    folder: Path | None, simulators: Path | None, python: Path | None, environment: str
) -> Toolkit:
    env = json.loads(environment)
    for origin, place in _places(folder, simulators, env):
        for home in (place / name for name in _HOMES):
            if (program := _first(home, _PROGRAMS)) or _first(home, _PROFILERS):
                return _prepare(home, origin, program, simulators, python, env)
    if folder:
        raise NoToolkit(f"{folder} is not a CANN toolkit: it has no {_PROGRAMS[0]} or {_PROFILERS[0]}")
    if on_path := shutil.which("op_ut_run", path=env.get("PATH")):
        program = Path(on_path).absolute()
        return _prepare(program.parent.parent, "PATH", program, simulators, python, env)
    if simulators:
        raise NoToolkit(f"no CANN toolkit was found, and none holds {simulators}")
    raise NoToolkit("no CANN toolkit was found")


def _places(
    folder: Path | None, simulators: Path | None, env: Mapping[str, str]
) -> Iterator[tuple[str, Path]]:
    if folder:
        yield "--toolkit or the settings", folder
        return
    if simulators:
        yield from (("--simulator_lib_path", parent) for parent in simulators.parents[1:3])
    for name in HOME_VARIABLES:
        if env.get(name):
            yield f"${name}", Path(env[name]).absolute()
    if env.get("SIMULATOR_PATH"):
        yield from (("$SIMULATOR_PATH", up) for up in Path(env["SIMULATOR_PATH"]).absolute().parents[1:3])
    if program := shutil.which("op_ut_run", path=env.get("PATH")):
        yield from (("PATH", parent) for parent in Path(program).absolute().parents[3:4])
    else:
        if program := shutil.which("msprof", path=env.get("PATH")):
            yield from (("PATH", parent) for parent in Path(program).absolute().parents[1:4])
        yield from (("a default folder", Path(name).expanduser()) for name in DEFAULT_FOLDERS)


def _prepare(
    home: Path,
    origin: str,
    program: Path | None,
    simulators: Path | None,
    python: Path | None,
    env: dict[str, str],
) -> Toolkit:
    script = None if _is_set_up(home, env) else _first(home, _SCRIPTS)
    if script:
        # The script's own output is dropped; `env -0` keeps values with line breaks whole.
        listing = _output(["bash", "-c", 'source "$0" >/dev/null; exec env -0', str(script)], env)
        env = dict(entry.split("=", 1) for entry in listing.split("\0") if "=" in entry)
    if not simulators and env.get("SIMULATOR_PATH"):
        simulators = Path(env["SIMULATOR_PATH"]).absolute()
    simulators = simulators or _first(home, _SIMULATORS) or home / _SIMULATORS[0]
    if python:  # CANN's tools start further ones as plain `python3`
        env["PATH"] = os.pathsep.join(filter(None, [str(python.parent), env.get("PATH")]))
    return Toolkit(home, origin, program, simulators, env, script, python)


def _is_set_up(home: Path, env: Mapping[str, str]) -> bool:
    """True if the user has sourced this toolkit's set_env.sh, rather than another's or none."""
    return (
        all(name in env for name in ("ASCEND_HOME_PATH", "PYTHONPATH", "LD_LIBRARY_PATH"))
        and Path(env["ASCEND_HOME_PATH"]).resolve() == home.resolve()
        and any(shutil.which(name, path=env.get("PATH")) for name in ("ccec", "bisheng"))
    )


def _first(home: Path, names: tuple[str, ...]) -> Path | None:
    # Unlike Path.exists, this is False for another user's unreadable installation.
    candidates = (os.path.normpath(home / name) for name in names)
    return next((Path(path) for path in candidates if os.access(path, os.R_OK)), None)


def _interpreter(program: Path) -> list[str]:
    """The Python that a script's first line names, which is rarely ours; empty if it names none."""
    with program.open("rb") as file:
        line = os.fsdecode(file.readline(1024))
    return line[2:].split() if line.startswith("#!") and "python" in line else []


def _output(command: list[str], env: Mapping[str, str]) -> str:
    with tempfile.TemporaryDirectory(prefix="ututil-") as scratch:
        out, err = Path(scratch, "out"), Path(scratch, "err")
        try:
            with out.open("wb") as stdout, err.open("wb") as stderr:
                status = run_supervised(command, Path(scratch), env, stdout, stderr, PROBE_SECONDS)
        except subprocess.TimeoutExpired:
            raise NoToolkit(f"`{shlex.join(command)}` did not finish in {PROBE_SECONDS} s") from None
        if status:
            raise NoToolkit(f"`{shlex.join(command)}` failed: {os.fsdecode(err.read_bytes()).strip()}")
        return os.fsdecode(out.read_bytes())

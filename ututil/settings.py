"""Settings: flags, then the case, then `ututil.toml`, then the defaults here."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from ututil.limits import MAX_BLOCK_DIM, MAX_TIMEOUT, MAX_WORKERS
from ututil.words import SETTINGS_NAME, odd_character
from ututil_dumps.base.errors import InputError, did_you_mean, located
from ututil_dumps.base.files import reading
from ututil_simulators.chips import DEFAULT_CHIP, find_chip

MODES = ("pv", "ca")
SIMULATORS = ("auto", "cann", "emulator")
# The settings that a case may give for itself, besides include folders and macros.
LAUNCH_KEYS = ("kernel", "entry", "block_dim", "seed", "timeout", "auto_sync", "saturate_half", "strict")

BlockDim = Annotated[int, Meta(ge=1, le=MAX_BLOCK_DIM)]
Seed = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Seconds = Annotated[float, Meta(gt=0, le=MAX_TIMEOUT)]
CppValue = str | bool | int | float
Defines = dict[str, CppValue] | list[str]

T = TypeVar("T")


class _Keys(msgspec.Struct, forbid_unknown_fields=True):
    """What `ututil.toml` may say. Flags are checked against the same table."""

    paths: str | list[str] | None = None
    soc: str | list[str] | None = None
    mode: str | list[str] | None = None
    simulator: str | None = None
    toolkit: str | None = None
    cann_python: str | None = None
    block_dim: BlockDim | None = None
    seed: Seed | None = None
    timeout: Seconds | None = None
    jobs: Annotated[int, Meta(ge=1, le=MAX_WORKERS)] | None = None
    scheduler: str | None = None
    extra_files: str | list[str] | None = None
    keep_runs: Annotated[int, Meta(ge=1)] | None = None
    kernel: str | None = None
    entry: str | None = None
    include_dirs: str | list[str] | None = None
    libraries: str | list[str] | None = None
    defines: Defines | None = None
    auto_sync: bool | None = None
    saturate_half: bool | None = None
    strict: bool | None = None
    case: list[dict[str, Any]] | None = None


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    file: Path | None = None
    stated: frozenset[str] = frozenset()  # the keys that the file has
    from_flags: frozenset[str] = frozenset()

    paths: tuple[Path, ...] = ()
    soc: tuple[str, ...] = (DEFAULT_CHIP,)
    mode: tuple[str, ...] = ("pv",)
    simulator: Literal["auto", "cann", "emulator"] = "auto"
    toolkit: Path | None = None
    cann_python: Path | None = None  # for CANN's own tools
    block_dim: int | None = None  # None: one core, or all of the chip's for a host tiling function
    seed: int = 0
    timeout: float | None = None  # None: by mode
    jobs: int | None = None  # None: the CPUs available
    scheduler: str | None = None
    extra_files: tuple[Path, ...] = ()  # that cases open by themselves; for watch and the cluster
    keep_runs: int = 5  # 0 for a sweep's runs, which are not stored
    kernel: Path | None = None
    entry: str | None = None
    include_dirs: tuple[Path, ...] = ()
    libraries: tuple[Path, ...] = ()  # checkouts that the operator builds on
    defines: dict[str, str] = {}
    auto_sync: bool = True
    saturate_half: bool = False
    strict: bool = False  # warnings fail a case
    has_cases: bool = False  # the file has [[case]] tables

    # These come from flags alone.
    all_cases: bool = False  # also those outside a large file's selection
    only_blocks: tuple[int, ...] | None = None  # the others do not run; -1 is the last
    tiling_changes: dict[str, int] = {}  # tiling fields or kernel arguments that `tune` overwrites
    model_dir: Path = Path("model")
    data_dir: Path = Path("data")
    store: Path = Path(".ututil/store")
    simulator_lib_path: Path | None = None
    error_threshold: tuple[float, float] | None = None
    coverage_dir: Path | None = None  # where each run leaves what it reached, if that is measured
    debugger: Literal["pdb", "gdb"] | None = None

    @property
    def cann_needed_by(self) -> str | None:
        """The option that the emulator cannot stand in for. A file's `toolkit` may be another machine's."""
        if "ca" in self.mode:
            return "--mode ca"
        if self.simulator == "cann":
            return "--simulator cann"
        return "--toolkit" if self.simulator == "auto" and "toolkit" in self.from_flags else None

    def pick(self, key: str, of_case: Any) -> Any:
        """A setting for one case: the flag's value, else the case's, else the file's or the default."""
        return getattr(self, key) if of_case is None or key in self.from_flags else of_case


def convert(table: Any, kind: type[T], where: str) -> T:
    """Check a table against a record, with a message that names the key."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).replace(" | null", "").partition(" - at `$")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause):
            known = () if key else getattr(kind, "__struct_fields__", ())
            cause = f"unknown key {unknown[1]!r}.{did_you_mean(unknown[1], known)}"
        cause = cause.replace("Object missing required field", "missing key")
        raise InputError(": ".join(filter(None, [where, key.strip(".`"), cause]))) from None


def resolve_path(folder: Path, text: str) -> Path:
    """A path as a file spells it, Windows separators included, made absolute."""
    if "\0" in text:
        raise InputError(f"{text!r} is not a path")
    return Path(os.path.normpath(folder.absolute() / os.path.expanduser(text.replace("\\", "/"))))  # noqa: PTH111


def cpp_text(value: CppValue) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def parse_defines(defines: Defines) -> dict[str, str]:
    """Macros from a table, or from a list of `NAME` and `NAME=VALUE`."""
    if isinstance(defines, list):
        parts = (define.partition("=") for define in defines)
        defines = {name: value if equals else "1" for name, equals, value in parts}
    for name in defines:
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", name):
            raise InputError(f"{name!r} is not a macro name")
    return {name: cpp_text(value) for name, value in defines.items()}


def as_list(value: str | Iterable[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def split_commas(value: str | Iterable[str]) -> list[str]:
    return [part.strip() for item in as_list(value) for part in item.split(",") if part.strip()]


def _one_of(word: str, known: tuple[str, ...]) -> str:
    if word.lower() not in known:
        raise InputError(f"{word!r} is not one of {', '.join(known)}")
    return word.lower()


def _existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    return path


def _parse(key: str, value: Any, folder: Path) -> Any:
    match key:
        case "soc" | "mode":
            words = split_commas(value)
            if not words:
                raise InputError("it is empty")
            return tuple(
                dict.fromkeys(find_chip(w).name if key == "soc" else _one_of(w, MODES) for w in words)
            )
        case "simulator":
            return _one_of(value, SIMULATORS)
        case "paths":
            return tuple(resolve_path(folder, text) for text in as_list(value))
        case "include_dirs" | "libraries" | "extra_files":
            return tuple(_existing(resolve_path(folder, text)) for text in as_list(value))
        case "kernel":
            return _existing(resolve_path(folder, value))
        case "toolkit":
            return resolve_path(folder, value)
        case "cann_python":  # a link must stay one, since a venv's Python is known by its place
            return (folder / Path(value).expanduser()).absolute()
        case "defines":
            return parse_defines(value)
    return value


def _checked(table: Mapping[str, Any], folder: Path, file: Path | None) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        try:
            checked = getattr(convert({key: value}, _Keys, ""), key)
            with located(key):
                values[key] = _parse(key, checked, folder)
        except InputError as error:
            flag = str(error).replace(key, "library" if key == "libraries" else key.replace("_", "-"), 1)
            raise InputError(f"{file}: {error}" if file else f"--{flag}") from None
    return values


def read_settings(path: Path) -> tuple[Settings, list[dict[str, Any]]]:
    """One file's settings, and its [[case]] tables still unchecked. Paths are relative to the file."""
    import tomllib

    try:
        with reading(path):
            text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        hint = odd_character(text, int(place[1]), int(place[2])) if place else ""
        raise InputError(f"{path}: {error}{hint}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    if isinstance(table.get("case"), dict):
        raise InputError(f"{path}: write [[case]], with two brackets on each side, not [case]")
    values = _checked(table, path.parent, path)
    cases = values.pop("case", [])
    file = resolve_path(Path.cwd(), str(path))
    return Settings(file=file, stated=frozenset(values), has_cases=bool(cases), **values), cases


def find_settings_file(folder: Path = Path()) -> Path | None:
    return next(filter(Path.is_file, (folder / SETTINGS_NAME, folder / "configs" / SETTINGS_NAME)), None)


def folder_settings(case_file: Path, settings: Settings) -> list[Settings]:
    """The settings files that stand between a case file and the run's own, nearest first.

    A case file of settings counts as the nearest. Folders above the current one do not count.
    """
    files = [case_file] if case_file.suffix.lower() == ".toml" else []
    folders = takewhile(lambda folder: not Path.cwd().is_relative_to(folder), case_file.parents)
    files += filter(None, map(find_settings_file, folders))
    # --config stands in for the file that would have been found.
    is_chosen = "config" in settings.from_flags
    return [
        read_settings(file)[0]
        for file in dict.fromkeys(files)
        if file != settings.file and (file == case_file or not is_chosen)
    ]


def stated_chips(case_file: Path, settings: Settings) -> tuple[str, ...] | None:
    """The flag's chips, else those of the settings nearest to the case file. None if none are named."""
    if "soc" in settings.from_flags or ("config" in settings.from_flags and "soc" in settings.stated):
        return settings.soc
    layers = (*folder_settings(case_file, settings), settings)
    return next((each.soc for each in layers if "soc" in each.stated), None)


def load_settings(file: Path | None = None, **flags: Any) -> Settings:
    """The settings of the current folder, or of `file`, under the flags that are not None."""
    chosen = {"config"} if file else set()
    file = file or find_settings_file()
    settings = read_settings(file)[0] if file else Settings()
    flags = {key: value for key, value in flags.items() if value is not None}
    shared = {key: value for key, value in flags.items() if key in _Keys.__struct_fields__}
    flags |= _checked(msgspec.to_builtins(shared, enc_hook=str), Path.cwd(), None)
    given = frozenset(flags) | chosen | {f"defines.{name}" for name in flags.get("defines", ())}
    # Include folders, libraries and macros add up, the flags' first.
    flags["include_dirs"] = flags.get("include_dirs", ()) + settings.include_dirs
    flags["libraries"] = flags.get("libraries", ()) + settings.libraries
    flags["defines"] = settings.defines | flags.get("defines", {})
    return msgspec.structs.replace(settings, from_flags=given, **flags)

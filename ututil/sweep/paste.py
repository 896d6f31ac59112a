"""A failing variant as text for its case file, and the proof: that text, loaded and run."""

import json
import shlex
import tomllib
from dataclasses import replace
from pathlib import Path

import msgspec
import xxhash

from ututil.cases import direct
from ututil.cases.case import Case
from ututil.cases.discovery import is_inferred
from ututil.cases.msopst.document import Entry
from ututil.cases.msopst.functions import KeywordGolden
from ututil.cases.msopst.load import cases_of
from ututil.cases.op_ut_run.frame import OpUT, frame_visible
from ututil.cases.usercode import load_module, user_code
from ututil.cases.writing import CaseWriter
from ututil.results import CaseResult
from ututil.running.execute import run_case
from ututil.running.job import Job
from ututil.running.launching import locate_kernel
from ututil.settings import SETTINGS_NAME, Settings, find_settings_file, read_settings
from ututil.sweep.records import Paste, Variant
from ututil.sweep.trial import as_case, kept_in, load_prepared
from ututil_simulators.chips import DEFAULT_CHIP


def write_paste(job: Job, settings: Settings, variant: Variant, data_folder: Path) -> Paste:
    """Tensors that are too long to spell out go to files in `data_folder`."""
    base = load_prepared(job, settings)
    identity = repr((base.name, variant.key, variant.seed, base.gradient))
    name = f"sweep_{xxhash.xxh32_hexdigest(identity.encode())[:6]}"
    case = as_case(base, variant)
    is_python = base.file.suffix.lower() == ".py" and not is_inferred(base.file)
    is_json = isinstance(case.golden, KeywordGolden)
    file = (
        base.file
        if is_python or is_json or base.file.suffix.lower() == ".toml"
        else base.file.with_name(SETTINGS_NAME)
    )
    # What flags said becomes part of the case, so that it fails without them.
    flagged = {"kernel", "entry", "include_dirs", "defines"} & settings.from_flags
    if flagged or not (is_python or is_json):
        kernel = locate_kernel(case, settings)
        case = replace(
            case,
            kernel=kernel.path,
            entry=kernel.entry,
            include_dirs=kernel.include_dirs,
            defines=kernel.defines,
        )
    writer = CaseWriter(case, name, file.parent, data_folder)
    text = writer.python() if is_python else writer.json() if is_json else writer.toml()
    words = ["ututil", "run", _shown(file), "--case", name]
    words += ["--soc", job.soc] * (job.soc != DEFAULT_CHIP or "soc" in settings.from_flags)
    if settings.file and settings.file != Path(find_settings_file() or "").absolute():
        words += ["--config", _shown(settings.file)]
    return Paste(name, text, str(file), file.exists(), shlex.join(words))


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def run_paste(job: Job, settings: Settings, paste: Paste, folder: Path) -> CaseResult:
    """Run the text as `ututil run` would once it is pasted. Its dumps stay in `folder`."""
    load_prepared(job, settings)
    case = _load(paste, settings)
    job = msgspec.structs.replace(job, name=paste.name)
    return run_case(case, job, kept_in(folder, settings))


def _load(paste: Paste, settings: Settings) -> Case:
    file = Path(paste.file)
    if file.suffix.lower() == ".json":
        return cases_of(file, [Entry(json.loads(paste.text), None)], None)[0]
    if file.suffix.lower() == ".toml":
        own = read_settings(file)[0] if file.exists() else Settings(file=file)
        return direct.cases_of(file, own, tomllib.loads(paste.text)["case"], settings)[0]
    with frame_visible(file) as made:
        names = vars(load_module(file))
        with user_code(file.parent, "the case to paste does not load"):
            exec(compile(paste.text, file, "exec"), names)
    suites = [each for each in (*made, *names.values()) if isinstance(each, OpUT) and each.cases]
    return next(suite for suite in suites if suite.cases[-1].short_name == paste.name).cases.pop()

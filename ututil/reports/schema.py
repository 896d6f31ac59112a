"""The JSON schema of what the commands print, made from the records themselves."""

from pathlib import Path
from typing import Any

import msgspec

from ututil.profile.records import RunProfile
from ututil.reports.brief import Brief
from ututil.results import CaseResult
from ututil.running.checked import Checked
from ututil.running.programs.executing import Executed
from ututil.sweep.records import Sweep
from ututil.tune.variants import Candidate
from ututil.verdict.coverage import CodeCoverage
from ututil_dumps.base.looks import Look


class Cases(msgspec.Struct):
    """What `run --json` and `diff --json` print."""

    cases: list[CaseResult]
    coverage: CodeCoverage | msgspec.UnsetType = msgspec.UNSET  # with --cov


class Checks(msgspec.Struct):
    """What `check --json` prints."""

    checks: list[Checked]


class Tuned(msgspec.Struct):
    """What `tune --json` prints."""

    variants: list[Candidate]
    without_effect: list[str]


class Sweeps(msgspec.Struct):
    """What `sweep --json` prints."""

    cases: list[CaseResult]
    sweeps: list[Sweep]


class Profiles(msgspec.Struct):
    """What `profile --json` prints."""

    runs: list[RunProfile]
    errors: list[str]


class Error(msgspec.Struct):
    """What any command prints if it cannot do its work."""

    error: str


def _as_text(kind: type) -> dict[str, Any]:
    if issubclass(kind, Path):
        return {"type": "string"}
    raise NotImplementedError


def schema() -> dict[str, Any]:
    documents = (Cases, Brief, Executed, Checks, Sweeps, Tuned, Profiles, Look, Error)
    roots, definitions = msgspec.json.schema_components(documents, schema_hook=_as_text)
    # All its fields have defaults, so it would match any document.
    definitions["Executed"]["required"] = list(Executed.__struct_fields__)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ututil's JSON output",
        "anyOf": list(roots),
        "$defs": definitions,
    }

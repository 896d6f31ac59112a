"""Turns a compiler's output into a short message that starts at the user's own line."""

import re
from dataclasses import dataclass
from pathlib import Path

from dumps.errors import InputError
from dumps.findings import Finding
from simulators.ascendc.source import Entry, read_source
from simulators.launch import UnsupportedKernel

MAX_ERRORS = 5
_OURS = str(Path(__file__).parent.parent)
_PLACE = re.compile(r"^(?P<file>[^\s:][^:\n]*):(?P<line>\d+):(?:\d+:)?\s+(?P<text>.*)$", re.M)
_UNKNOWN_NAME = re.compile(
    r"'(?:\w+::)*(\w+)' (?:was not declared|is not a member of|has not been declared|does not name a"
    r"|in namespace '[\w:]+' does not name)"
    r"|has no member named '(\w+)'|no arguments to '(\w+)' that depend"
    r"|(?:undeclared identifier|no member named|no template named|no type named|unknown type name) '(\w+)'"
)


@dataclass(frozen=True)
class Diagnostic:
    file: str
    line: int
    text: str

    @property
    def source(self) -> str:
        path = Path(self.file)
        lines = read_source(path).split("\n") if path.is_file() else []
        text = lines[self.line - 1].strip() if 0 < self.line <= len(lines) else ""
        return text.encode(errors="replace").decode()


def _is_users(file: str) -> bool:
    return not file.startswith((_OURS, "/usr/", "<")) and not file.endswith("unit.cpp")


def parse_errors(output: str) -> list[Diagnostic]:
    """Each error, moved to the user's line that led to it where it was raised inside a header."""
    places = [
        Diagnostic(match["file"], int(match["line"]), match["text"]) for match in _PLACE.finditer(output)
    ]
    errors = []
    for index, place in enumerate(places):
        kind, _, message = place.text.partition("error: ")
        if not message or kind not in ("", "fatal "):
            continue
        # GCC gives the chain of instantiations before an error; notes and Clang's chain come after it.
        before = [each for each in places[max(0, index - 8) : index] if "required from" in each.text]
        after = [
            each
            for each in places[index + 1 : index + 8]
            if "expansion of" in each.text or "requested here" in each.text
        ]
        origin = next((each for each in (place, *after[:2], *before, *after) if _is_users(each.file)), place)
        errors.append(Diagnostic(origin.file, origin.line, message))
    return list(dict.fromkeys(errors))


def explain_compile_error(output: str, kernel: Path, entry: Entry) -> InputError:
    errors = parse_errors(output)
    if not errors:
        return InputError(f"{kernel}: the compiler failed:\n{output.strip()[:2000]}")
    if missing := _missing_api(errors):
        return UnsupportedKernel(missing)
    shown = [f"{error.file}:{error.line}: {error.text}\n    {error.source}" for error in errors[:MAX_ERRORS]]
    if len(errors) > MAX_ERRORS:
        shown.append(f"and {len(errors) - MAX_ERRORS} more errors")
    if entry.is_template and any(
        "ututil_entry" in error.text or "auto" in error.text for error in errors[:1]
    ):
        shown = [
            f'{kernel}:{entry.line}: {entry.name} is a template; '
            f'give its arguments in `entry`, as in "{entry.name}<float>"'
        ]
    return InputError("\n".join(shown))


def _missing_api(errors: list[Diagnostic]) -> list[Finding]:
    """One finding for each name that belongs to Ascend C and not to our headers."""
    findings: dict[str, Finding] = {}
    for error in errors:
        match = _UNKNOWN_NAME.search(error.text)
        name = match and next(filter(None, match.groups()))
        if name and name not in findings and "AscendC" in error.text.partition("did you mean")[0]:
            message = f"{name} is not emulated"
            findings[name] = Finding(
                kind="unsupported", file=error.file, line=error.line, message=message, source=error.source
            )
    return list(findings.values())

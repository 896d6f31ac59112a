"""Turns a compiler's output into a short message that starts at the user's own line."""

import difflib
import re
from dataclasses import dataclass
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_simulators.emulator.machine.registry import all_instructions
from ututil_simulators.launch import Kernel, UnsupportedKernel
from ututil_simulators.toolchain.compiler import is_users, source_name
from ututil_simulators.toolchain.source import Entry, code_only, local_includes, read_source

MAX_ERRORS = 5
_PLACE = re.compile(r"^(?P<file>[^\s:][^:\n]*):(?P<line>\d+):(?:\d+:)? +(?P<text>.*)$", re.M)
_UNKNOWN_NAME = re.compile(
    r"'(?:\w+::)*(\w+)' (?:was not declared|is not a member of|has not been declared|does not name a"
    r"|in namespace '[\w:]+' does not name|is not a namespace-name)|has no member named '(\w+)'"
    r"|(?:undeclared identifier|no member named|no template named|no type named|unknown type name) '(\w+)'"
)
_NO_OVERLOAD = re.compile(r"no matching (?:member )?function for call to '(?:[^(]*::)?(\w+)(?:<[^(]*)?[(']")
_MISSING_HEADER = re.compile(r"(\S+): No such file or directory|'(\S+)' file not found")
_ONLY_950 = re.compile(  # names that are declared for that chip alone, as the subject of an error
    r"(?:^|named |name |identifier )'(?:AscendC::)?(?:Reg|MicroAPI|__simd_vf__|__VEC_SCOPE__|NdDmaConfig"
    r"|(?:NdDma|MultiCopy)Params)'(?: was not| has not| does not| is not| in namespace|$)"
)
# Whole programming models that the emulator lacks, by a word that gives each away.
_REFUSED = {
    r"\b(?:Simt|SIMT|simt_api|__simt_\w+__|asc_simt|threadIdx)\b": "SIMT",
    r"\b[Hh]ccl\w*": "HCCL",
    r"\batvoss\b": "the atvoss library",
    r"\bc_api/": "the asc_* C API",
}
# Macros that declare members. The compiler's errors name only those, and come before the macro's own line.
_REFUSED_MACRO = re.compile(r"\bEXTERN_IMPL_BUFPOOL\b")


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


def parse_errors(output: str) -> list[Diagnostic]:
    """Each error, moved to the user's line that led to it where it was raised inside a header."""
    errors: list[Diagnostic] = []
    before: list[Diagnostic] = []  # GCC gives the chain of instantiations before an error, Clang after it
    for match in _PLACE.finditer(output):
        place = Diagnostic(source_name(match["file"]), int(match["line"]), match["text"])
        kind, _, message = place.text.partition("error: ")
        if message and kind in ("", "fatal "):
            origin = next((each for each in (place, *before) if is_users(each.file)), place)
            errors.append(Diagnostic(origin.file, origin.line, message))
        elif "required from" in place.text:
            before = (
                [*(before if "required from here" not in before[-1].text else []), place]
                if before
                else [place]
            )
        elif errors and not is_users(errors[-1].file) and re.search("expan|requested here", place.text):
            errors[-1] = Diagnostic(place.file, place.line, errors[-1].text)
    return list(dict.fromkeys(errors))


def explain_compile_error(output: str, kernel: Kernel, entry: Entry) -> InputError:
    errors = parse_errors(output)
    if not errors and "internal compiler error" in output:
        # GCC 12 does on `Reg::Cast<half, float, trait>` in a template that has `trait` as its own constant.
        return InputError(
            f"{kernel.path}: the compiler itself crashed, which need not be the kernel's fault; "
            "use another, as with CXX=clang++"
        )
    if not errors:
        return InputError(f"{kernel.path}: the compiler failed:\n{output.strip()[:2000]}")
    if use := next((each for each in errors if _ONLY_950.search(each.text)), None):
        hint = "only the 950 has this API; run with --soc Ascend950"
        return InputError(f"{use.file}:{use.line}: {hint}\n    {use.source}")
    if missing := _missing_api(errors, kernel):
        return UnsupportedKernel(missing)
    if entry.is_template and not kernel.entry_arguments and errors[0].line == entry.line:
        return InputError(
            f"{kernel.path}:{entry.line}: {entry.name} is a template; "
            f'give its arguments in `entry`, as in "{entry.name}<float>"'
        )
    shown = [
        f"{error.file}:{error.line}: {_reword(error)}\n    {error.source}" for error in errors[:MAX_ERRORS]
    ]
    if len(errors) > MAX_ERRORS:
        shown.append(f"and {len(errors) - MAX_ERRORS} more errors")
    return InputError("\n".join(shown))


def _reword(error: Diagnostic) -> str:
    """Say it in the user's terms where the compiler speaks of our scaffolding."""
    if "UTUTIL_TILING_TYPE" in error.text:
        return (
            "GET_TILING_DATA needs the tiling's fields: give the case a `tiling`, or the operator an op_host/"
        )
    if match := re.search(r"'(DTYPE_\w+)'", error.text):
        return f"{match[1]} is not defined; it comes from the operator's OpDef, or from the `defines` setting"
    if (match := _NO_OVERLOAD.search(error.text)) and match[1] in all_instructions():
        return f"{error.text}: no emulated form of {match[1]} takes these arguments"
    return error.text


def _missing_api(errors: list[Diagnostic], kernel: Kernel) -> list[Finding]:
    """One finding for each name that looks like Ascend C's and that neither we nor the user declare."""
    for error in errors:
        if macro := _REFUSED_MACRO.search(code_only(error.source)):
            return [_unsupported(macro[0], error)]
    code = "\n".join(
        code_only(read_source(path)) for path in local_includes(kernel.path, kernel.include_dirs)
    )
    findings: dict[str, Finding] = {}
    # After a slip of the kernel's own, every later name is in doubt.
    if re.match("expected|stray|missing terminating", errors[0].text) and not any(
        each.line == errors[0].line and _UNKNOWN_NAME.search(each.text) for each in errors
    ):
        return []
    for error in errors:
        name = _refused_model(error) or _library_name(error, code)
        if name and name not in findings:
            findings[name] = _unsupported(name, error)
    models = [finding for name, finding in findings.items() if name in _REFUSED.values()]
    return models or list(findings.values())


def _unsupported(name: str, error: Diagnostic) -> Finding:
    known = [each.rpartition(".")[2] for each in all_instructions()]
    near = difflib.get_close_matches(name, known, n=1, cutoff=0.85)
    return Finding(
        kind="unsupported",
        file=error.file,
        line=error.line,
        message=f"{name} is not emulated",
        source=error.source,
        fix=f"If this is a slip, the nearest name is {near[0]}." if near and near != [name] else None,
    )


def _refused_model(error: Diagnostic) -> str | None:
    if not (_UNKNOWN_NAME.search(error.text) or _MISSING_HEADER.search(error.text)):
        return None
    return next((model for sign, model in _REFUSED.items() if re.search(sign, error.text)), None)


def _library_name(error: Diagnostic, code: str) -> str | None:
    said = error.text.partition("did you mean")[0]
    match = _UNKNOWN_NAME.search(said)
    if not match:
        return None
    name = next(filter(None, match.groups()))
    if name.startswith("Ututil") or name.endswith("TilingData"):
        return None
    if "AscendC" in said:
        return name
    # Under `using namespace AscendC` only its spelling tells: CamelCase, or a lower-case intrinsic call.
    if re.search("member", said) or re.search(rf"(?!return|else)\b\w+[>*& \t]+{name}\s*[({{:=;]", code):
        return None
    is_camel_case = re.fullmatch(r"[A-Z]\w*[a-z]\w*", name)
    is_intrinsic = re.fullmatch(r"(v[a-z]+|(set|get|copy|asc|load|wait|scatter)_\w+|v\w+_\w+)", name)
    return name if is_camel_case or (is_intrinsic and re.search(rf"\b{name}\s*[(<]", error.source)) else None

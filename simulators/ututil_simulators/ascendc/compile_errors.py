"""Turns a compiler's output into a short message that starts at the user's own line."""

import re
from pathlib import Path

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.findings import Finding
from ututil_simulators.ascendc import names, overloads
from ututil_simulators.ascendc.entries import Entry
from ututil_simulators.ascendc.host_code import LAUNCHES
from ututil_simulators.emulator.machine.registry import all_instructions
from ututil_simulators.launch import Kernel, UnsupportedKernel
from ututil_simulators.toolchain.diagnostics import (
    MAX_ERRORS,
    USE_CLANG,
    Diagnostic,
    blames_compiler,
    missing_header,
    parse_errors,
)
from ututil_simulators.toolchain.libraries import where_to_get
from ututil_simulators.toolchain.source import code_only, read_source

_UNKNOWN_NAME = re.compile(
    r"'(?:\w+::)*(\w+)' (?:was not declared|is not a member of|has not been declared|does not name a"
    r"|in namespace '[\w:]+' does not name|is not a namespace-name)|has no member named '(\w+)'"
    r"|(?:undeclared identifier|no member named|no template named|no type named|unknown type name) '(\w+)'"
)
_NO_OVERLOAD = re.compile(r"no matching (?:member )?function for call to '(?:[^(]*::)?(\w+)(?:<[^(]*)?[(']")
_ONLY_950 = re.compile(  # names that are declared for that chip alone, as the subject of an error
    r"(?:^|named |name |identifier )'(?:AscendC::)?(?:Reg|MicroAPI|__simd_vf__|__VEC_SCOPE__|NdDmaConfig"
    r"|Simt|__simt_vf__|__simt_callee__|threadIdx"
    r"|(?:NdDma|MultiCopy)Params)'(?: was not| has not| does not| is not| in namespace|$)"
)
_QUALIFIED = re.compile(r"member|in namespace|'\w+::")
# g++ goes on with `int` in place of a type that it could not make out.
_FOLLOWS_FROM_ANOTHER = re.compile(
    r"^template argument \d+ is invalid|which is of non-class type 'int'"
    r"|^expected primary-expression before '[>)]'"
)
# Whole programming models that the emulator lacks, by a word that gives each away.
_REFUSED = {
    r"\b[Hh]ccl\w*": "HCCL",
}


def explain_compile_error(
    output: str, kernel: Kernel, entry: Entry | None = None, code: str = ""
) -> InputError:
    """`code` is the user's, as far as it could be preprocessed."""
    errors = parse_errors(output)
    if not errors and "internal compiler error" in output:
        # GCC 12 does on `Reg::Cast<half, float, trait>` in a template that has `trait` as its own constant.
        return InputError(
            f"{kernel.path}: the compiler itself crashed, which need not be the kernel's fault. {USE_CLANG}"
        )
    advice = [USE_CLANG] if blames_compiler(output) else []
    if not errors:
        return InputError("\n".join([f"{kernel.path}: the compiler failed:", output.strip()[:2000], *advice]))
    if library := where_to_get(missing_header(errors[0].text) or ""):
        return InputError(f"{errors[0].file}:{errors[0].line}: {library}\n    {errors[0].source}")
    if use := next((each for each in errors if _ONLY_950.search(each.text)), None):
        hint = "only the 950 has this API; run with --soc Ascend950"
        return InputError(f"{use.file}:{use.line}: {hint}\n    {use.source}")
    for use in errors:
        if not (unqualified := _namespace_of(use, output, code)):
            continue
        name, namespace = unqualified  # whatever else the compiler says may follow from this
        hint = f"{name} needs its namespace: write {namespace}::{name}, or `using namespace {namespace};`"
        return InputError(f"{use.file}:{use.line}: {hint}\n    {use.source}")
    if not advice and (missing := _missing_api(errors, code)):
        return UnsupportedKernel(missing)
    if entry and entry.is_template and not kernel.entry_arguments and errors[0].line == entry.line:
        return InputError(
            f'{entry.where} is a template; give its arguments in `entry`, as in "{entry.name}<float>"'
        )
    errors = [each for each in errors if not _FOLLOWS_FROM_ANOTHER.search(each.text)] or errors
    shown = [
        f"{error.file}:{error.line}: {_reword(error, code)}\n    {error.source}"
        + overloads.candidates(output, error.text)
        for error in errors[:MAX_ERRORS]
    ]
    if len(errors) > MAX_ERRORS:
        shown.append(f"and {len(errors) - MAX_ERRORS} more errors")
    return InputError("\n".join([*shown, *advice]))


def _reword(error: Diagnostic, code: str) -> str:
    """Say it in the user's terms where the compiler speaks of our scaffolding."""
    if "UTUTIL_TILING_TYPE" in error.text:
        return (
            "GET_TILING_DATA needs the tiling's fields: give the case a `tiling`, or the operator an op_host/"
        )
    if match := re.search(r"'(DTYPE_\w+)'", error.text):
        return f"{match[1]} is not defined; it comes from the operator's OpDef, or from the `defines` setting"
    if (match := _NO_OVERLOAD.search(error.text)) and match[1] in all_instructions():
        return f"{overloads.plain(error.text)}: no emulated form of {match[1]} takes these arguments"
    if name := _host_function(error, code):
        return f"{name} has no __aicore__, so it is a host function, which device code cannot call"
    if (name := _library_name(error, code)) and not names.is_vendors(name):
        scope = re.search(rf"(\w+)::{name}\b", error.source)
        if scope and (members := names.enumerators().get(scope[1])):
            return f"{scope[1]} has no {name}. It has {', '.join(members)}."
        near = " or ".join(names.nearest(name, code))
        advice = f"Did you mean {near}?" if near else "If it is an inner name of CANN's, it is not emulated."
        return f"{name} is declared nowhere, and Ascend C's public API has no such name. {advice}"
    return overloads.plain(error.text)


def _namespace_of(error: Diagnostic, output: str, code: str) -> tuple[str, str] | None:
    """A name of the library that is used without its namespace, and that namespace."""
    said = error.text.partition("did you mean")[0]
    if not (match := _UNKNOWN_NAME.search(said)) or _QUALIFIED.search(said):
        return None
    name = next(filter(None, match.groups()))
    if near := re.search(rf"(?:did you mean|note: +) ?'((?:AscendC|Reg|Simt)(?:::\w+)*)::{name}'", output):
        return name, near[1]
    is_open = re.search(r"\bnamespace AscendC\b", code)
    return (name, "AscendC") if code and not is_open and names.is_declared(name) else None


def _host_function(error: Diagnostic, code: str) -> str | None:
    """One that was left out with the host's half of a program."""
    match, path = _UNKNOWN_NAME.search(error.text), Path(error.file)
    if not match or not code or not path.is_file():
        return None
    name = next(filter(None, match.groups()))
    defined = re.compile(rf"\w[\s*&]+{name}\s*\([^;{{}}]*\)\s*\{{")
    written = code_only(read_source(path))
    is_left_out = LAUNCHES.search(written) and defined.search(written) and not defined.search(code)
    return name if is_left_out else None


def _missing_api(errors: list[Diagnostic], code: str) -> list[Finding]:
    """One finding for each name of Ascend C's that neither we nor the user declare."""
    findings: dict[str, Finding] = {}
    # After a slip of the kernel's own, every later name is in doubt.
    if re.match("expected|stray|missing terminating", errors[0].text) and not any(
        each.line == errors[0].line and _UNKNOWN_NAME.search(each.text) for each in errors
    ):
        return []
    for error in errors:
        name = _library_name(error, code)
        name = _refused_model(error) or (name if name and names.is_vendors(name) else None)
        if name and name not in findings:
            findings[name] = _unsupported(name, error)
    models = [finding for name, finding in findings.items() if name in _REFUSED.values()]
    return models or list(findings.values())


def _unsupported(name: str, error: Diagnostic) -> Finding:
    message = f"{name} is not emulated"
    return Finding(kind="unsupported", file=error.file, line=error.line, message=message, source=error.source)


def _refused_model(error: Diagnostic) -> str | None:
    if not (_UNKNOWN_NAME.search(error.text) or missing_header(error.text)):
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

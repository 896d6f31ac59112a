"""The forms that a call has, from a compiler's notes on a call that fits none."""

import re

from ututil_simulators.toolchain.source import closing

_MOST = 6
_REASON = r"(?:not viable: |ignored: )(.*)"
# clang prints the line that it read, in which our macros are expanded.
_CLANG = re.compile(rf":(\d+): note: candidate .*?{_REASON}\n(?: *\d+ \| )?(.*)")
_GCC = re.compile(r"note: candidate: '(.*)'\n((?:(?!.*note: candidate: ).*\n)*)")
_GCC_REASON = re.compile(r"note: {3}(?!template argument deduction)(.*)")
# Ours, which the vendor's signatures do not have.
_SCAFFOLDING = (
    (r",? *(?:::)?ututil::Site\b[^,]*(?:,[^,]*__builtin_LINE.*)?(?=\)$)", ""),
    (r"(?:::)?(?:ututil::)?\b(?:Field|Plain)<([^<>]*)>", r"\1"),
    (r"\b(Local|Global)<", r"\1Tensor<"),
    (r"\b(?:Float16<5>|_Float16)", "half"),
    (r"\bFloat16<8>", "bfloat16_t"),
    (r"\b(?:AscendC|ututil)::| \[with .*| \(aka '[^']*'\)| \{aka '[^']*'\}", ""),
)


def candidates(output: str, error: str) -> str:
    """Lines to put under the error, each form with why it does not fit."""
    if not re.match("no matching|call .* is ambiguous", error):
        return ""
    notes = re.split(r"\berror: ", output.partition(error)[2])[0]
    forms = {_signature(line[int(column) - 1 :]): why for column, why, line in _CLANG.findall(notes)}
    for declared, rest in _GCC.findall(notes):
        name = re.search(r"[\w~]+\(", declared)
        why = _GCC_REASON.search(rest)
        forms[_signature(declared[name.start() if name else 0 :])] = why[1] if why else ""
    forms = {
        form: why for form, why in forms.items() if "(Arguments" not in form
    }  # these only pass a call on
    # Those that take this many arguments are the likelier.
    ranked = sorted(forms, key=lambda form: bool(re.search("requires|expects", forms[form])))
    lines = [
        f"\n    {form}" + f"\n        {_plain(forms[form])}" * bool(forms[form]) for form in ranked[:_MOST]
    ]
    more = f"\n    and {len(forms) - _MOST} more" * (len(forms) > _MOST)
    return "\n  Its forms:" + "".join(lines) + more if lines else ""


def _signature(text: str) -> str:
    """`text` begins with the name."""
    end = closing(text, max(text.find("("), 0))
    return _plain(text[: end + 1] if end < len(text) else f"{text.rstrip()} ...)")


def _plain(text: str) -> str:
    for pattern, replacement in _SCAFFOLDING:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())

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
    (r"(?<=\w) >", ">"),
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
    forms = {form: _without_our_argument(why, "Site" in notes) for form, why in forms.items()}
    ranked = sorted(forms, key=lambda form: _distance(forms[form]))
    lines = [
        f"\n    {form}" + f"\n        {plain(forms[form])}" * bool(forms[form]) for form in ranked[:_MOST]
    ]
    more = f"\n    and {len(forms) - _MOST} more" * (len(forms) > _MOST)
    return "\n  Its forms:" + "".join(lines) + more if lines else ""


def _without_our_argument(why: str, is_ours: bool) -> str:
    """Each of our forms ends in the caller's place, which has a default."""
    counted = re.search(r"(?:expects|requires at most) (\d+) arguments?, (?:but )?(\d+)", why)
    return f"takes {int(counted[1]) - 1} arguments, not {counted[2]}" if counted and is_ours else why


def _distance(why: str) -> int:
    """A form for other memories is the least likely, and then one with another number of arguments."""
    if re.search(r"could not match '\w+Tensor'|'\w+Tensor<[^']*' is not derived", plain(why)):
        return 2
    return bool(re.search(r"\d arguments?", why))


def _signature(text: str) -> str:
    """`text` begins with the name."""
    end = closing(text, max(text.find("("), 0))
    return plain(text[: end + 1] if end < len(text) else f"{text.rstrip()} ...)")


def plain(text: str) -> str:
    """A compiler's text, with the vendor's names for our types."""
    for pattern, replacement in _SCAFFOLDING:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())

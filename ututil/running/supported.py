"""Whether a case is for a chip."""

import re
from collections.abc import Sequence

from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_simulators.chips import CHIPS, find_chip

# Case files also name chips that ututil does not run. Those are no misspellings.
_OTHER_CHIP = re.compile(
    r"Ascend(03[15][AB]?|310(P[24]|C|B?RC)?|320|350\w*|6[13][05]\w*|710\w*|910(C|_[59]\d+)|920A)"
    r"|(AS31XM|BS9SX|Hi3796|Kirin|MC6[12])\w+|OPTG|SD3403",
    re.IGNORECASE,
)
_SAME = {"Ascend910": "Ascend910A"}


def _spelling(name: str) -> str | None:
    try:
        return find_chip(name).name
    except InputError:
        return name if _OTHER_CHIP.fullmatch(name) else None


def why_unsupported(socs: Sequence[str] | None, soc: str) -> str | None:
    """None if the case runs on `soc`. Raises InputError if a misspelt name may be what keeps it out."""
    if socs is None:
        return None
    spellings = {name: _spelling(name) for name in socs}
    # Ascend950 stands for each of its models.
    accepted = {
        _SAME.get(soc, soc),
        *(name for name in ("Ascend950", "Ascend950PR", "Ascend950DT") if soc.startswith(name)),
    }
    if any(_SAME.get(name, name) in accepted for name in filter(None, spellings.values())):
        return None
    if unknown := next((name for name, spelling in spellings.items() if spelling is None), None):
        raise InputError(f"support_soc: unknown chip {unknown!r}.{did_you_mean(unknown, CHIPS)}")
    return f"it supports {', '.join(socs)}, not {soc}; choose a chip with --soc"

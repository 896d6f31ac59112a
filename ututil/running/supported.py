"""Whether a case is for a chip."""

from collections.abc import Sequence

from ututil_dumps.base.errors import InputError, did_you_mean
from ututil_simulators.chips import CHIPS, find_chip

# Case files also name chips that ututil does not run. Those are no misspellings.
_OTHER_CHIPS = """
    Ascend031 Ascend035 Ascend035A Ascend035B Ascend310 Ascend310P2 Ascend310P4 Ascend320 Ascend610
    Ascend610B Ascend610Lite Ascend615 Ascend710 Ascend710Pro Ascend910_93 Ascend910_95 Ascend910_9361
    Ascend910_9599 Ascend920A AS31XM1 AS31XM1X BS9SX1A BS9SX1AA BS9SX1AB BS9SX1AC BS9SX2AA BS9SX2AB
    Hi3796CV300CS Hi3796CV300ES Kirin9030 KirinX90 MC61AM21AA MC61AM21AB MC62CM12AA OPTG SD3403
"""
_SAME = {"Ascend910": "Ascend910A"}


def _spelling(name: str) -> str | None:
    try:
        return find_chip(name).name
    except InputError:
        return next((other for other in _OTHER_CHIPS.split() if other.lower() == name.lower()), None)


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

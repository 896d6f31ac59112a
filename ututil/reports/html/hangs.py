"""The waits at which a core hangs."""

from collections import Counter

import numpy as np

from ututil.profile.flags import SETS, WAITS, named, parse_flag
from ututil_dumps.base.manifest import Manifest
from ututil_dumps.formats.pairing import ABSENT
from ututil_dumps.store.stored import Instructions


def emulated_hang(rows: Instructions, manifest: Manifest) -> int | None:
    """The row of the wait that a deadlock finding is about, if this core has it.

    The emulator goes on past a wait, since the flag may yet be set. So the trace does not end there.
    """
    places = {(finding.file, finding.line) for finding in manifest.findings if finding.kind == "deadlock"}
    pcs = [source.pc for source in manifest.sources if (source.file, source.line) in places]
    is_wait = named(rows, WAITS)
    is_suspect = is_wait & np.isin(rows.pc, pcs)
    if not is_suspect.any():
        return None
    sets = np.flatnonzero(named(rows, SETS)).tolist()
    unused = Counter(parse_flag(rows.operands(row)) for row in sets)
    if sets and sets[-1] == len(rows) - 1:
        # The run stopped at this set, which came too late for its wait.
        unused[parse_flag(rows.operands(sets[-1]))] -= 1
    for row in np.flatnonzero(is_wait).tolist():
        flag = parse_flag(rows.operands(row))
        unused[flag] -= 1
        if flag and unused[flag] < 0 and is_suspect[row]:
            return row
    return None


def unended_wait(rows: Instructions, pipe: np.ndarray) -> int | None:
    """Of the rows of one pipe of a real core: the first wait that never retired, and that nothing passed."""
    retired = rows.retire[pipe] != ABSENT
    passed = rows.issue[pipe][retired].max(initial=0)
    waits = pipe[~retired & named(rows, WAITS)[pipe] & (rows.issue[pipe] >= passed)]
    return int(waits[0]) if len(waits) else None

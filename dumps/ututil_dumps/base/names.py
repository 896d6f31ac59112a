"""What the name of a dump file says: its core, its kind and its place in a rotation."""

import re
from functools import lru_cache
from typing import NamedTuple

OP_UT_RUN_LOG_NAME = "op_ut_run.log"
MSPROF_LOG_NAME = "msprof.log"

_NAME = re.compile(
    r"(?:core(?P<number>\d{1,6})(?:\.(?P<unit>(?:vec|cube)core\d))?[._])?"
    r"(?P<kind>.+?)(?:\.(?P<part>\d{1,6}))?(?P<suffix>(?:\.dump)*)(?:\.(?P<late_part>\d{1,6}))?",
    re.IGNORECASE | re.DOTALL,
)
_WITHOUT_SUFFIX = re.compile(r"core\d+[._].*summary_log|profile_\w+_log\d+\.toml")
# The kinds that simulators are known to write. Users' copies, such as `instr_log.good`, do not match.
_SIMULATOR_KIND = re.compile(
    r"""(instr(_popped)?|gm_write|[id]cache|reg|ccu|cube|l0c_ca|active|su_pmu|excp|mte|wrapper)_log
      | (su_perf_)?summary_log
      | \w+\.(rd|wr)_log
      | (biu|ccu|cube|ifu|mte|rvec)(\.\w+)+[._](log|issque)
      | ifu(\.icache)? | l1 | ub | ssb | rvec(_pv)? | mte\.\w*cache
      | rvec(\.\w+)*\.([agil]su|exu\d?|i[df]u|ooo|icache\d
                      |disp|depmgr|perf|trace|stall|scb_\w|dc|dvg\d|ubitf)""",
    re.VERBOSE,
)
_SIMULATOR_KIND_WITHOUT_CORE = re.compile(r"stars_log\d*|mcu_log|profile_\w+_log\d+\.toml")


class Core(NamedTuple):
    """A physical core or sub-core, which may run several blocks in turn. Sorts by number."""

    number: int
    unit: str = ""  # veccore0, veccore1 or cubecore0; empty in flat names

    @property
    def name(self) -> str:
        return f"core{self.number}.{self.unit}" if self.unit else f"core{self.number}"


class DumpName(NamedTuple):
    core: Core | None
    kind: str
    part: int  # 0 is the file being written; a higher number is older


@lru_cache(maxsize=1 << 14)
def parse_name(name: str) -> DumpName | None:
    """None for a file that is no simulator log, such as the manifest or an editor's swap file."""
    match = _NAME.fullmatch(name)
    if not match or name.startswith("."):
        return None
    if not match["suffix"] and not _WITHOUT_SUFFIX.fullmatch(name):
        return None
    core = Core(int(match["number"]), (match["unit"] or "").lower()) if match["number"] else None
    return DumpName(core, match["kind"].lower(), int(match["part"] or match["late_part"] or 0))


def is_simulator_name(name: str) -> bool:
    """Whether a simulator gives a file this name, so that a rerun may delete it."""
    meaning = parse_name(name)
    if meaning is None:
        return False
    return bool((_SIMULATOR_KIND if meaning.core else _SIMULATOR_KIND_WITHOUT_CORE).fullmatch(meaning.kind))

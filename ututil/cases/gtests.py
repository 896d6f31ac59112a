"""An operator's gtests: one case for each TEST."""

import re
from pathlib import Path

from ututil.cases.case import Case
from ututil.settings import Settings
from ututil_dumps.base.errors import InputError
from ututil_simulators.chips import CHIPS, Chip, find_chip
from ututil_simulators.gtests.suite import Suite, operator_folder
from ututil_simulators.host.names import arch_folders
from ututil_simulators.host.project import preferred_chip


def load_cases(path: Path, settings: Settings) -> list[Case]:
    operator = operator_folder(path.resolve())
    if operator is None:
        raise InputError(f"{path} is not under the tests/ folder of an operator that has op_host/")
    suite = Suite(path.resolve(), operator)
    chip = _chip(suite, find_chip(settings.soc[0]))
    # The scripts beside a kernel test are its own, and no cases.
    scripts = sorted(path.parent.glob("*/*.py")) if suite.runs_kernels else []
    return [
        Case(
            name=test.name,
            short_name=test.name.partition(".")[2],
            op_type=operator.name,
            file=path,
            line=test.line,
            socs=[each.name for each in suite.chips] or None,
            default_soc=chip.name,
            skip="its name disables it" if re.search(r"(^|\.)DISABLED_", test.name) else None,
            gtest=(suite, test),
            sources=scripts,
        )
        for test in suite.tests
    ]


def _chip(suite: Suite, default: Chip) -> Chip:
    """A test outside the chips' folders may still include one chip's code."""
    if suite.chips:
        return default if default in suite.chips else suite.chips[0]
    newest = max(CHIPS.values(), key=lambda chip: chip.npu_arch)
    names = "|".join(arch_folders(newest))
    if re.search(rf"(?i){names}|regbase", suite.text) and preferred_chip(suite.operator, newest) == newest:
        return newest
    return preferred_chip(suite.operator, default)

"""Loads a built kernel, or says at which line it uses something that is defined nowhere."""

import re

from ututil_dumps.base.errors import InputError
from ututil_simulators.ascendc import overloads
from ututil_simulators.ascendc.build import BuiltKernel
from ututil_simulators.ascendc.device_rules import findings_of
from ututil_simulators.ascendc.library import Library, UndefinedSymbol
from ututil_simulators.chips import Chip
from ututil_simulators.launch import Kernel, UnsupportedKernel
from ututil_simulators.toolchain.diagnostics import Diagnostic, demangled


def load(built: BuiltKernel, kernel: Kernel, chip: Chip) -> Library:
    try:
        return Library(built.path)
    except UndefinedSymbol as error:
        symbol = error.args[0]
    name, findings = demangled(symbol), findings_of([built.review], chip)
    if re.search(r"std::|^operator (new|delete)|__cxa|__cxx", name) and findings:
        for each in findings:  # the C++ library is not linked, and these say who wants it
            each.stopped = each.severity == "error"
        raise UnsupportedKernel(findings)
    name = overloads.plain(name)
    message = f"{name} is declared but defined nowhere"
    advice = "A kernel is built from one file, so that file must include the definition."
    if place := built.review.calls.get(symbol) or built.review.calls.get(name.rpartition("::")[2]):
        raise InputError(f"{place[0]}:{place[1]}: {message}\n    {Diagnostic(*place, '').source}\n{advice}")
    raise InputError(f"{kernel.path}: {message}\n{advice}")

"""msopst's JSON case files."""

from ututil.cases.msopst.load import load_cases

__all__ = ["load_cases"]

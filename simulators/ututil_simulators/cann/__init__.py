"""CANN's pv and ca simulators, driven through op_ut_run or msprof."""

from ututil_simulators.cann.choice import Choice, choose_simulator
from ututil_simulators.cann.run import run_on_cann
from ututil_simulators.cann.toolkit import NoToolkit, Toolkit, find_toolkit

__all__ = ["Choice", "NoToolkit", "Toolkit", "choose_simulator", "find_toolkit", "run_on_cann"]

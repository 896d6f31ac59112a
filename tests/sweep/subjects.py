"""A made-up elementwise operator, for testing the plan and the shrinker without running kernels."""

import numpy as np

from ututil.cases.sweep_keys import SweepKeys
from ututil.sweep.plan import Learnt
from ututil.sweep.records import Planned, Subject, Variant
from ututil.verdict.compare.rules import Rule
from ututil_dumps.base.dtypes import parse_dtype

NAMES = ("x", "y", "z")


def variant(shape=(8, 100), dtype="float32", cores=8, seed=0):
    x, y, z = (Planned(name, parse_dtype(dtype), shape) for name in NAMES)
    return Variant((x, y), (z,), cores, seed, Rule("mixed"))


def subject(own, others=(), **keys):
    return Subject(
        own=own,
        keys=SweepKeys(**keys),
        format_rule=None,
        chip_cores=48,
        samples={name: np.linspace(1, 2, 64) for name in NAMES[:2]},
        dtypes=[(parse_dtype(name),) * 3 for name in others],
        invalid=[],
        elementwise=[NAMES],
        batched=(),
        pinned_sizes=frozenset(),
        pinned_inputs=frozenset(),
        may_ask_size=False,
        gradient=False,
        keeps_shape=None,
        keeps_cores=None,
        keeps_values=None,
        keeps_layout="there is no aclnn function",
        notes=[],
    )


def learnt(own, tile=256, broadcast=()):
    return Learnt(Rule("mixed"), own.cores, True, NAMES, broadcast, {own.dtypes: (tile,)})

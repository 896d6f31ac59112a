"""The keys that op_ut_run's cases and `[[case]]` tables share."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from ututil.cases.api_call import Layout
from ututil.cases.case import Expect, Random
from ututil.cases.data import check_distribution
from ututil.cases.sweep_keys import SweepKeys
from ututil.limits import MAX_TENSOR_BYTES
from ututil.settings import (
    BlockDim,
    CppValue,
    Defines,
    Seconds,
    Seed,
    as_list,
    cpp_text,
    parse_defines,
    resolve_path,
)
from ututil.verdict.compare.rules import Rule, parse_rule
from ututil_dumps.base.errors import InputError
from ututil_dumps.base.manifest import Waiver

ByteCount = Annotated[int, Meta(ge=0, le=MAX_TENSOR_BYTES)]


def plain(value: Any) -> Any:
    """A copy with NumPy's numbers, tuples and paths as the built-in types that can be validated."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | range):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, Path) else value


class RandomKeys(msgspec.Struct, kw_only=True):
    distribution: str | None = None
    value_range: tuple[float, float] | None = None

    def random(self) -> Random:
        if self.value_range and not np.isfinite(self.value_range).all():
            raise InputError(f"value_range {list(self.value_range)} is not finite")
        check_distribution(self.distribution or "uniform")
        return Random(self.distribution or "uniform", self.value_range)


_Extent = Annotated[int, Meta(ge=1, le=65535)]


class LaunchKeys(msgspec.Struct, kw_only=True):
    kernel: str | None = None
    entry: str | None = None
    template_args: list[CppValue] = []
    order: list[str] = []
    include_dirs: str | list[str] = []
    defines: Defines = {}
    block_dim: BlockDim | None = None
    threads: _Extent | Annotated[list[_Extent], Meta(min_length=1, max_length=3)] | None = None
    dynamic_ub: ByteCount | None = None
    kernel_args: dict[str, Any] | list[Any] = []
    workspace: ByteCount | None = None
    tiling_key: Annotated[int, Meta(ge=0)] | None = None
    auto_sync: bool | None = None
    saturate_half: bool | None = None
    strict: bool | None = None
    seed: Seed | None = None
    timeout: Seconds | None = None
    rule: str | dict[str, Any] | None = None
    waive: list[Waiver] | Waiver = []
    ignore_outputs: str | list[str] = []
    expect_code: int | None = None
    expect_message: str | None = None
    layout: Layout | None = None
    gradient: str | None = None
    sweep: SweepKeys = SweepKeys()

    def fields(self, folder: Path, refused: bool) -> dict[str, Any]:
        """These keys as fields of a Case. Paths are relative to `folder`."""
        refused = refused or self.expect_code is not None or self.expect_message is not None
        return {
            "kernel": resolve_path(folder, self.kernel) if self.kernel else None,
            "entry": self.entry,
            "template_args": tuple(map(cpp_text, self.template_args)),
            "order": tuple(self.order),
            "include_dirs": tuple(resolve_path(folder, text) for text in as_list(self.include_dirs)),
            "defines": parse_defines(self.defines),
            "block_dim": self.block_dim,
            "threads": [self.threads] if isinstance(self.threads, int) else self.threads,
            "dynamic_ub": self.dynamic_ub,
            "kernel_args": self.kernel_args,
            "workspace": self.workspace,
            "tiling_key": self.tiling_key,
            "auto_sync": self.auto_sync,
            "saturate_half": self.saturate_half,
            "strict": self.strict,
            "seed": self.seed,
            "timeout": self.timeout,
            "rule": None if self.rule is None else parse_rule(self.rule),
            "waivers": self.waive if isinstance(self.waive, list) else [self.waive],
            "ignore_outputs": tuple(as_list(self.ignore_outputs)),
            "expect": Expect("refusal" if refused else "success", self.expect_code, self.expect_message),
            "layout": self.layout,
            "gradient": resolve_path(folder, self.gradient) if self.gradient else None,
            "sweep": self.sweep,
        }


# The parameters that only ututil's rules have. A vendor's file may well use `atol` for its own ends.
_RULE_KEYS = ("int_tolerance", "max_error", "outliers", "ulps")
_CASE_ONLY = ("ignore_outputs", "waive", "block_dim", "kernel_args", "expect_code", "expect_message")


def refuse_stray_keys(table: Mapping[str, Any], known: Collection[str], *, is_tensor: bool = False) -> None:
    """The vendors' formats ignore unknown keys. One of ours, misplaced or misspelt, would be lost so."""
    ours = ["rule"] if is_tensor else LaunchKeys.__struct_fields__
    for key in (str(key) for key in table if key not in known and key not in ours):
        if key in _RULE_KEYS:
            raise InputError(f"{key} is a parameter of a rule, so it belongs inside `rule`")
        if is_tensor and key in _CASE_ONLY:
            raise InputError(f"{key} is a key of the case, not of a tensor")
        import difflib

        for near in difflib.get_close_matches(key.lower(), [*ours, *_RULE_KEYS], n=1, cutoff=0.88):
            raise InputError(f"unknown key {key!r}. Did you mean {near}?")


def tensor_rule(declared: str | Mapping[str, Any] | Rule | None, is_output: bool) -> Rule | None:
    if declared is not None and not is_output:
        raise InputError("`rule` is for an output or the whole case, not for an input")
    return None if declared is None else parse_rule(declared)


def unique_name(name: str, taken: set[str]) -> str:
    """The name, numbered if it is taken. It is then marked as taken."""
    candidate, number = name, 0
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate

"""The comparison rules as records, with their defaults. NumPy is not needed to read or make one."""

import math
from collections.abc import Mapping
from typing import Any, Literal, get_args

import msgspec
from msgspec.structs import asdict, replace

from ututil_dumps.base.element_types import ELEMENT_TYPES, Tolerances
from ututil_dumps.base.errors import InputError, did_you_mean

RuleName = Literal["ut", "st", "mixed", "mere", "allclose", "ulp", "nulp", "requant", "decimal", "exact"]
RULE_NAMES: tuple[str, ...] = get_args(RuleName)


def _tolerances(dtype: object) -> Tolerances:
    """A dtype that cases cannot hold, such as long double, follows float64."""
    tolerances = ELEMENT_TYPES.get(str(dtype), ELEMENT_TYPES["float64"]).tolerances
    assert tolerances
    return tolerances


def _defaults(name: str, dtype: str) -> dict[str, Any]:
    """Every parameter that the rule reads, with its value for an output of this dtype."""
    tolerance, floor, ut, _ = _tolerances(dtype)
    table: dict[str, dict[str, Any]] = {
        "ut": dict(zip(("rtol", "atol", "max_atol"), ut, strict=True)),
        "st": {"threshold": 0.01, "outliers": 0.05},
        "mixed": {"rtol": tolerance, "atol": tolerance, "outliers": 0.01, "floor": floor},
        "mere": {"threshold": tolerance},
        "allclose": {"rtol": 1e-7, "atol": 1e-7, "outliers": 0.0},
        "ulp": {"ulps": 1, "outliers": 0.0},
        "nulp": {"ulps": 1, "outliers": 0.0},
        "requant": {"ulps": 1, "outliers": 0.01},
        "decimal": {"decimal": 6, "outliers": 0.0},
        "exact": {},
    }
    return table[name]


class Rule(msgspec.Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """How an output is compared. A parameter left at None takes its default for the output's dtype.

    Rules keep their vendors' spelling: under `ut`, `atol` is relative and `rtol` is a share of elements.
    """

    name: RuleName
    rtol: float | None = None
    atol: float | None = None
    max_atol: float | None = None
    threshold: float | None = None
    outliers: float | None = None  # the share of elements that may be outside the tolerance
    floor: float | None = None
    ulps: int | None = None
    decimal: int | None = None
    max_error: float | None = None  # how wrong an outlier may be, in place of the largest expected magnitude
    int_tolerance: int | None = None  # how far an integer may be off
    vendor: Literal["ut", "st"] | None = None  # the format's own rule, where this one stands in for it
    noise: float | None = None  # the error that rounding explains, where the golden was asked about that

    def __post_init__(self) -> None:
        if self.name not in RULE_NAMES:
            raise InputError(f"unknown rule {self.name!r}.{did_you_mean(str(self.name), RULE_NAMES)}")
        takes = [*_defaults(self.name, "float32"), "max_error", "int_tolerance"]
        for key, value in self.parameters().items():
            if key not in takes:
                raise InputError(f"rule {self.name} has no {key}; it takes {', '.join(takes)}")
            is_share = key == "outliers" or (self.name, key) in (("ut", "rtol"), ("st", "threshold"))
            low, high = (-300, 300) if key == "decimal" else (0, 1 if is_share else math.inf)
            if not (low <= value <= high and math.isfinite(value)):
                allowed = f"from {low} to {high}" if high < math.inf else "finite and not negative"
                raise InputError(f"rule {self.name}: {key} must be {allowed}, not {value}")
        if (self.rtol is None) != (self.atol is None):
            raise InputError(f"rule {self.name}: give both rtol and atol, or the other's default would apply")

    def parameters(self) -> dict[str, Any]:
        fields = asdict(self)
        return {key: fields[key] for key in fields if fields[key] is not None and key not in _NOT_PARAMETERS}

    def with_defaults(self, dtype: object) -> "Rule":
        if self.is_precision_standard:
            return self  # Its missing max_atol means no cap.
        return replace(self, **_defaults(self.name, str(dtype)) | self.parameters())

    @property
    def is_precision_standard(self) -> bool:
        return self.name == "ut" and self.rtol is not None

    @property
    def follows_size(self) -> bool:
        """Whether it has an absolute term that shrinks with a small output. Ask before `with_defaults`."""
        return self.atol is None and self.name in ("mixed", "st", "mere", "allclose", "decimal")

    def to_record(self) -> dict[str, Any]:
        """For `TensorRecord.rule`; `parse_rule` reads it back."""
        return msgspec.to_builtins(self)

    def __str__(self) -> str:
        values = ", ".join(f"{key} {value:.3g}" for key, value in self.parameters().items())
        return f"{self.name} ({values})" if values else self.name


_NOT_PARAMETERS = ("name", "vendor", "noise")


def parse_rule(declared: str | Mapping[str, Any] | Rule) -> Rule:
    """A rule from its name, or from a table of `name` and parameters. A tolerance alone means allclose."""
    if isinstance(declared, Rule):
        return declared
    if not isinstance(declared, str | Mapping):
        raise InputError(f"a rule is a name or a table of name and parameters, not {declared!r}")
    table = {"name": declared} if isinstance(declared, str) else dict(declared)
    for key, value in table.items():
        if key not in Rule.__struct_fields__:
            raise InputError(f"a rule has no {key!r}.{did_you_mean(str(key), Rule.__struct_fields__)}")
        table[key] = value.item() if hasattr(value, "item") else value  # NumPy scalars
    name = table.get("name") or ("allclose" if {"rtol", "atol"} & table.keys() else "mixed")
    table["name"] = Rule(str(name).strip().lower()).name  # type: ignore[arg-type]
    try:
        return msgspec.convert(table, Rule)
    except msgspec.ValidationError as error:
        raise InputError(f"rule {name}: {error}") from None


def precision_standard(rtol: float, atol: float, max_atol: float | None = None) -> Rule:
    """op_ut_run's `PrecisionStandard`. A share above 1 allows no more than 1 does."""
    share = min(rtol, 1) if isinstance(rtol, int | float) else rtol
    return parse_rule({"name": "ut", "rtol": share, "atol": atol, "max_atol": max_atol})


def default_rule(kind: Literal["ut", "st", "mixed"], dtype: object) -> Rule:
    """The rule of an output whose case declares none, by the case's format and the output's dtype."""
    if str(dtype) in ELEMENT_TYPES and ELEMENT_TYPES[str(dtype)].is_small_float:
        return Rule("requant")
    if not _tolerances(dtype).vendor_rules_fit:
        # Both vendors' defaults are too tight for bfloat16's 8 bits, and op_ut_run cannot load it at all.
        return Rule("mixed", vendor="st" if kind == "st" else None)
    return Rule(kind)

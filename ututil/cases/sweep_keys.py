"""A case's `sweep` table: what `ututil sweep` cannot learn from the operator or the golden."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from ututil.limits import MAX_DIMENSIONS
from ututil.settings import BlockDim
from ututil_dumps.base.dtypes import parse_dtype

ValueKind = Literal["zeros", "infinities", "nan", "subnormals", "extremes", "ties", "tiny"]
InvalidKind = Literal["missing", "dtype", "mixed", "rank", "format"]


class Refused(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    code: int | None = None
    message: str | None = None


class SweepKeys(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    dtypes: list[str] | None = None
    cores: list[BlockDim] | None = None
    shapes: bool = True
    max_rank: Annotated[int, Meta(ge=1, lt=MAX_DIMENSIONS)] | None = None
    # For these two, True makes a refusal a failure, and None lets the operator decide.
    empty: bool | None = None
    broadcast: bool | None = None
    values: list[ValueKind] | None = None
    domain: dict[str, tuple[float, float]] = {}  # by input; special values outside it are left out
    refusals: dict[InvalidKind, int | str | Refused] = {}

    def __post_init__(self) -> None:
        for name in self.dtypes or ():
            parse_dtype(name)

    def refusal(self, kind: InvalidKind) -> Refused:
        given = self.refusals.get(kind, Refused())
        if isinstance(given, Refused):
            return given
        return Refused(code=given) if isinstance(given, int) else Refused(message=given)

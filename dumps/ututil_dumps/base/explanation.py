"""How one element of an emulated output came to be."""

from typing import Literal

import msgspec

from ututil_dumps.base.findings import Caller


class Value(msgspec.Struct, kw_only=True):
    """One element, at the moment an instruction read or wrote it."""

    place: str  # a GM tensor's name, or an on-chip buffer's
    index: int  # in elements from the start of that place
    dtype: str
    value: str
    origin: Literal["step", "input", "unwritten", "out-of-bounds"] = "step"
    step: int | None = None  # the index in `steps` of what wrote it; None also where the trace was cut short

    @property
    def element(self) -> str:
        """Such as `x[3]`, or `VECIN buffer of line 18 [3]`."""
        return f"{self.place}{' ' * (' ' in self.place)}[{self.index}]"


class Step(msgspec.Struct, kw_only=True):
    """What one instruction did to one element."""

    call: str
    pipe: str
    core: int
    unit: str = ""  # its sub-core, such as veccore1, in a launch with cube cores
    file: str
    line: int
    callers: tuple[Caller, ...] = ()  # innermost first
    source: str  # the text of that line
    result: Value
    constants: list[str] = []  # the call's scalar arguments
    operands: list[Value] = []
    more_operands: int = 0  # further elements that it depends on, as in a long sum
    # The kernel's own scalar code is not traced, so these operands are only what it had just read.
    guessed: bool = False


class Explanation(msgspec.Struct, kw_only=True):
    output: str
    index: int  # flat
    value: str
    steps: list[Step] = []  # the first wrote the element; none if nothing did
    first_nonfinite: int | None = None  # the index in `steps` at which this element's NaN or Inf arose
    left_out: int = 0  # operands that were not followed further, to keep the trace short

"""Register instructions on element types that the vendor's reference does not list for them."""

from simulators.emulator.events import Event, Listener, Site
from simulators.emulator.machine import Machine
from simulators.emulator.support import SHORT_NAMES

_F, _WIDE = "f16 f32", "i16 u16 i32 u32 i64 u64"
_INTEGERS = f"i8 u8 {_WIDE}"
_ROWS = {
    "Exp Ln Log Log2 Log10 Sqrt Prelu LeakyRelu PairReduceElem": _F,
    "Add Adds Sub": f"{_INTEGERS} {_F} bf16 c64",
    "Max Maxs Min Mins": f"{_INTEGERS} {_F} bf16",
    "Mul": f"{_WIDE} {_F} bf16 c64",
    "Muls Div": f"{_WIDE} {_F} c64",
    "MulAddDst": f"{_WIDE} {_F} bf16",
    "MulDstAdd Truncate": f"{_F} bf16",
    "Abs Neg Arange": f"i8 i16 i32 i64 {_F}",
    "Relu": f"i32 i64 {_F}",
    "AbsSub": f"i64 {_F}",
    "Axpy": f"i64 u64 {_F}",
    "AddC SubC Mull": "i32 u32",
    "ShiftLeft ShiftLefts ShiftRight ShiftRights": _INTEGERS,
    "Reduce": f"{_WIDE} {_F}",
    "ReduceDataBlock": f"i16 u16 i32 u32 {_F}",
}
_TYPES = {f"Reg::{name}": types.split() for names, types in _ROWS.items() for name in names.split()}
_CASTS = {
    "i8": "i16 i32 f16",
    "u8": "u16 u32 f16",
    "i16": "u8 i32 u32 f16 f32",
    "u16": "u8 u32",
    "i32": "u8 i16 u16 i64 f32",
    "u32": "u8 i16 u16",
    "i64": "i32 f32",
    "f16": "i8 u8 i16 i32 bf16 f32",
    "bf16": "i32 f16 f32",
    "f32": "i16 i32 i64 f16 bf16",
}
_LONG_NAMES = {short: name for name, short in SHORT_NAMES.items()}


class RegisterTypeCheck(Listener):
    def __init__(self, machine: Machine) -> None:
        super().__init__(machine)
        self._seen: set[tuple[Site, str, object]] = set()

    def on_instruction(self, event: Event) -> None:
        if event.name not in _TYPES and event.name != "Reg::Cast":
            return
        dtype = event.arguments[0].dtype
        if (key := (event.site, event.name, dtype)) in self._seen:
            return
        self._seen.add(key)
        if event.name == "Reg::Cast":
            source = event.arguments[3].dtype.name
            allowed, lack = _CASTS.get(SHORT_NAMES.get(source, ""), "").split(), f"from {source} to {dtype}"
        else:
            allowed, lack = _TYPES[event.name], f"of {dtype}"
        if SHORT_NAMES.get(dtype.name) not in allowed:
            fix = f"It gives {', '.join(_LONG_NAMES[each] for each in allowed)}." if allowed else None
            event.report("invalid-argument", f"{event.core.chip.name} has no {event.name} {lack}", fix=fix)

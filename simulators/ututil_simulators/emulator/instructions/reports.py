"""What compiled code notices by itself and tells the machine. Kernels cannot call these."""

from pathlib import Path

from ututil_simulators.emulator.instructions.subscripts import is_load
from ututil_simulators.emulator.machine.core import Core
from ututil_simulators.emulator.machine.events import Fault
from ututil_simulators.emulator.machine.registry import instruction
from ututil_simulators.emulator.machine.tensors import Tensor
from ututil_simulators.emulator.machine.wrapped import WrappedValues

_OUR_HEADERS = Path(__file__).parents[2]


@instruction("Narrowed")
def narrowed(core: Core, given: int, kept: int, bits: int) -> None:
    core.report(
        "truncation",
        f"{given} does not fit this {bits}-bit parameter, so the chip sees {kept}",
        fix="Split the work into several calls, or use a form with a wider parameter.",
    )


@instruction("Wrapped")
def wrapped(core: Core, given: int, kept: int, bits: int) -> None:
    """Often meant, so it is only noted. Many a stride is 0, 1 or 8 by itself."""
    if (
        kept not in (1, 8)
        and (kept or given == 1 << bits)
        and not Path(core.site.file).is_relative_to(_OUR_HEADERS)
    ):
        core.machine.state(WrappedValues).by_rest[kept] = given, bits, core.site


@instruction("Overflowed")
def overflowed(core: Core, operation: str, left: int, right: int, bits: int) -> None:
    if Path(core.site.file).is_relative_to(_OUR_HEADERS):
        return
    exact = {"+": left + right, "-": left - right, "*": left * right}[operation]
    half = 1 << (bits - 1)
    core.report(
        "truncation",
        f"{left} {operation} {right} is {exact}, which overflows int{bits}_t and becomes "
        f"{(exact + half) % (2 * half) - half}",
        pipe="S",
        fix="Cast an operand to int64_t first, or use an unsigned type if it is meant to wrap."
        if bits < 64
        else "Use uint64_t if it is meant to wrap.",
    )


@instruction("ShiftedTooFar")
def shifted_too_far(core: Core, distance: int, bits: int) -> None:
    if not Path(core.site.file).is_relative_to(_OUR_HEADERS):
        message = (
            f"a {bits}-bit value is shifted by {distance}, so the chip's result may differ from this one"
        )
        fix = "Shift a 64-bit value, as in 1ULL << n, and handle n = 64 separately."
        core.report("truncation", message, "warning", pipe="S", fix=fix)


@instruction("IndexedOutside")
def indexed_outside(core: Core, index: int, array: str, column: int) -> None:
    """A load is a warning, since its value may be dropped. A store destroys a neighbouring variable."""
    place = core.site.inside[0] if core.site.inside else core.site
    if not Path(place.file).is_relative_to(_OUR_HEADERS):
        copies = core.machine.program.text_at(core, place.file, place.line, column)
        loads = bool(copies) and all(is_load(text, at) for text, at in copies)
        message = f"index {index} is outside an array of type {array}"
        core.report(
            "out-of-bounds",
            message if loads else f"{message}, and that element is written or passed on",
            "warning" if loads else "error",
            pipe="S",
            fix="Check the index, or make the array longer.",
        )


@instruction("IndexedPast")
def indexed_past(core: Core, tensor: Tensor, index: int) -> None:
    """`tensor(index)` is past the tensor's length, which is a fault only if it leaves the buffer."""
    buffer, size = tensor.buffer, tensor.dtype.itemsize
    if buffer and not 0 <= (offset := (tensor.start + index * size - buffer.start)) <= buffer.size - size:
        message = f"the element is at byte {offset} of the {buffer.name}, which has {buffer.size}"
        fix = "Check the index, or give InitBuffer the size in bytes of the largest use."
        core.report("out-of-bounds", message, pipe="S", buffer=buffer.name, fix=fix)


@instruction("EndedWithoutReturn")
def ended_without_return(core: Core) -> None:
    raise Fault(
        "crash",
        "this function ends without returning its value, so on the chip it runs on into other code",
        fix="Return a value on every path, or declare the function void.",
    )


@instruction("Refused")
def refused(core: Core, what: str) -> None:
    raise Fault("unsupported", f"{what} is not emulated")


@instruction("UnfilledTiling")
def unfilled_tiling(core: Core, name: str) -> None:
    fix = "Fill it in with the call's tiling function on the host, and pass it in the tiling data."
    core.report("invalid-argument", f"{name} works by its tiling, which is all zeros", fix=fix)


@instruction("ScalarOutsideUb")
def scalar_outside_ub(core: Core, tensor: Tensor) -> None:
    raise Fault("invalid-argument", f"GetValue and SetValue cannot reach a tensor at {tensor.position}")

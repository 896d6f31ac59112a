"""What the operands of a real copy or scalar store say about the bytes it moves."""

from typing import NamedTuple

from ututil_dumps.base.patterns import lazy_pattern

_GM = "OUT"
LOOP_SETTER = b"MOV_SPR_XN"
SCALAR_STORE = b"ST_XD_XN_IMM"
_IN_BLOCKS = {b"mov_out_to_ub", b"mov_ub_to_out", b"DMA_MOV", b"MOV_OUT_TO_UB", b"MOV_UB_TO_OUT"}
_IN_BYTES = b"MOV_SRC_TO_DST_ALIGN"
_STRIDED = b"MOV_SRC_TO_DST_ALIGNv2"
COPIES = _IN_BLOCKS | {_IN_BYTES, _STRIDED}
_BLOCK = 32

# The value must be followed by something, or it may be the front half of one on a cut line.
_REGISTER = lazy_pattern(rb"\b(?:X([DNMT]):X\d+=|x([dnm])Value:)(?:0x)?([0-9a-fA-F]{1,16})(?=[,) ])")
_ROUTE = lazy_pattern(rb"Src:(\w+), ?Dst:(\w+)|(?i:mov_([a-z]+)_to_([a-z]+)$)")
_LOOP_REGISTER = lazy_pattern(rb"SPR:(LOOP\w+),")
_SCALAR = lazy_pattern(rb"dtype:\D(\d{1,2}),.* IMM:(?:0x)?([0-9a-f]{1,16}),.*accessDdr:1")


class Move(NamedTuple):
    """`bursts` of `size` bytes, `stride` apart in GM, repeated by the outer loops."""

    to_gm: bool
    address: int  # in GM
    size: int
    bursts: int = 1
    stride: int = 0
    loops: tuple[tuple[int, int], ...] = ()  # the count and GM stride of each, innermost first

    @property
    def bytes(self) -> int:
        total = self.size * self.bursts
        for count, _ in self.loops:
            total *= count
        return total


def _bits(value: int, low: int, high: int) -> int:
    return (value >> low) & ((1 << (high - low + 1)) - 1)


def _registers(operands: bytes) -> dict[bytes, int]:
    return {new or old.upper(): int(value, 16) for new, old, value in _REGISTER.findall(operands)}


class MoveDecoder:
    """Give it one core's instructions in the order they retired: the 950's loops are set up beforehand."""

    NAMES = frozenset({*COPIES, LOOP_SETTER, SCALAR_STORE})

    def __init__(self) -> None:
        self._loop_registers: dict[bytes, int] = {}

    def decode(self, name: bytes, operands: bytes) -> Move | None:
        """None unless the instruction reaches GM and its operands say where."""
        if name == LOOP_SETTER:
            if match := _LOOP_REGISTER.search(operands):
                self._loop_registers[match[1]] = _registers(operands).get(b"N", 0)
            return None
        try:
            return _scalar_store(operands) if name == SCALAR_STORE else self._copy(name, operands)
        except KeyError:  # The register was not printed.
            return None

    def _copy(self, name: bytes, operands: bytes) -> Move | None:
        if not (route := _ROUTE.search(operands) or _ROUTE.match(name)):
            return None
        source, target = (place.upper().decode() for place in route.groups() if place)
        if _GM not in (source, target):
            return None
        to_gm, registers = target == _GM, _registers(operands)
        address, config = registers[b"D" if to_gm else b"N"], registers[b"M"]
        if name == _STRIDED:
            # The source's stride has the low bits in a load, the target's in a store: GM's either way.
            count, size, stride = _bits(config, 4, 24), _bits(config, 25, 45), _bits(registers[b"T"], 0, 39)
            return Move(to_gm, address, size, count, stride, self._loops(f"{source}TO{target}".encode()))
        if name == _IN_BYTES:
            size = _bits(config, 16, 36)
            gap = _bits(registers[b"T"], 32, 63) if to_gm else _bits(registers[b"T"], 0, 31)
        else:
            size = _BLOCK * _bits(config, 16, 31)
            gap = _BLOCK * (_bits(config, 48, 63) if to_gm else _bits(config, 32, 47))
        return Move(to_gm, address, size, _bits(config, 4, 15), size + gap)

    def _loops(self, route: bytes) -> tuple[tuple[int, int], ...]:
        sizes = self._loop_registers.get(b"LOOP_SIZE_" + route, 0)
        return tuple(
            (count, _bits(self._loop_registers.get(b"LOOP%d_STRIDE_%s" % (level, route), 0), 0, 39))
            for level, count in ((1, _bits(sizes, 0, 20)), (2, _bits(sizes, 21, 41)))
            if count > 1
        )


def _scalar_store(operands: bytes) -> Move | None:
    if b"accessDdr:1" not in operands or b"POST:1" in operands or not (match := _SCALAR.search(operands)):
        return None
    offset = _bits(int(match[2], 16), 0, 11)  # 12 bits, signed
    return Move(True, _registers(operands)[b"N"] + offset - 2 * (offset & 0x800), int(match[1]) // 8)

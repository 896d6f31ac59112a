"""The lines that the emulator writes.

Instruction logs use the real 950 dialect. A PC stands for a source line, which the manifest lists.
Ticks count instructions across all cores, so they give order and not time. Operands read

    DST:UB=0x100/float16/128, SRC:GM=0x10000000/float16/4x16/64x2, ARG:2.5

that is memory, byte address, dtype, shape and, unless the elements are contiguous, byte strides (or
`~low-high-hash` for a masked or gathered pattern). Flags are spelled as in real dumps.
A wait for other cores names their signals, as in `FROM:core1#0+core2#0`: each core numbers its own from 0.
Both ends of a mutex read `LOCK:3`.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import NamedTuple

ISSUE_LOG = "instr_popped_log"
RETIRE_LOG = "instr_log"
# Every store to GM, by copy or by scalar: `count` pieces of `size` bytes, `stride` apart.
GM_WRITE_LOG = "gm_write_log"
_HEAD = rb"\[info\] \[(\d{8})\] \(PC: 0x(\w{8})(?:(\) \w+ *: \(Binary: 0x00000000\) \(ID: )\d+)?"


def instruction_head(pc: int, pipe: str, name: str) -> str:
    """A line up to its operands, with `%d` twice for its tick, so that lines can be filled in bulk."""
    return f"[info] [%08d] (PC: 0x{pc:08x}) {pipe:<8} : (Binary: 0x00000000) (ID: %06d) {name}  "


def instruction_line(tick: int, pc: int, pipe: str, name: str, operands: str) -> str:
    return f"{instruction_head(pc, pipe, name) % (tick, tick)}{operands}\n"


def renumbered(lines: bytes, ticks: Callable[[list[int]], list[int]], pcs: Mapping[bytes, bytes]) -> bytes:
    """One log's lines with other ticks, and other PCs, which are given as their eight digits."""
    pieces = re.split(_HEAD, lines)
    if len(pieces) == 1:
        return lines
    new = ticks(list(map(int, pieces[1::4])))
    columns: list[Iterable[object]] = [new, map(pcs.__getitem__, pieces[2::4]), pieces[4::4]]
    form = b"[info] [%08d] (PC: 0x%s%s"
    if pieces[3]:  # these are instructions, whose ID is their tick
        columns[2:2], form = [pieces[3::4], new], form + b"%06d%s"
    return form * len(new) % tuple(chain.from_iterable(zip(*columns, strict=True)))


def flag_operands(source_pipe: str, target_pipe: str, flag: int) -> str:
    return f"PIPE:{source_pipe}, TRIGGER PIPE:{target_pipe}, FLAG ID:{flag}"


def sender_operands(signals: Iterable[tuple[str, int]]) -> str:
    return "FROM:" + "+".join(f"{core}#{number}" for core, number in signals)


def parse_senders(operands: str) -> list[tuple[str, int]]:
    return [(core, int(number)) for core, number in re.findall(r"([\w.]+)#(\d+)", operands)]


def gm_write_line(
    tick: int,
    pc: int,
    block: int,
    address: int,
    size: int,
    count: int,
    stride: int,
    atomic: bool,
    threads: tuple[int, int] | None = None,
) -> str:
    """`threads` has the SIMT thread that stored the first piece, and the step to the next piece's."""
    line = gm_write_form(pc, size, count, stride, atomic) % (tick, block, address)
    return f"{line[:-1]}, thread:{threads[0]}, step:{threads[1]}\n" if threads else line


def gm_write_form(pc: int, size: int, count: int, stride: int, atomic: bool) -> str:
    """A line with gaps for its tick, its block and its address."""
    return (
        f"[info] [%08d] (PC: 0x{pc:08x}) block:%d, addr:%#x, size:{size}, "
        f"count:{count}, stride:{stride}, atomic:{atomic:d}\n"
    )


class TracedOperand(NamedTuple):
    written: bool
    memory: str  # GM, UB, L1, L0A, L0B, L0C, BT, FB or REG
    address: int
    dtype: str  # a NumPy name, or "bit" for packed compare results
    shape: tuple[int, ...]
    layout: str  # empty when contiguous; "64x2" for byte strides; "~low-high-hash" for picked elements


def operand_form(written: bool, memory: str, dtype: str, shape: tuple[int, ...], layout: str) -> str:
    """The text of a TracedOperand with these fields, and `%#x` for its address."""
    size = "x".join(map(str, shape))
    return f"{'DST' if written else 'SRC'}:{memory}=%#x/{dtype}/{size}{layout and '/'}{layout}"


_OPERAND = re.compile(r"(DST|SRC):(\w+)=0x([0-9a-f]+)/(\w+)/([0-9x]+)(?:/([^,\s]+))?")


def parse_operands(operands: str) -> list[TracedOperand]:
    return [
        TracedOperand(
            role == "DST", memory, int(address, 16), dtype, tuple(map(int, shape.split("x"))), layout
        )
        for role, memory, address, dtype, shape, layout in _OPERAND.findall(operands)
    ]

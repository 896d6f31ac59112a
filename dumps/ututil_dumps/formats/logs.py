"""The logs beside the instruction logs: icache, registers, memory contents and the emulator's GM writes."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ututil_dumps.base.patterns import lazy_pattern
from ututil_dumps.formats.emulated import GM_WRITE_LOG, ISSUE_LOG, RETIRE_LOG
from ututil_dumps.formats.instructions import INSTRUCTION, LINE, parse_instructions
from ututil_dumps.formats.parsed import Names, Parsed

BUS_WRITE_LOG = "biu.bwif.wr_log"
BUS_READ_LOG = "biu.brif.rd_log"
REGISTER_LOG = "reg_log"

_HEX = rb"([0-9a-fA-F]{1,16})"
_TICK = rb"(?:\[info\] ?)?\[?(\d{1,18})\]?:? ?"
_DEBUG = rb"(?:\[debug\] ?)?"


def _end_of_lines(text: bytes) -> int:
    return text.rfind(b"\n") + 1


class Format(NamedTuple):
    table: str  # its group in the store
    dtype: np.dtype
    parse: Callable[[list[bytes], Names], list[Parsed]]
    # How much of the start of a text can be parsed without knowing what follows it.
    settled: Callable[[bytes], int] = _end_of_lines


def _line_format(
    table: str,
    fields: str,
    row_of: Callable[[bytes, Names], tuple | None],
    routine: re.Pattern[bytes] | None = None,
) -> Format:
    """Lines that match `routine` are understood, and hold nothing worth a row."""
    dtype = np.dtype([tuple(field.split(":")) for field in fields.split()])

    def parse(text: bytes, names: Names) -> Parsed:
        rows, others = [], []
        for number, line in enumerate(map(bytes.strip, text.split(b"\n"))):
            if row := row_of(line, names):
                rows.append(row)
            elif line and not (routine and routine.match(line)):
                others.append((number, line))
        return Parsed(np.array(rows, dtype), b"", others)

    return Format(table, dtype, lambda texts, names: [parse(text, names) for text in texts])


_FETCH = lazy_pattern(_TICK + rb"icache read address is 0x" + _HEX + rb",.* status is (\w+)")
_REFILL = lazy_pattern(_TICK + rb"icache (refill \w+),.* address is 0x" + _HEX)
# The steps between a fetch and its refill, which the 910B logs too.
_CACHE_STEP = lazy_pattern(
    _DEBUG + _TICK + rb"(?:reach_max_ostd|lookup_tag is |(?:normal|preload)_req, |(?:req|rsp) addr is:"
    rb"|(?:hit |refill )?pc send to ibuffer,|add to +refill_map, "
    rb"|(?:erase_ongoing_req|ll_send_req_\w+|recv_ll_\w+),"
    rb"|icache (?:create preload req,|fetch request,|prefetch addr is ))"
)


def _icache_row(line: bytes, names: Names) -> tuple | None:
    if match := _FETCH.match(line):
        return int(match[1]), int(match[2], 16), names[match[3]]
    if match := _REFILL.match(line):
        return int(match[1]), int(match[3], 16), names[match[2]]
    return None


_REGISTER = lazy_pattern(_TICK + rb"write (\w+): name = (\w+), val = (?:0x)?" + _HEX + rb"\b")
_OLD_REGISTER = lazy_pattern(
    rb"(?:\[info\] ?)?tick: (\d{1,18}), write (\w+) reg: (\w+), value: (?:0x)?" + _HEX + rb"\b"
)
_REGISTER_READ = lazy_pattern(_DEBUG + _TICK + rb"read \w+: name = \w+, val = ")


def _register_row(line: bytes, names: Names) -> tuple | None:
    if not (match := _REGISTER.match(line) or _OLD_REGISTER.match(line)):
        return None
    tick, bank, name, value = match.groups()
    return int(tick), int(value, 16), names[bank + name if name.isdigit() else name]


_GM_WRITE = lazy_pattern(
    _TICK + rb"\(PC: 0x([0-9a-f]{1,15})\) block:(\d{1,9}), addr:0x([0-9a-f]{1,15}), "
    rb"size:(\d{1,18}), count:(\d{1,18}), stride:(-?\d{1,18}), atomic:([01])"
    rb"(?:, thread:(\d{1,4}), step:(\d{1,4}))?"
)


def _gm_write_row(line: bytes, _: Names) -> tuple | None:
    if not (match := _GM_WRITE.match(line)):
        return None
    tick, pc, block, address, size, count, stride, atomic, thread, step = match.groups()
    return (
        int(tick),
        int(pc, 16),
        int(block),
        int(address, 16),
        int(size),
        int(count),
        int(stride),
        atomic == b"1",
        int(thread or -1),
        int(step or 0),
    )


# One row for each stretch of consecutive bytes, which the blob holds. `pc` is 0 and `id` -1 where unsaid.
_MEMORY = np.dtype(
    [("tick", "i8"), ("id", "i8"), ("pc", "u8"), ("address", "u8"), ("name", "u4"), ("length", "u4")]
)
_CELL = lazy_pattern(rb"Address " + _HEX + rb" = \[(\w+)\]")
_CELLS_OR_LINE = lazy_pattern(
    rb"((?:(?:\[info\])? *+"
    rb"(?:Address [0-9a-fA-F]{1,16} = \[(?:[0-9a-fA-F]{8}|(?:[0-9a-fA-F]{2})++)\][ \t\r]*+)++\n)++)"
    rb"|(.*)\n"
)
_RECORD = lazy_pattern(rb"(?:\[info\] ?)?\[(\d{1,18})\] ?(.*)")
_MADE_BY = lazy_pattern(rb"(\w+), pc: 0x" + _HEX + rb", id: (\d{1,18})")
# In rvec_pv, the register records that follow an instruction's line belong to that instruction.
_CONTINUES = (b"Rd ", b"Wr ", b"LOOP ")


def _stretches(cells: list[tuple[bytes, bytes]]) -> list[tuple[int, bytearray]]:
    """Cells are little-endian words of any width; masked stores leave holes between them."""
    digits = b"".join([value for _, value in cells])
    first = int(cells[0][0], 16)
    if len(digits) == 8 * len(cells) and int(cells[-1][0], 16) - first == 4 * (len(cells) - 1):
        return [(first, bytearray(np.frombuffer(bytes.fromhex(digits.decode()), ">u4").astype("<u4").data))]
    stretches: list[tuple[int, bytearray]] = []
    for address, value in cells:
        if not stretches or stretches[-1][0] + len(stretches[-1][1]) != int(address, 16):
            stretches.append((int(address, 16), bytearray()))
        stretches[-1][1].extend(bytes.fromhex(value.decode())[::-1])
    return stretches


def _parse_memory(text: bytes, names: Names) -> Parsed:
    rows, blob, others = [], bytearray(), []
    tick, number, pc, name, line_number = -1, -1, 0, b"", 0
    for cells, line in _CELLS_OR_LINE.findall(text):
        if cells:
            for address, data in _stretches(_CELL.findall(cells)):
                rows.append((tick, number, pc, address, names[name], len(data)))
                blob += data
        elif record := _RECORD.match(line):
            tick, name = int(record[1]), record[2].strip().removesuffix(b":")
            if made_by := _MADE_BY.match(name):
                name, pc, number = made_by[1], int(made_by[2], 16), int(made_by[3])
            elif instruction := LINE.match(line):
                name, pc, number = (
                    instruction["name"],
                    int(instruction["pc"], 16),
                    int(instruction["id"] or -1),
                )
            elif not name.startswith(_CONTINUES):
                pc, number = 0, -1
        elif line.strip():
            others.append((line_number, line.strip()))
        line_number += cells.count(b"\n") or 1
    return Parsed(np.array(rows, _MEMORY), bytes(blob), others)


def _end_of_records(text: bytes) -> int:
    """The last record may still grow, so what is settled ends where it starts."""
    end = text.rfind(b"\n")
    while end > 0:
        start = text.rfind(b"\n", 0, end) + 1
        if (record := _RECORD.match(text, start, end)) and not record[2].startswith(_CONTINUES):
            return start
        end = start - 1
    return 0


INSTRUCTIONS = Format("instructions", INSTRUCTION, parse_instructions)
ICACHE = _line_format("icache", "tick:i8 address:u8 name:u4", _icache_row, _CACHE_STEP)
REGISTERS = _line_format("registers", "tick:i8 value:u8 name:u4", _register_row, _REGISTER_READ)
GM_WRITES = _line_format(
    "writes",
    "tick:i8 pc:i8 block:i8 address:i8 size:i8 count:i8 stride:i8 atomic:? thread:i2 step:i2",
    _gm_write_row,
)
MEMORY = Format(
    "memory", _MEMORY, lambda texts, names: [_parse_memory(t, names) for t in texts], _end_of_records
)

_FORMATS = {
    ISSUE_LOG: INSTRUCTIONS,
    RETIRE_LOG: INSTRUCTIONS,
    GM_WRITE_LOG: GM_WRITES,
    REGISTER_LOG: REGISTERS,
    "icache_log": ICACHE,
    "ifu.icache_log": ICACHE,
    "ifu.icache": ICACHE,
    "rvec_pv": MEMORY,
}


def format_of(kind: str) -> Format | None:
    """None for the kinds that are only listed."""
    return MEMORY if kind.endswith((".rd_log", ".wr_log")) else _FORMATS.get(kind)

"""Every store to GM that a run's dumps show, in the order in which they happened."""

import copy
import math
from collections import defaultdict
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from ututil_dumps.base.names import Core
from ututil_dumps.formats.blocks import blocks_at
from ututil_dumps.formats.emulated import GM_WRITE_LOG, RETIRE_LOG
from ututil_dumps.formats.instructions import INSTRUCTION
from ututil_dumps.formats.logs import BUS_WRITE_LOG, GM_WRITES, MEMORY, REGISTER_LOG
from ututil_dumps.formats.moves import LOOP_SETTER, Move, MoveDecoder
from ututil_dumps.formats.parsed import blob_of, texts_of
from ututil_dumps.formats.reader import RunReader
from ututil_dumps.formats.spool import Segment
from ututil_dumps.formats.tree import Snapshot, look, matches_listing

WRITE_COLUMNS = ("address", "size", "count", "stride", "block", "core", "pc", "tick", "atomic")
THREAD_COLUMNS = ("thread", "step")  # only where SIMT threads stored
_INT64 = (1 << 63) - 1
_MAX_UNROLLED = 1 << 18  # more pieces than UB has bytes: such operands are not those of a real copy

Source = Literal["traced", "decoded", "none"]


class Writes(msgspec.Struct, frozen=True):
    """Columns of int64 (`atomic` is bool). Row i stored `count` pieces of `size` bytes, `stride` apart."""

    source: Source
    complete: bool  # whether a byte that no row covers was certainly never written
    cores: tuple[str, ...]  # names such as core3 or core0.veccore1
    address: np.ndarray
    size: np.ndarray
    count: np.ndarray
    stride: np.ndarray
    block: np.ndarray
    core: np.ndarray  # index into `cores`
    pc: np.ndarray
    tick: np.ndarray
    atomic: np.ndarray
    values: np.ndarray | None = None  # the bytes stored, row after row, where a bus log holds them
    thread: np.ndarray | None = None  # the SIMT thread that stored a row's first piece, or -1
    step: np.ndarray | None = None  # from each piece's thread to the next's

    def __len__(self) -> int:
        return len(self.address)

    def thread_at(self, row: int, address: int) -> int | None:
        """The SIMT thread by which a row stored this byte."""
        if self.thread is None or self.step is None or self.thread[row] < 0:
            return None
        piece = max(address - int(self.address[row]), 0) // max(int(self.stride[row]), 1)
        return int(self.thread[row]) + piece * int(self.step[row])


def read_writes(dump_dir: Path) -> Writes:
    snapshot = look(dump_dir)
    kinds = {GM_WRITE_LOG} if _is_emulated(snapshot) else {RETIRE_LOG, REGISTER_LOG, BUS_WRITE_LOG}
    with RunReader(dump_dir, kinds=kinds) as reader:
        reader.update(snapshot.files)
        return writes_of(reader, snapshot)


def writes_of(reader: RunReader, snapshot: Snapshot, decoder: "StoreDecoder | None" = None) -> Writes:
    """The writes of a run whose logs have been read already."""
    if _is_emulated(snapshot):
        tables = {
            core: _joined(reader, core, GM_WRITE_LOG, GM_WRITES.dtype)[0]
            for core in reader.cores(GM_WRITE_LOG)
        }
        whole = snapshot.manifest is not None and matches_listing(snapshot.files, snapshot.manifest.files)
        damaged = any(log.problem() for log in reader.logs() if log.format is GM_WRITES)
        return _in_order("traced", tables, complete=whole and not damaged)
    # A real trace is never known to be complete: rotation loses its start, and the cube unit's stores
    # and most scalar ones are not decoded.
    values = None
    if reader.cores(BUS_WRITE_LOG):
        tables, values = _from_bus(reader)
    else:
        tables = (decoder or StoreDecoder()).tables(reader)
    active = reader.cores(RETIRE_LOG)
    for core, table in tables.items():
        # With nothing else to go by, sub-cores are taken to have run one block each, in order.
        alike = [other for other in active if other.unit[:3] == core.unit[:3]]
        otherwise = alike.index(core) if core.unit and core in alike else core.number
        table["block"] = blocks_at(reader, core, table["tick"], otherwise)
    return _in_order("decoded" if tables else "none", tables, values=values)


def _is_emulated(snapshot: Snapshot) -> bool:
    if snapshot.manifest:
        return snapshot.manifest.simulator == "emulator"
    return any(file.meaning.kind == GM_WRITE_LOG for file in snapshot.files)


def _joined(reader: RunReader, core: Core, kind: str, dtype: np.dtype) -> tuple[np.ndarray, bytes]:
    pieces = list(reader.rows(core, kind))
    rows = np.frombuffer(b"".join(rows.tobytes() for rows, _ in pieces), dtype)
    return rows, b"".join(blob for _, blob in pieces)


def _in_order(
    source: Source, tables: dict[Core, np.ndarray], complete: bool = False, values: bytes | None = None
) -> Writes:
    """Merge the cores' tables by tick. `values` follows their rows, core after core."""
    table = np.frombuffer(b"".join(rows.tobytes() for rows in tables.values()), GM_WRITES.dtype)
    order = np.argsort(table["tick"], kind="stable")
    columns = {column: table[column][order] for column in WRITE_COLUMNS if column != "core"}
    columns["core"] = np.repeat(np.arange(len(tables)), [len(rows) for rows in tables.values()])[order]
    if source == "traced" and (table["thread"] >= 0).any():
        columns |= {column: table[column][order] for column in THREAD_COLUMNS}
    if values is not None:
        starts = (np.cumsum(table["size"]) - table["size"])[order]
        spans = zip(starts.tolist(), columns["size"].tolist(), strict=True)
        columns["values"] = np.frombuffer(b"".join(values[at : at + size] for at, size in spans), np.uint8)
    return Writes(source, complete, tuple(core.name for core in tables), **columns)


class _Decoded(NamedTuple):
    segment: Segment
    stores: np.ndarray
    decoder: MoveDecoder  # as that segment left it


class StoreDecoder:
    """Decodes the stores in real instruction logs. Kept while they grow, it decodes each line once."""

    def __init__(self) -> None:
        self._done: dict[Core, list[_Decoded]] = defaultdict(list)

    def catch_up(self, reader: RunReader) -> None:
        names = {reader.names[name]: name for name in MoveDecoder.NAMES if name in reader.names}
        for core in reader.cores(RETIRE_LOG):
            done, segments = self._done[core], reader.segments(core, RETIRE_LOG)
            same = takewhile(bool, (old.segment is new for old, new in zip(done, segments, strict=False)))
            del done[sum(same) :]
            for segment in segments[len(done) :]:
                decoder = copy.deepcopy(done[-1].decoder) if done else MoveDecoder()
                done.append(_Decoded(segment, _decode(reader, segment, names, decoder), decoder))

    def tables(self, reader: RunReader) -> dict[Core, np.ndarray]:
        self.catch_up(reader)
        tables = {
            core: np.concatenate([p.stores for p in self._done[core]]) for core in reader.cores(RETIRE_LOG)
        }
        return {core: table for core, table in tables.items() if len(table)}


def _decode(reader: RunReader, segment: Segment, names: dict[int, bytes], decoder: MoveDecoder) -> np.ndarray:
    rows, operands = reader.load(segment, INSTRUCTION)
    # Most copies are loads, which run on MTE2.
    chosen = np.isin(rows["name"], list(names)) & (rows["pipe"] != reader.names.get(b"MTE2", -1))
    chosen |= rows["name"] == reader.names.get(LOOP_SETTER, -1)
    stores = []
    heads = rows[chosen][["tick", "pc", "name"]].tolist()
    for (tick, pc, name), text in zip(heads, texts_of(rows, operands, chosen), strict=True):
        if (move := decoder.decode(names[name], text)) and move.to_gm:
            stores += [(tick, pc & _INT64, 0, *piece, False, -1, 0) for piece in _unroll(move)]
    return np.array(stores, GM_WRITES.dtype)


def _unroll(move: Move) -> list[tuple[int, int, int, int]]:
    """Address, size, count and stride. A row can say one level of repetition, so it takes the longest."""
    if not move.bytes or not 0 <= move.address < 1 << 62:
        return []
    (count, stride), *outer = sorted([(move.bursts, move.stride), *move.loops], reverse=True)
    if math.prod(times for times, _ in outer) > _MAX_UNROLLED:
        return []
    addresses = [move.address]
    for times, step in outer:
        addresses = [address + index * step for address in addresses for index in range(times)]
    return [(address, move.size, count, stride) for address in addresses]


def _from_bus(reader: RunReader) -> tuple[dict[Core, np.ndarray], bytes]:
    tables, values = {}, []
    for core in reader.cores(BUS_WRITE_LOG):
        records, data = _joined(reader, core, BUS_WRITE_LOG, MEMORY.dtype)
        table = np.zeros(len(records), GM_WRITES.dtype)
        for column in ("tick", "pc", "address"):
            table[column] = records[column]
        table["size"] = table["stride"] = records["length"]
        table["count"] = 1
        units = [unit for unit in reader.cores(RETIRE_LOG) if unit.number == core.number] or [core]
        owners = _bus_owners(reader, units, records)
        for index, unit in enumerate(units):
            if (mine := owners == index).any() and unit not in tables:
                tables[unit] = table[mine]
                values.append(blob_of(records, data, mine))
    return tables, b"".join(values)


def _bus_owners(reader: RunReader, units: list[Core], records: np.ndarray) -> np.ndarray:
    """Sub-cores share a bus log. A record is of the one that retired its instruction nearest in time."""
    if len(units) == 1:
        return np.zeros(len(records), np.int64)
    retired: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    pcs = np.unique(records["pc"])
    for index, unit in enumerate(units):
        for rows, _ in reader.rows(unit, RETIRE_LOG):
            for tick, number, pc in rows[np.isin(rows["pc"], pcs)][["tick", "id", "pc"]].tolist():
                retired[pc, number].append((tick, index))
    return np.array(
        [
            min(((abs(tick - at), index) for at, index in retired[pc, number]), default=(0, 0))[1]
            for tick, number, pc in records[["tick", "id", "pc"]].tolist()
        ]
    )

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dumps.samples import RETIRE, footer, line, memory_record, stored, write
from tests.verdict.trees import BASE, Store, emulated_run, noise
from ututil_dumps.formats.moves import Move, MoveDecoder
from ututil_dumps.formats.reader import RunReader
from ututil_dumps.formats.tree import look
from ututil_dumps.formats.writes import StoreDecoder, read_writes, writes_of

GM = 0x12340000


def store_operands(config, spacing=0, address=GM):
    return f"Src:UB, Dst:OUT, XD:X0={address:#x}, XN:X1=0, XM:X2={config:#x}, XT:X3={spacing:#x}, Dtype:B16"


def decode(name, operands):
    return MoveDecoder().decode(name.encode(), operands.encode())


@given(st.integers(1, 4095), st.integers(1, 65535), st.integers(0, 65535), st.integers(0, 65535))
def test_bursts_in_each_layout(bursts, length, source_gap, target_gap):
    in_blocks = bursts << 4 | length << 16 | source_gap << 32 | target_gap << 48
    expected = Move(True, GM, 32 * length, bursts, 32 * (length + target_gap))
    assert decode("DMA_MOV", store_operands(in_blocks)) == expected
    assert (
        decode("mov_ub_to_out", f"(xd:1, xdValue:{GM:#x}, xnValue:0x0, xmValue:{in_blocks:#x}, a:0)")
        == expected
    )
    load = f"Src:OUT, Dst:UB, XD:X0=0, XN:X1={GM:#x}, XM:X2={in_blocks:#x}, id: 1"
    assert decode("MOV_OUT_TO_UB", load) == Move(False, GM, 32 * length, bursts, 32 * (length + source_gap))

    operands = store_operands(bursts << 4 | length << 16, source_gap | target_gap << 32)
    assert decode("MOV_SRC_TO_DST_ALIGN", operands) == Move(True, GM, length, bursts, length + target_gap)
    operands = store_operands(bursts << 4 | length << 25, target_gap | source_gap << 40)
    assert decode("MOV_SRC_TO_DST_ALIGNv2", operands) == Move(True, GM, length, bursts, target_gap)


def test_the_same_register_value_means_other_sizes_on_910b_and_950():
    assert decode("MOV_SRC_TO_DST_ALIGN", store_operands(0x40000010)).size == 0x4000
    assert decode("MOV_SRC_TO_DST_ALIGNv2", store_operands(0x40000010, 0x200000000020)).size == 32


def test_nothing_is_guessed_from_missing_or_cut_operands():
    assert decode("MOV_SRC_TO_DST_ALIGNv2", "id: 10") is None
    assert decode("DMA_MOV", "Src:UB, Dst:OUT, XD:X0=0x1000, XN:X1=0, XM:X2=0x800") is None


def test_scalar_stores_count_only_if_they_reach_gm():
    operands = "dtype:B32, XD:X0=0x1, XN:X2=0x5000, IMM:0xff8, accessUb:0, accessDdr:1,"
    assert decode("ST_XD_XN_IMM", operands) == Move(True, 0x5000 - 8, 4)
    assert decode("ST_XD_XN_IMM", operands.replace("Ddr:1", "Ddr:0")) is None


def test_the_950s_outer_loops(tmp_path):
    registers = {"LOOP_SIZE": 2 | 4 << 21, "LOOP1_STRIDE": 1000 | 7 << 40, "LOOP2_STRIDE": 10_000}
    lines = [
        line(1, 0, "MTE3", "MOV_SPR_XN", f"SPR:{k}_UBTOOUT, XN:X6={v:#x}, ", 1) for k, v in registers.items()
    ]
    lines.append(line(2, 4, "MTE3", "MOV_SRC_TO_DST_ALIGNv2", store_operands(3 << 4 | 32 << 25, 64), 2))
    writes = read_writes(write(tmp_path, {RETIRE: lines}))
    rows = zip(writes.address, writes.count, writes.stride, strict=True)
    starts = sorted(address + n * stride for address, count, stride in rows for n in range(count))
    assert starts == sorted(
        GM + 64 * a + 1000 * b + 10_000 * c for a in range(3) for b in range(2) for c in range(4)
    )
    assert (writes.source, writes.complete, set(writes.size)) == ("decoded", False, {32})


@pytest.mark.parametrize("evidence", ["read", "register", "footer"])
def test_one_core_runs_two_blocks_in_turn(tmp_path, evidence):
    lines, registers = [], []
    for block, start in ((0, 100), (48, 200)):
        store = (0x20, "MTE3", "DMA_MOV", store_operands(0x10010))
        lines.append(line(start + 1, *store))
        if evidence == "read":
            lines.append(line(start + 2, name="MOV_XD_SPR", operands=f"XD:X3={block:#x}, SPR:BLOCKID, "))
        # A store can retire after END.
        lines += [line(start + 3, name="END"), line(start + 4, *store), line(start + 5, name="END_LABEL")]
        lines += [footer(start + 9, block)] * (evidence == "footer")
        registers += [f"[info] [{start:08d}]: write spr: name = BLOCKID, val = {block:#x}\n"] * (
            evidence == "register"
        )
    writes = read_writes(write(tmp_path, {RETIRE: lines, "core0.veccore0.reg_log.dump": registers}))
    assert writes.block.tolist() == [0, 0, 48, 48]


def test_the_bus_log_gives_values_and_is_shared_out_among_sub_cores(tmp_path):
    files = {"core0.biu.bwif.wr_log.dump": []}
    for unit, tick, address, data in ((1, 50, 0x40, b"early..."), (0, 70, 0, b"late")):
        copy = line(tick, 0x88, "MTE3", "MOV_SRC_TO_DST_ALIGNv2", "id: 1", 7)
        files[f"core0.veccore{unit}.instr_log.dump"] = [copy, footer(99, 4 + unit)]
        files["core0.biu.bwif.wr_log.dump"] += memory_record(
            f"[{tick:010d}] MOV, pc: 0x88, id: 7", address, data
        )
    with stored(tmp_path, files) as run:
        for writes in (read_writes(tmp_path / "run"), run.writes()):
            assert [writes.cores[core] for core in writes.core] == ["core0.veccore1", "core0.veccore0"]
            assert (writes.block.tolist(), writes.address.tolist()) == ([5, 4], [0x40, 0])
            assert writes.values.tobytes() == b"early...late"


def test_a_decoder_that_follows_a_log_keeps_its_loops_and_forgets_what_was_rewritten(tmp_path):
    loops = line(1, 0, "MTE3", "MOV_SPR_XN", f"SPR:LOOP_SIZE_UBTOOUT, XN:X6={5 | 1 << 21:#x}, ")
    store = line(2, 4, "MTE3", "MOV_SRC_TO_DST_ALIGNv2", store_operands(1 << 4 | 32 << 25))
    decoder, counts = StoreDecoder(), []
    with RunReader(tmp_path) as reader:
        for lines in ([loops], [loops, store[:-1]], [loops, store, store], [store]):
            snapshot = look(write(tmp_path, {RETIRE: lines}))
            reader.update(snapshot.files)
            counts.append(writes_of(reader, snapshot, decoder).count.tolist())
    assert counts == [[], [5], [5, 5], [1]]


def test_without_operands_or_a_bus_log_nothing_is_known(tmp_path):
    writes = read_writes(
        write(tmp_path, {RETIRE: [line(1, 0, "MTE3", "MOV_SRC_TO_DST_ALIGNv2", "id: 1", 1)]})
    )
    assert (writes.source, len(writes)) == ("none", 0)


def test_emulated_writes_are_in_order_and_complete_only_as_the_run_left_them(tmp_path):
    stores = [Store(10, 0, 4), Store(2, 4, 1, count=3, stride=2, atomic=True), Store(10, 12, 4)]
    run = emulated_run(tmp_path, noise(16), noise(16), stores)
    writes = read_writes(run)
    assert (writes.source, writes.complete, writes.block.tolist()) == ("traced", True, [10, 2, 10])
    assert np.array_equal(writes.address, BASE + np.array([0, 16, 48]))
    assert (writes.count[1], writes.stride[1], writes.atomic.tolist()) == (3, 8, [False, True, False])
    log = run / "core2_gm_write_log.dump"
    log.write_bytes(log.read_bytes().replace(b"size", b"sise"))
    assert not read_writes(run).complete

"""Loads and stores of registers, and what the checks make of them."""

# ruff: noqa: E501  (lines of C++)
import numpy as np
import pytest

from tests.emulator.harness import run_cpp
from tests.regbase.bench import UNTOUCHED, Bench, holds, then_zeros

BYTES = np.random.default_rng(0).integers(0, 200, 1024).astype(np.uint8)
SHORTS, WORDS = BYTES.view(np.uint16), BYTES.view(np.uint32)
LOADS = {
    "DIST_NORM": BYTES[:256],
    "DIST_BRC_B16": np.repeat(SHORTS[0], 128),
    "DIST_US_B8": np.repeat(BYTES[:128], 2),
    "DIST_DS_B16": SHORTS[:256:2].copy(),
    "DIST_UNPACK_B16": SHORTS[:64].astype(np.uint32),
    "DIST_UNPACK_B32": WORDS[:32].astype(np.uint64),
    "DIST_UNPACK4_B8": BYTES[:64].astype(np.uint32),
    "DIST_BLK": np.tile(BYTES[:32], 8),
    "DIST_E2B_B32": np.repeat(WORDS[:8], 8),
}
STORES = {  # under a mask of 40 bytes
    "DIST_NORM_B32": BYTES[:40],
    "DIST_FIRST_ELEMENT_B32": BYTES[:4],
    "DIST_PACK_B16": SHORTS[:20].astype(np.uint8),
    "DIST_PACK_B32": WORDS[:10].astype(np.uint16),
    "DIST_PACK_B64": WORDS[:10:2].copy(),
    "DIST_PACK4_B32": WORDS[:10].astype(np.uint8),
}
UPDATE, BLOCKS = "PostLiteral::POST_MODE_UPDATE", "DataCopyMode::DATA_BLOCK_COPY"
ROUND_TRIP = "AS(float) auto t = (E*)UNSET; LoadAlign(p, a); StoreAlign(t, p, all); {} LoadAlign({r}, t); StoreAlign(y, {r}, all);"
ROWS = """AS(uint32_t) UnalignRegForLoad in; UnalignRegForStore out; a += 3; {}
    for (int i = 0; i < 5; i++) LoadUnAlign(p, in, a, 13), StoreUnAlign(y, p, out, i < 2 ? 3 : 13); {}"""
PRE, POST = "LoadUnAlignPre(in, a);", "StoreUnAlignPost(y, out, 0);"

# The upper half of each lane of p is arbitrary, and the lower is 0.
HALF_SET = "AS(uint32_t) LoadAlign(p, (E*)UNSET); Duplicate(q, 0xFFFF0000); And(p, p, q, all);"
BENCH = Bench(
    **{f"load_{mode}": f"AS(uint8_t) LoadAlign<E, LoadDist::{mode}>(p, a); StoreAlign(y, p, all);" for mode in LOADS},
    **{f"store_{mode}": f"AS(uint8_t) LoadAlign(p, a); StoreAlign<E, StoreDist::{mode}>(y, p, first<E>(40));" for mode in STORES},
    stepping=f"""AS(uint32_t) for (int i = 0; i < 3; i++) {{
        MicroAPI::DataCopy<E, {UPDATE}>(p, a, 16); MicroAPI::DataCopy(y, p, CreateAddrReg<E>(i, 8), first<E>(8)); }}""",
    blocks=f"AS(uint32_t) LoadAlign<E, {BLOCKS}>(p, a, 3, first<E>(17)); StoreAlign<E, {BLOCKS}>(y, p, 2, first<E>(25));",
    indexed="""AS(uint32_t) LoadAlign(q, b); Gather(p, a, q, first<E>(3)); StoreAlign(y, p, all);
        Scatter(y + 64, p, q, first<E>(3));""",
    gather_bytes="AS(uint16_t) LoadAlign(q, b); DataCopyGather(p, (int8_t*)A, q, first<E>(2)); StoreAlign(y, p, all);",
    gather_blocks="AS(uint32_t) LoadAlign(q, b); GatherB(p, a, q, first<E>(16)); StoreAlign(y, p, all);",
    mask_modes="""AS(uint8_t) MaskReg m; LoadAlign<E, MaskDist::DIST_DS>(m, a); StoreAlign(y, m);
        LoadAlign<E, MaskDist::DIST_US>(m, a); StoreAlign<E, MaskDist::DIST_PACK>(y + 32, m);""",
    mask_stream="""AS(uint32_t) UnalignReg out; MaskReg m;
        for (int i = 0; i < 3; i++) LoadAlign(p, a + 64 * i), Compares<E, CMPMODE::GT>(m, p, 1 << 30, all), StoreUnAlign(y, m, out);
        StoreUnAlignPost(y, out, 0);""",
    filter=f"""AS(uint32_t) UnalignReg out; MaskReg m; ClearSpr<SpecialPurposeReg::AR>();
        for (int i = 0; i < 2; i++) {{
            LoadAlign(p, a + 64 * i), Compares<E, CMPMODE::GT>(m, p, 1 << 30, all);
            Squeeze<E, Reg::GatherMaskMode::STORE_REG>(r, p, m), StoreUnAlign<E, {UPDATE}>(y + 1, r, out);
        }}
        StoreUnAlignPost(y + 1, out); Duplicate(r, GetSpr<SpecialPurposeReg::AR>()); Store(y, r, 1);""",
    rows=ROWS.format(PRE, POST),
    no_pre=ROWS.format("", POST),
    no_post=ROWS.format(PRE, ""),
    overrun="AS(uint32_t) Load(p, a + 250); Adds(p, p, 1, all); Store(y, p, 6);",
    overrun_used="AS(uint32_t) Load(p, a + 250);\nStore(y, p, 7);",
    store_overrun="AS(float) LoadAlign(p, a);\nStoreAlign(y + 200, p, all);",
    misaligned="AS(float) LoadAlign(p, a + 1);\nStoreAlign(y, p, all);",
    garbage_shifted_out=f"{HALF_SET} ShiftLefts(p, p, int16_t(16), all); StoreAlign(y, p, all);",
    garbage_shifted_in=f"{HALF_SET} ShiftLefts(p, p, int16_t(15), all); StoreAlign(y, p, all);",
    garbage_at_the_end=f"""{HALF_SET} StoreAlign((E*)UNSET + 248, p, first<E>(8));
        LoadAlign(p, (E*)UNSET + 248); ShiftLefts(p, p, int16_t(16), first<E>(8)); StoreAlign(y, p, all);""",
    garbage_cleared="AS(int) LoadAlign(p, (E*)UNSET); Xor(r, p, p, all); StoreAlign(y, r, all);",
    garbage_mixed="AS(int) LoadAlign(p, a); LoadAlign(q, (E*)UNSET); Xor(r, p, q, all); StoreAlign(y, r, all);",
    garbage_masked="""AS(float) MaskReg m; LoadAlign(p, (E*)UNSET); LoadAlign(q, a); Move(p, q, first<E>(5));
        Compares<E, CMPMODE::GE>(m, p, 0, all); Abs(r, p, m); Reduce(r, r, first<E>(5)); StoreAlign(y, r, all);""",
    garbage_decides="""AS(float) MaskReg m; LoadAlign(p, (E*)UNSET); LoadAlign(q, a);
        Compares<E, CMPMODE::GE>(m, p, 0, all); Abs(r, q, m); StoreAlign(y, r, all);""",
    never_set="""AS(float) LoadAlign(p, a); for (int i = 0; i < 2; i++) { RegTensor<E> total; if (!i) Duplicate(total, 0);
        Add(total, total, p, all);
        StoreAlign(y, total, all); }""",
    barrier=ROUND_TRIP.format("LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();", r="q"),
    same_register=ROUND_TRIP.format("", r="p"),
    no_barrier=ROUND_TRIP.format("", r="q"),
    wrong_barrier=ROUND_TRIP.format("LocalMemBar<MemType::VEC_LOAD, MemType::VEC_STORE>();", r="q"),
    wrong_type="AS(bfloat16_t) LoadAlign(p, a); Exp(r, p, all);",
    wrong_cast="AS(int8_t) LoadAlign(p, a); RegTensor<float> f; Cast(f, p, all);",
    other_bit="SetCtrlSpr<53, 53>(1);",
)  # fmt: skip


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return BENCH.bind(tmp_path_factory)


@pytest.mark.parametrize("mode", LOADS)
def test_load_modes(run, mode):
    holds(run(f"load_{mode}", BYTES), LOADS[mode])


@pytest.mark.parametrize("mode", STORES)
def test_store_modes(run, mode):
    holds(run(f"store_{mode}", BYTES), STORES[mode])


def test_pointers_step_under_the_older_names(run):
    holds(run("stepping", WORDS), WORDS[:8], WORDS[16:24], WORDS[32:40])


def test_strided_blocks_load_whole_and_store_by_lane(run):
    gap = np.full(32, UNTOUCHED, np.uint8)
    holds(run("blocks", WORDS), WORDS[:8], gap, WORDS[24:32], gap, WORDS[48:56], gap, np.uint32([0]))


def test_gather_and_scatter(run):
    holds(run("indexed", WORDS, np.uint32([2, 0, 1, 99999])), then_zeros(WORDS[[2, 0, 1]], 64), WORDS[:3])
    holds(run("gather_bytes", np.int8([40, -40]), np.uint16([1, 0])), then_zeros(np.uint16([216, 40]), 128))
    holds(run("gather_blocks", WORDS, np.uint32([96, 0])), WORDS[24:32], then_zeros(WORDS[:8], 56))


def test_masks_load_and_store_as_bits(run):
    every_other = np.packbits(np.unpackbits(BYTES[:64], bitorder="little")[::2], bitorder="little")
    holds(run("mask_modes", BYTES), every_other, BYTES[:16])
    holds(run("mask_stream", WORDS), np.packbits(WORDS[:192] > 1 << 30, bitorder="little"))


def test_squeezed_lanes_are_stored_end_to_end(run):
    kept = WORDS[:128][WORDS[:128] > 1 << 30]
    holds(run("filter", WORDS), np.uint32([kept.nbytes]), kept)


def test_unaligned_rows(run):
    holds(run("rows", WORDS), WORDS[3:6], WORDS[16:19], WORDS[29:68])


def test_an_unaligned_load_needs_its_pre(run):
    assert run("no_pre", WORDS, faulty=True).said() == [("error", "uninitialized")]


def test_without_its_post_an_unaligned_store_loses_the_last_part_block(run):
    outcome = run("no_post", WORDS, faulty=True)
    assert outcome.said() == [("warning", "truncation")]
    holds(outcome.y, WORDS[3:6], WORDS[16:19], WORDS[29:63])


def test_lanes_that_are_never_used_may_hold_anything(run):
    holds(run("overrun", WORDS), WORDS[250:] + 1)
    holds(run("garbage_masked", np.float32([1, 2, -3, 4, 5])), then_zeros(np.float32([12]), 64))


@pytest.mark.parametrize("name", ["garbage_shifted_out", "garbage_at_the_end", "garbage_cleared"])
def test_arbitrary_bits_may_be_masked_shifted_or_cancelled_away(run, name):
    holds(run(name), np.zeros(64, np.int32))


@pytest.mark.parametrize("name", ["barrier", "same_register"])
def test_an_ordered_round_trip_through_ub(run, name):
    holds(run(name, WORDS), WORDS[:64])


@pytest.mark.parametrize(
    ("name", "kind", "line", "words"),
    [
        ("overrun_used", "out-of-bounds", "Load(p", "corrupts y[24]"),
        ("store_overrun", "out-of-bounds", "StoreAlign(y + 200", "writes bytes 800 to 1056"),
        ("misaligned", "misaligned", "LoadAlign(p, a + 1)", "multiple of 32"),
        ("garbage_decides", "uninitialized", "UNSET", "nothing has written"),
        ("garbage_shifted_in", "uninitialized", "UNSET", "nothing has written"),
        ("garbage_mixed", "uninitialized", "UNSET", "nothing has written"),
        ("never_set", "uninitialized", "Add(total", "the RegTensor of line"),
        ("no_barrier", "pipe-race", "LoadAlign(q", "may not have stored yet"),
        ("wrong_barrier", "pipe-race", "LoadAlign(q", "may not have stored yet"),
        ("wrong_type", "invalid-argument", "Exp(", "has no Reg::Exp of bfloat16"),
        ("wrong_cast", "invalid-argument", "Cast(", "from int8 to float32"),
        ("other_bit", "unsupported", "SetCtrlSpr", "bit 53"),
    ],
)
def test_faults_are_found_at_their_line(run, name, kind, line, words):
    (finding,) = run(name, np.ones(256, np.float32), faulty=True).findings
    assert (finding.severity, finding.kind) == ("error", kind)
    assert line in finding.source
    assert words in finding.message


def test_one_register_past_a_tensor_is_no_use_of_the_freed_buffer_behind_it(tmp_path):
    source = """
    __global__ __aicore__ void kernel(GM_ADDR y) {
        TPipe pipe;
        TQue<TPosition::VECIN, 1> queue;
        pipe.InitBuffer(queue, 2, 512);
        auto x = (__ubuf__ float*)queue.AllocTensor<float>().GetPhyAddr();
        __VEC_SCOPE__ {
            Reg::RegTensor<float> value;
            Reg::LoadAlign(value, x + 128);
            Reg::LoadAlign(value, x + 192);
        }
    }
    """
    findings = run_cpp(tmp_path, source, {}, {"y": ("float32", (0,))}, soc="Ascend950").findings
    found = {each.source: each.severity for each in findings if each.kind == "use-after-free"}
    assert found == {"Reg::LoadAlign(value, x + 128);": "warning", "Reg::LoadAlign(value, x + 192);": "error"}

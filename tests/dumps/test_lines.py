import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dumps.samples import footer, line, memory_record, old_line
from ututil_dumps.base.names import Core, DumpName, parse_name
from ututil_dumps.formats.footers import Footer, parse_footer
from ututil_dumps.formats.instructions import parse_instructions
from ututil_dumps.formats.logs import ICACHE, MEMORY, REGISTERS
from ututil_dumps.formats.parsed import Names


def parse(text):
    names = Names()
    [(rows, blob, others)] = parse_instructions([text.encode()], names)
    words, found, start = list(names), [], 0
    for tick, number, pc, encoding, pipe, name, length in rows.tolist():
        texts = (words[pipe], words[name], blob[start : start + length])
        found.append((tick, number, pc, encoding, *(text.decode() for text in texts)))
        start += length
    return found, others


@pytest.mark.parametrize("copies", [1, 200])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (line(7, 0x10, "VEC", "VADD", "XD:X1=0, "), (7, -1, 0x10, 0x0A0B0C0D, "VEC", "VADD", "XD:X1=0,")),
        (line(7, 0x10, "FLOWCTRL", "END", number=83), (7, 83, 0x10, 0x0A0B0C0D, "FLOWCTRL", "END", "")),
        (
            old_line(3, 4, "MTE2", "mov", "(xd:0), id 1"),
            (3, -1, 4, 0x0A0B0C0D, "MTE2", "mov", "(xd:0), id 1"),
        ),
        ("[00000009] (PC: 0x1c) FC : (Binary: 0x00000001)\r\n", (9, -1, 0x1C, 1, "FC", "", "")),
        (
            "[info] [12345678901](PC: 0xffffffff10d0d004)@CORE12 SCALAR IB ISSUE : "
            "(Binary: 0x00000001 00000002) (ID: 123456789012345) a-b  x\n",
            (12345678901, 123456789012345, 0xFFFFFFFF10D0D004, 1, "SCALAR", "a-b", "x"),
        ),
        (line(1, name="N" * 70), (1, -1, 0x1000, 0x0A0B0C0D, "SCALAR", "N" * 70, "")),
    ],
)
def test_dialects(text, expected, copies):
    assert parse(text * copies) == ([expected] * copies, [])


def test_a_line_cut_inside_its_id_is_not_an_instruction():
    whole = line(1, number=5)
    for end in range(whole.index("(ID") + 1, whole.index(") ADD") + 1):
        assert parse(whole[:end] + "\n")[0] == []


LINES = st.builds(
    line,
    st.sampled_from([0, 5, 99_999_999, 100_000_000]),
    st.sampled_from([0, 0xABCDEF12, 2**64 - 1]),
    st.sampled_from(["VEC", "SCALAR", "MTE2", "RVECEXTRA"]),
    st.sampled_from(["", "A", "ADD", "ADD_IMM", "MOV_SRC_TO_DST_ALIGNv2"]),
    st.sampled_from(["", " ", "X:1, ", "中文"]),
    st.sampled_from([None, 3, 1_000_000]),
)


@st.composite
def damaged_lines(draw):
    text = draw(LINES)
    at = draw(st.integers(0, len(text) - 2))
    other = draw(st.sampled_from("0g (\n\r_"))
    return [text, text[:at] + other + text[at + 1 :], text[:at] + "\n"]


@given(st.lists(damaged_lines(), min_size=1, max_size=8))
def test_reading_by_offsets_agrees_with_reading_each_line_alone(groups):
    texts = [text for group in groups for text in group]
    alone = [parse(text) for text in texts]
    rows, others = parse("".join(texts) * 70)
    assert rows == [row for found, _ in alone for row in found] * 70
    assert [text for _, text in others] == [text for _, found in alone for _, text in found] * 70


def test_texts_parsed_together_stay_apart():
    texts = [line(1, operands="a") + "junk\n", "", "\n\nmore junk\n" + line(2, operands="bc")]
    parsed = parse_instructions([text.encode() for text in texts], Names())
    assert [(p.rows["tick"].tolist(), p.blob, p.others) for p in parsed] == [
        ([1], b"a", [(1, b"junk")]),
        ([], b"", []),
        ([2], b"bc", [(2, b"more junk")]),
    ]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("core12_instr_log.dump", DumpName(Core(12), "instr_log", 0)),
        ("core0.veccore1.instr_log.2.dump", DumpName(Core(0, "veccore1"), "instr_log", 2)),
        ("core3_instr_log.dump.1", DumpName(Core(3), "instr_log", 1)),
        ("CORE1.CUBECORE0.INSTR_LOG.DUMP", DumpName(Core(1, "cubecore0"), "instr_log", 0)),
        ("core0.veccore0.ifu.pred_log.dump.dump", DumpName(Core(0, "veccore0"), "ifu.pred_log", 0)),
        ("core0.biu.bwif.wr_log.dump", DumpName(Core(0), "biu.bwif.wr_log", 0)),
        ("core0_summary_log", DumpName(Core(0), "summary_log", 0)),
        ("stars_log0.dump", DumpName(None, "stars_log0", 0)),
        ("manifest.json", None),
        (".core0_instr_log.dump.swp", None),
        ("core0_instr_log.dump~", None),
    ],
)
def test_file_names(name, expected):
    assert parse_name(name) == expected


def side_log(log_format, text):
    names = Names()
    [parsed] = log_format.parse([text.encode()], names)
    return parsed, [list(names)[code].decode() for code in parsed.rows["name"]]


def test_icache_lines():
    parsed, events = side_log(
        ICACHE,
        "[info] [00000004]: icache read address is 0x2000, size is 0x00000010, status is HIT\n"
        "[info] 17: icache read address is 0x2080, size is 0x00000080, type:1, last:0, status is MISS\n"
        "[info] [00000018]: icache refill request, id is 0x00000003, address is 0x2080\nsomething new\n",
    )
    assert parsed.rows[["tick", "address"]].tolist() == [(4, 0x2000), (17, 0x2080), (18, 0x2080)]
    assert events == ["HIT", "MISS", "refill request"]
    assert parsed.others == [(3, b"something new")]


def test_register_lines():
    text = "[info] [00000020]: write spr: name = BLOCKID, val = 0x30\n"
    text += "[info] tick: 21, write gpr reg: 7, value: 10\n"
    parsed, names = side_log(REGISTERS, text)
    assert (parsed.rows[["tick", "value"]].tolist(), names) == ([(20, 0x30), (21, 16)], ["BLOCKID", "gpr7"])


@given(st.binary(min_size=1, max_size=70), st.integers(0, 2**40))
def test_memory_contents_come_back_in_address_order(data, address):
    parsed, names = side_log(MEMORY, memory_record("[0000000050] MOV, pc: 0x1040, id: 7", address, data))
    assert parsed.rows[["tick", "id", "pc", "address", "length"]].tolist() == [
        (50, 7, 0x1040, address, len(data))
    ]
    assert (parsed.blob, names, parsed.others) == (data, ["MOV"], [])


def test_register_contents_belong_to_the_instruction_before_them_and_holes_split_a_record():
    text = line(5, 0x20, "RVECEX", "RV_VADD", number=9) + memory_record("[00000005] Wr Vd: V1:", 0, b"abcd")
    text += "[info] [0000000006] \n[info] Address 00000010 = [01]  \tAddress 00000012 = [0302]\t\nnoise\n"
    parsed, names = side_log(MEMORY, text)
    assert parsed.rows[["id", "pc", "address"]].tolist() == [(9, 0x20, 0), (-1, 0, 0x10), (-1, 0, 0x12)]
    assert (parsed.blob, names, parsed.others) == (b"abcd\1\2\3", ["Wr Vd: V1", "", ""], [(5, b"noise")])


def test_footers():
    assert parse_footer(footer(900, 48).encode())[:2] == (900, 48)
    assert parse_footer(b"+++core: 1, tick: 77, kernal0 blkID 3 of blkdim 4 done+++.") == Footer(77, 3, 4)

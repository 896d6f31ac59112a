"""Refactorings are the same by structure, and changes of behaviour are not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.verdict.trees import BASE, INPUT_BASE, emulated_run, noise, real_dumps, real_store
from ututil.verdict.structure import compare_structure
from ututil_dumps.base.errors import InputError
from ututil_dumps.formats.emulated import flag_operands
from ututil_dumps.store.folders import ingest

VALUES = noise(1024)


def ub(address, form="float32/64"):
    return f"UB={address:#x}/{form}"


def op(name, target, *sources, constant=None, pipe="VEC"):
    operands = [f"DST:{target}", *(f"SRC:{source}" for source in sources)]
    return pipe, name, ", ".join(operands + [f"ARG:{constant}"] * (constant is not None))


def load(target, offset=0):
    return op("DataCopy", target, f"GM={INPUT_BASE + offset:#x}/float32/64", pipe="MTE2")


def store(source, offset=0):
    return op("DataCopy", f"GM={BASE + offset:#x}/float32/64", source, pipe="MTE3")


def flags(number):
    operands = flag_operands("MTE2", "VEC", number)
    return [("MTE2", "SET_FLAG", operands), ("VEC", "WAIT_FLAG", operands)]


A, B, C = ub(0), ub(256), ub(512)


def kernel(a=A, b=B, c=C, flag=0):
    return [load(a), load(b, 256), *flags(flag), op("Sub", c, a, b), op("Muls", c, c, constant=2), store(c)]


def changed(index, *instructions):
    program = kernel()
    program[index : index + 1] = instructions
    return program


def verdicts(folder, first, second):
    stored = []
    for name, program in (("a", first), ("b", second)):
        cores = program if isinstance(program, dict) else {"core0": program}
        stored.append(
            ingest(emulated_run(folder / name, VALUES, VALUES, program=cores), folder / "store").path
        )
    return tuple(compare_structure(kind, *stored).same for kind in ("alpha", "graph"))


SAME, SAME_DATAFLOW, DIFFERENT = (True, True), (False, True), (False, False)


@pytest.mark.parametrize(
    ("program", "verdict"),
    [
        (kernel(ub(4096), ub(0), ub(1024), flag=5), SAME),
        ([load(B, 256), load(A), *kernel()[2:]], SAME_DATAFLOW),
        (kernel(c=A), SAME_DATAFLOW),
        ([*kernel()[:2], *kernel()[4:]], SAME_DATAFLOW),
        (changed(3, flags(1)[1]), SAME_DATAFLOW),
        (kernel(b=A), DIFFERENT),
        (kernel(b=ub(128)), DIFFERENT),
        (changed(4, op("Sub", C, B, A)), DIFFERENT),
        (changed(4, op("Add", C, A, B)), DIFFERENT),
        (changed(5, op("Muls", C, C, constant=3)), DIFFERENT),
        (changed(5), DIFFERENT),
        (changed(1, load(B, 512)), DIFFERENT),
        (changed(6, store(C, 256)), DIFFERENT),
        ([*kernel()[:5], store(C), kernel()[5]], DIFFERENT),
        ({"core0": kernel(), "core1": kernel()}, DIFFERENT),
    ],
)
def test_emulated_runs(tmp_path, program, verdict):
    assert verdicts(tmp_path, kernel(), program) == verdict


def test_the_order_of_two_stores_matters_only_where_they_overlap(tmp_path):
    def both(first, second):
        return [load(A), load(B, 256), first, second], [load(A), load(B, 256), second, first]

    assert verdicts(tmp_path / "apart", *both(store(A), store(B, 256))) == SAME_DATAFLOW
    assert verdicts(tmp_path / "over", *both(store(A), store(B, 128))) == DIFFERENT


def test_strided_writes_that_interleave_are_independent(tmp_path):
    even, odd = (op("Duplicate", ub(n * 32, "float32/4x8/64x4"), constant=n) for n in (0, 1))
    assert verdicts(tmp_path, [even, odd, store(A)], [odd, even, store(A)]) == SAME_DATAFLOW


def test_what_lies_between_masked_lanes_counts_only_if_it_is_read(tmp_path):
    def masked(address, last):
        lanes = ub(address, "float32/32/~0-252-abcd1234")
        result = op("Abs", C, lanes) if last == "lanes" else store(ub(address))
        return [load(A), op("Duplicate", lanes, constant=1), result]

    assert verdicts(tmp_path / "lanes", masked(0, "lanes"), masked(256, "lanes")) == SAME_DATAFLOW
    assert verdicts(tmp_path / "all", masked(0, "all"), masked(256, "all")) == DIFFERENT


@settings(max_examples=15)
@given(
    st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=2, max_size=6),
    st.permutations(range(4)),
    st.data(),
)
def test_swapping_neighbours_keeps_the_dataflow_unless_one_feeds_the_other(
    tmp_path_factory, steps, places, data
):
    def build(order, place):
        buffers = [ub(256 * n) for n in place]
        body = [op(f"Op{n}", *(buffers[k] for k in steps[n])) for n in order]
        return [
            *(load(b, 256 * n) for n, b in enumerate(buffers)),
            *body,
            *(store(b, 256 * n) for n, b in enumerate(buffers)),
        ]

    order, at = list(range(len(steps))), data.draw(st.integers(0, len(steps) - 2))
    swapped = [*order[:at], at + 1, at, *order[at + 2 :]]

    def reads(order):
        holds, seen = [f"input{n}" for n in range(4)], {}
        for n in order:
            seen[n], holds[steps[n][0]] = [holds[k] for k in steps[n][1:]], n
        return seen, holds

    found = verdicts(tmp_path_factory.mktemp("runs"), build(order, range(4)), build(swapped, places))
    assert found == (False, reads(order) == reads(swapped))


def real_kernel(gm=0x100000, x=0, y=0x400, flag=0, name="VABS", size=256, second=256):
    fetch = f"Src:OUT, Dst:UB, XD:X0={x:#x}, XN:X1={gm + 0x9000:#x}, XM:X8=0x1000010, XT:X1=0, Dtype:B16"
    return [
        ("SCALAR", "MOV_XD_IMM", f"XD:X0={x:#x}, IMM:{x:#x},"),
        ("MTE2", "MOV_SRC_TO_DST_ALIGN", fetch),
        *flags(flag),
        ("VEC", name, f"XD:X2={y:#x}, XN:X0={x:#x}, XT:X5=0x100080800010101, Dtype:F16, Id:{gm % 999}"),
        real_store(gm, size, y),
        real_store(gm + second, size, y),
    ]


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"gm": 0x7700000, "x": 0x800, "y": 0, "flag": 3}, SAME),
        ({"y": 0}, SAME_DATAFLOW),
        ({"name": "VEXP"}, DIFFERENT),
        ({"size": 128}, DIFFERENT),
        ({"second": -256}, SAME_DATAFLOW),
        ({"second": 128}, DIFFERENT),
    ],
)
def test_real_dumps(tmp_path, changes, verdict):
    runs = (
        real_dumps(tmp_path / "a", [real_kernel()]),
        real_dumps(tmp_path / "b", [real_kernel(**changes)], step=37),
    )
    results = [
        compare_structure(kind, *(ingest(run, tmp_path / "store").path for run in runs))
        for kind in ("alpha", "graph")
    ]
    assert tuple(result.same for result in results) == verdict
    assert "Real dumps are compared by pipe" in results[0].limits


@pytest.mark.parametrize("kind", ["alpha", "graph"])
def test_real_dumps_without_names_are_compared_by_encoding(tmp_path, kind):
    runs = [real_dumps(tmp_path / name, [[("VEC", "", "")]]) for name in "abc"]
    for file in tmp_path.glob("*/*.dump"):
        line = file.read_text().splitlines(keepends=True)[1]
        file.write_text(line.replace("0x80400084", "0x80400004") if file.parent.name == "c" else line)
    a, b, c = (ingest(run, tmp_path / "store").path for run in runs)
    same, changed = compare_structure(kind, a, b), compare_structure(kind, a, c)
    assert same.same and not changed.same and "encodings" in same.limits


def test_runs_that_move_no_data_do_not_have_the_same_dataflow(tmp_path):
    stored = ingest(real_dumps(tmp_path / "a", [[]]), tmp_path / "store").path
    with pytest.raises(InputError, match="no dataflow"):
        compare_structure("graph", stored, stored)


@pytest.mark.parametrize("kind", ["alpha", "graph"])
def test_the_first_difference_is_shown_side_by_side(cli, tmp_path, kind):
    emulated_run(tmp_path / "a", VALUES, VALUES, program={"core0": kernel()})
    emulated_run(tmp_path / "b", VALUES, VALUES, program={"core0": changed(4, op("Sub", C, B, A))})
    assert cli("diff", "a", "--against", "a", "--structure", kind).status == 0
    status, text = cli("diff", "a", "--against", "b", "--structure", kind)
    assert status == 1
    flat = " ".join(text.split())
    assert "> 4 Sub UB#2 float32[64] <- UB#0 UB#1 > 4 Sub UB#2 float32[64] <- UB#1 UB#0 add.cpp:5" in flat

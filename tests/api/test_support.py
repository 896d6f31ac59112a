"""What each chip has, and the page that lists it."""

from pathlib import Path

import ml_dtypes
import pytest

from tests.api.bench import full, kinds, run, same
from tests.emulator.harness import errors, run_python
from ututil import ascendc as ac
from ututil_dumps.base.element_types import ELEMENT_TYPES
from ututil_simulators.emulator.api_page import FAMILIES, page
from ututil_simulators.emulator.machine.prepared import signature_of
from ututil_simulators.emulator.machine.registry import all_instructions

BF16 = ml_dtypes.bfloat16


def add(t):
    ac.Add(t.y, t.x, t.x, 64)


def cast(mode):
    return lambda t: ac.Cast(t.y, t.x, mode, 64)


def compare(mode):
    return lambda t: ac.Compare(t.y, t.x, t.x, mode, 64)


@pytest.mark.parametrize(
    ("call", "source", "target", "lacking", "having", "message"),
    [
        (add, BF16, BF16, "910B1", "950", "has no Add of bfloat16"),
        (add, "i2", "i2", "910A", "310P3", "has no Add of int16"),
        (cast("CAST_NONE"), "i1", "i4", "910B1", "950", "has no Cast from int8 to int32"),
        (
            cast("CAST_RINT"),
            "f4",
            "f2",
            "310P3",
            "910B1",
            "has no Cast from float32 to float16 with CAST_RINT",
        ),
        (compare("LT"), "i4", "u1", "910B1", "950", "compares int32 by EQ only, not by LT"),
        (lambda t: ac.Subs(t.y, t.x, 1, 64), "f4", "f4", "910B1", "950", "is not documented to have Subs"),
    ],
)
def test_what_one_chip_lacks_another_has(call, source, target, lacking, having, message):
    arrays = {"x": full(source, 64, 1), "y": full(target, 64)}
    (finding,) = run(call, soc=lacking, **arrays).findings
    assert (finding.kind, finding.severity, finding.message) == (
        "invalid-argument",
        "error",
        f"Ascend{lacking} {message}",
    )
    assert run(call, soc=having, **arrays).findings == []


def test_a_missing_cast_names_the_way_round_and_is_computed_all_the_same():
    result = run(cast("CAST_RINT"), x=full("f4", 64, 3), y=full("i1", 64))
    assert result.findings[0].fix.startswith("Cast through float16 if")
    same(result.y, [3] * 64)


def test_a_library_function_that_is_only_undocumented_is_a_warning():
    result = run(lambda t: ac.Tanh(t.y, t.x, 8), x=full("f4", 8), y=full("f4", 8), soc="310B1")
    assert (kinds(result), kinds(result, "warning")) == ([], ["invalid-argument"])


@pytest.mark.parametrize(("soc", "faults"), [("910A", 1), ("910B1", 0)])
def test_atomic_types(tmp_path, soc, faults):
    source = """
    def kernel(y):
        pipe, buffer = ac.TPipe(), ac.TBuf()
        pipe.InitBuffer(buffer, 32)
        ac.Duplicate(buffer.Get(ac.half), 1, 16)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(y, buffer.Get(ac.half), 16)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.SetAtomicAdd(ac.half)
        ac.DataCopy(y, buffer.Get(ac.half), 16)
        ac.SetAtomicNone()
    """
    result = run_python(tmp_path, source, {}, {"y": ("f2", 16)}, soc=soc)
    assert [kind for kind, _ in errors(result)] == ["invalid-argument"] * faults


def test_declarations_name_real_chips_types_and_operands():
    types = {each.short for each in ELEMENT_TYPES.values()}
    for name, instruction in all_instructions().items():
        rules, signature = instruction.rules, signature_of(instruction)
        named = [*rules.alignment, *(limit.path.partition(".")[0] for limit in rules.limits)]
        named += ["scratch"] * bool(rules.scratch) + [rules.varying] * bool(rules.varying)
        for families, cell in (rules.types or {}).items():
            assert set(families.split()) <= set(FAMILIES), name
            assert set(cell.replace(">", " ").split()) <= types, name
            named += rules.typed.split() * (rules.cost != "scalar")
        assert set(named) <= {operand for form in signature.forms for operand in form}, name


def test_the_page_of_supported_calls_is_current():
    written = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    assert written == page(), "run: python -m ututil_simulators.emulator.api_page > docs/api.md"

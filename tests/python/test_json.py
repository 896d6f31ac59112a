"""The short JSON form, and the schema."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.conftest import ROOT
from ututil.reports.brief import MOST_BYTES, brief
from ututil.reports.schema import schema
from ututil.results import CaseResult
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.json_text import encode_json

PUBLISHED = json.loads((ROOT / "docs/schema.json").read_text())


def is_valid(document, record):
    return Draft202012Validator({"$ref": f"#/$defs/{record}", "$defs": PUBLISHED["$defs"]}).is_valid(document)


def test_the_published_schema_is_that_of_the_records():
    Draft202012Validator.check_schema(PUBLISHED)
    assert json.loads(encode_json(schema())) == PUBLISHED, "run `ututil schema > docs/schema.json`"
    assert not Draft202012Validator(PUBLISHED).is_valid({"cases": [{"name": "a", "status": "fine"}]})


def test_real_output_meets_the_schema(ututil):
    faulty = ROOT / "examples/faulty"
    for record, command in {
        "Cases": ("run", faulty, ROOT / "examples/leaky_relu", "--json"),
        "Profiles": ("profile", "--json"),
        "Checks": ("check", faulty / "scale_rows.cpp", "--json"),
        "Error": ("run", "absent", "--brief"),
        "Brief": ("diff", "--brief"),
    }.items():
        document = json.loads(ututil(*command).stdout)
        assert is_valid(document, record), record
    (cause,) = document["causes"]
    assert (document["status"], cause["kind"], cause["core"], cause["line"]) == (
        "failed",
        "wrong-values",
        5,
        32,
    )


def failed(name, *findings):
    return CaseResult(name=name, status="failed", findings=list(findings))


def test_causes_are_merged_and_ranked():
    warning = Finding(kind="truncation", severity="warning", message="w", file="a.cpp", line=1)
    race = Finding(kind="pipe-race", message="r", file="a.cpp", line=9)
    waived = Finding(kind="misaligned", message="m", waived="known")
    broken = CaseResult(name="broken", status="error", message="it does not compile")
    shown = brief([*(failed(f"c{n}", warning, waived, race, race) for n in range(50)), broken])
    assert [(each.kind, each.case_count) for each in shown.causes] == [
        ("error", 1),
        ("pipe-race", 50),
        ("truncation", 50),
    ]
    assert shown.counts == {"failed": 50, "error": 1}


@pytest.mark.parametrize("repeats", [1, 2000])
@given(st.lists(st.text(min_size=1), min_size=1, max_size=30))
def test_it_stays_short(repeats, texts):
    results = [
        failed(
            text * repeats, Finding(kind="crash", message=text * repeats, source=text * repeats, line=n + 1)
        )
        for n, text in enumerate(texts)
    ]
    shown = brief(results)
    assert len(encode_json(shown)) <= MOST_BYTES
    assert shown.causes and len(shown.causes) + shown.more_causes == len(texts)

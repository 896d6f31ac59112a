"""What the README and the manual tell a newcomer to do."""

import json
import re
import shutil

import pytest

from tests.conftest import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_examples_pass_but_for_the_faulty_one(ututil):
    names = ("add", "softmax", "leaky_relu", "matmul_relu", "faulty")
    done = ututil("run", *(ROOT / "examples" / name for name in names), "--block-dim", 8, "--json")
    cases = json.loads(done.stdout)["cases"]
    assert len({case["op_type"] for case in cases}) == len(names)
    (failed,) = [case for case in cases if case["status"] != "passed"]
    first = failed["outputs"][0]["first_mismatch"]
    assert (failed["op_type"], first["core"], first["line"]) == ("scale_rows", 5, 32)


def test_the_first_case_passes_and_then_races(ututil, tmp_path):
    kernel = tmp_path / "add_custom.cpp"
    shutil.copy(ROOT / "examples/add/add_custom.cpp", kernel)
    page = (ROOT / "docs/getting-started.md").read_text()
    (tmp_path / "ututil.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", page)[1])
    assert ututil("run").returncode == 0

    kernel.write_text(re.sub(r".*zQueue\.(En|De)Que.*", "", kernel.read_text()))
    (case,) = json.loads(ututil("run", "--json").stdout)["cases"]
    assert (case["status"], case["outputs"][0]["mismatches"]) == ("failed", 0)
    assert [finding["kind"] for finding in case["findings"]] == ["pipe-race"]


@pytest.mark.parametrize("name", ["README.md", "README.zh-CN.md"])
def test_the_readmes_python_sample_runs(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"(?s)```python\n(.*?)```", (ROOT / name).read_text())[1], {})

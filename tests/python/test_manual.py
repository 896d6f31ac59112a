import re

from tests.conftest import ROOT


def test_the_samples_of_the_page_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    samples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text())
    assert len(samples) >= 4
    exec("\n".join(samples), {})

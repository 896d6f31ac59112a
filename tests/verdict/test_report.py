import base64
import html
import json
import re
import shutil
import subprocess
import zlib

import numpy as np
import pytest

from tests.verdict.trees import emulated_run, noise, real_dumps, tiled
from ututil.reports.html.error_map import UNWRITTEN, WRONG
from ututil.reports.html.page import render_page
from ututil.reports.html.timeline import timeline
from ututil.results import CaseResult
from ututil_dumps.base.findings import Finding
from ututil_dumps.base.manifest import Printed
from ututil_dumps.store.folders import ingest
from ututil_dumps.store.stored import StoredRun

GOOD = noise(4096).reshape(8, 512)
BAD = np.where(np.arange(8)[:, None] == 5, GOOD * 2, GOOD)
MARKUP = "</script><img src=x onerror=alert(1)>{{ 7*7 }}\"'"
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@pytest.fixture
def page(cli, tmp_path):
    emulated_run(tmp_path, GOOD, GOOD, tiled(4096, 8, 64), name="a_good")
    finding = Finding(
        kind="crash", file=MARKUP, line=1, message=MARKUP, source=MARKUP, fix=MARKUP, buffer=MARKUP
    )
    texts = {"findings": [finding], "printed": [Printed(MARKUP, MARKUP)], "tiling": {MARKUP: MARKUP}}
    emulated_run(tmp_path, BAD, GOOD, tiled(4096, 8, 64)[:-1], name="b_<i>bad&", **texts)
    assert cli("report").status == 1
    return (tmp_path / "report.html").read_text()


def test_failures_come_first_and_text_stays_text(page):
    assert page.index("b_&lt;i&gt;bad&amp;") < page.index("a_good")
    assert "<img" not in page
    assert page.count("</script>") == 1
    assert "{{ 7*7 }}" in page
    assert not re.search(r"https?:|<link|\bsrc=\"|url\(", page)


def test_the_map_and_histogram_hold_the_errors(page):
    chart = json.loads(zlib.decompress(base64.b64decode(re.search(r'data-packed="(.+?)"', page)[1])))
    cells, owners = (np.reshape(chart[key], (8, 256)) for key in ("cells", "owners"))
    # Doubling a float32 moves it by 2^23 ULP.
    assert (cells[5] == WRONG + 24).all()
    assert (cells[7, -32:] == UNWRITTEN).all()
    assert np.count_nonzero(cells) == 256 + 32
    assert owners[:, 0].tolist() == list(range(8))
    assert (chart["within"][0], chart["wrong"][24]) == (4096 - 512, 512)


def test_a_long_timeline_is_merged_without_loss(tmp_path):
    run = real_dumps(tmp_path / "dump", [[("VEC", "VADD", ""), ("VEC", "BAR", "")] * 1000])
    with StoredRun(ingest(run, tmp_path / "store").path) as stored:
        merged = timeline(stored, most_spans=100)
    (lane,) = (lane for lane in merged.lanes if lane.pipe == "VEC")
    assert (merged.merged, sum(lane.counts)) == (True, 2000)
    assert len(lane.counts) <= 102
    assert max(np.cumsum(lane.steps) + lane.lengths) == 700 + 10 * 2000 + 1


def test_the_page_stays_under_5_mb(tmp_path):
    findings = [Finding(kind="crash", message="<" * 100_000)] * 100
    results = [CaseResult(name=f"case{n}", status="failed", findings=findings) for n in range(12)]
    page = render_page(results, tmp_path)
    assert len(page.encode()) < 5_000_000
    assert "case11" in page


def test_only_an_earlier_report_is_overwritten(cli, tmp_path, page):
    assert cli("report", "--case", "a_good", "--json").document["report"] == "report.html"
    (tmp_path / "index.html").write_text("<!doctype html>mine")
    assert cli("report", "-o", "index.html").status == 2
    assert (tmp_path / "index.html").read_text() == "<!doctype html>mine"


PROBE = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));
const until = async (selector) => {
  while (!document.querySelector(selector)) await new Promise((resume) => setTimeout(resume, 10));
  return document.querySelector(selector);
};
(async () => {
  const lanes = await until("[data-chart=timeline][data-drawn]"), map = document.querySelector(".map");
  const pen = map.getContext("2d");
  const pixel = (row) => [...pen.getImageData(map.width / 2, (row + 0.5) * map.height / 8, 1, 1).data];
  const views = [lanes.dataset.view];
  for (const button of lanes.querySelectorAll("button")) { button.click(); views.push(lanes.dataset.view); }
  const box = map.getBoundingClientRect();
  const overCore5 = { clientX: box.left + 200, clientY: box.top + box.height * 5.5 / 8 };
  map.dispatchEvent(new MouseEvent("mousemove", overCore5));
  document.querySelectorAll("details")[1].open = true;
  await until("details:nth-of-type(2) [data-chart=timeline][data-drawn]");
  const seen = { problems, views, good: pixel(2), bad: pixel(5), tip: tip.textContent };
  document.title = JSON.stringify({ ...seen, images: document.images.length });
})();
</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium")
def test_it_draws_and_zooms_in_a_browser(tmp_path, page):
    (tmp_path / "probed.html").write_text(page.replace("</body>", f"{PROBE}</body>"))
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    options += [f"--user-data-dir={tmp_path / 'profile'}", "--virtual-time-budget=20000"]
    command = [CHROMIUM, *options, (tmp_path / "probed.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=180).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert (seen["problems"], seen["images"]) == ([], 0)
    assert seen["views"] == ["0-8", "2-6", "0-8", "0-8"]
    red, green, _, _ = seen["bad"]
    assert red > 3 * green
    assert seen["good"][0] <= seen["good"][1]
    assert "core 5" in seen["tip"]

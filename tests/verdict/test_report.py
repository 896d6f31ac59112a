import base64
import html
import json
import re
import shutil
import subprocess
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.verdict.test_report_tips import overlapping_copies
from tests.verdict.trees import emulated_run, noise, real_dumps, tiled
from ututil.reports.html.error_map import UNWRITTEN, WRONG
from ututil.reports.html.page import render_page
from ututil.reports.html.timeline import timeline
from ututil.reports.junit import write_junit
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
    cells = np.reshape(chart["cells"], (8, 128))
    # Doubling a float32 moves it by 2^23 ULP.
    assert (cells[5] == WRONG + 24).all()
    assert (cells[7, -16:] == UNWRITTEN).all()
    assert np.count_nonzero(cells) == 128 + 16
    assert chart["tips"][-1].startswith("z[7, 508], index 4092: never written")
    assert [row[0] for row in chart["shares"]] == list(range(8))
    assert (chart["within"][0], chart["wrong"][24]) == (4096 - 512, 512)


def test_a_long_timeline_is_merged_without_loss(tmp_path):
    run = real_dumps(tmp_path / "dump", [[("VEC", "VADD", ""), ("VEC", "BAR", "")] * 1000])
    with StoredRun(ingest(run, tmp_path / "store").path) as stored:
        merged = timeline(stored, most_bars=100)
    (lane,) = (lane for lane in merged.lanes if lane.pipe == "VEC")
    assert (merged.merged, len(lane.others) + sum(lane.others)) == (True, 2000)
    assert len(lane.others) <= 102
    assert sum(lane.gaps) + sum(lane.lengths) == 700 + 10 * 2000 + 1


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


def test_warnings_show_in_the_list_and_in_junit(tmp_path):
    warning = Finding(kind="truncation", severity="warning", file="k.cpp", line=7, message="<cut>", fix="pad")
    waived = Finding(kind="misaligned", severity="warning", message="known", waived="meant")
    results = [CaseResult(name="a", status="passed", findings=own) for own in ([waived], [warning, waived])]
    titles = re.findall(r"<summary.*?</summary>", page := render_page(results, tmp_path), re.DOTALL)
    assert ["1 warning: truncation" in title for title in titles] == [True, False]
    assert "1 case with warnings" in page
    assert re.findall(r'class="case" id="(.*?)"', page) == ["case-a~2", "case-a"]
    write_junit(tmp_path / "junit.xml", results)
    said = [
        case.findtext("system-err") for case in ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    ]
    assert said == [None, "k.cpp:7: warning: truncation: <cut>\n  fix: pad"]


def test_sound_dumps_without_tensors_are_not_compared(cli, tmp_path):
    run = real_dumps(tmp_path / "model/one", [[("VEC", "VADD", "")]] * 2)
    shown = cli("report", "--json")
    assert (shown.status, shown.document["cases"][0]["status"]) == (0, "not compared")
    assert "ututil diff model/one --actual" in shown.document["cases"][0]["message"]
    assert 'data-chart="timeline"' in (tmp_path / "report.html").read_text()
    assert cli("diff").status == 1
    log = run / "core0.veccore1.instr_log.dump"
    log.write_text(log.read_text().partition("\n")[0])
    shown = cli("report", "--json")
    assert shown.status == 1
    assert "core0.veccore1 does not reach the kernel's end" in shown.document["cases"][0]["message"]


PROBE = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));
const until = async (selector) => {
  while (!document.querySelector(selector)) await new Promise((resume) => setTimeout(resume, 10));
  return document.querySelector(selector);
};
(async () => {
  const lanes = await until("[id^=case-b_] [data-chart=timeline][data-drawn]");
  const map = document.querySelector(".map");
  const pen = map.getContext("2d");
  const pixel = (row) => [...pen.getImageData(map.width / 2, (row + 0.5) * map.height / 8, 1, 1).data];
  const views = [lanes.dataset.view];
  for (const button of lanes.querySelectorAll("button")) { button.click(); views.push(lanes.dataset.view); }
  const box = map.getBoundingClientRect();
  const overCore5 = { clientX: box.left + 200, clientY: box.top + box.height * 5.5 / 8 };
  map.dispatchEvent(new MouseEvent("mousemove", overCore5));
  const mapTip = tip.textContent, tipEnd = tip.getBoundingClientRect().right - innerWidth;
  const bars = document.querySelector("[id^=case-c_real]");
  location.hash = bars.id;
  const real = (await until("[id^=case-c_real] [data-drawn]")).querySelector(".lanes");
  const lane = real.getBoundingClientRect();
  real.dispatchEvent(new MouseEvent("mousemove", { clientX: lane.right - 15, clientY: lane.top + 8 }));
  const barTip = tip.textContent;
  const listed = ["a_g*", "failed, a_good", "passed bad", "<i>b?d*", "(*["].map((text) => {
    filter.value = text;
    filter.oninput();
    return [cases.filter((entry) => !entry.hidden).length, !document.getElementById("no-match").hidden];
  });
  filter.value = "";
  filter.oninput();
  document.querySelectorAll("details")[2].open = true;
  await until("details:nth-of-type(3) [data-chart=timeline][data-drawn]");
  const seen = { problems, views, good: pixel(2), bad: pixel(5), mapTip, tipEnd, barTip, listed };
  document.title = JSON.stringify({ ...seen, images: document.images.length });
})();
</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium")
def test_it_draws_and_zooms_in_a_browser(cli, tmp_path, page):
    overlapping_copies(tmp_path / "model/c_real")
    cli("report")
    page = (tmp_path / "report.html").read_text()
    (tmp_path / "probed.html").write_text(page.replace("</body>", f"{PROBE}</body>"))
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    options += [f"--user-data-dir={tmp_path / 'profile'}", "--virtual-time-budget=20000"]
    options += ["--window-size=500,900"]
    command = [CHROMIUM, *options, (tmp_path / "probed.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=180).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert (seen["problems"], seen["images"]) == ([], 0)
    assert seen["views"] == ["0-10", "3-8", "0-10", "0-10"]
    red, green, _, _ = seen["bad"]
    assert red > 3 * green
    assert seen["good"][0] <= seen["good"][1]
    assert "core 5, stored at add.cpp:40" in seen["mapTip"]
    assert seen["tipEnd"] < 0
    assert seen["barTip"].startswith(
        "MOV_B at PC 0x8\ncore0 MTE2, ticks 110 to 546: 436 cycles\nThis bar is 46 of"
    )
    assert seen["listed"] == [[1, False], [2, False], [0, True], [1, False], [0, True]]

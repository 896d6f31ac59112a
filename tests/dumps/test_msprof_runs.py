"""Folders as msprof leaves them: no manifest, no report and no tensors."""

import pytest

from tests.verdict.trees import real_line
from ututil.profile.figures import profile_run
from ututil.reports.phrases import run_facts
from ututil.verdict.case import judge
from ututil.verdict.tree import select_runs
from ututil_dumps.formats.tree import look, run_name
from ututil_dumps.store.folders import ingest
from ututil_dumps.store.stored import StoredRun

UNITS = ("cubecore0", "veccore0", "veccore1")
CACHE_LINES = """\
[debug] 4: icache prefetch addr is 0x1080
[info] 5:reach_max_ostd.1
[info] [6]: normal_req, address is 0x1000
[info] 6: lookup_tag is fetch req addr:0x1000
[info] 6: icache read address is 0x1000, size is 0x10, status is MISS
[info] 6: icache fetch request, id is 0x7, address is 0x1000
[info] 7:ll_send_req_success,the req addr is:0x1000.
[info] 9: hit pc send to ibuffer,pc:0x1000,gid:2a.
"""


def msprof_run(dump_dir, blocks_by_core, block_dim):
    dump_dir.mkdir(parents=True, exist_ok=True)
    for core, blocks in enumerate(blocks_by_core):
        text = "".join(
            real_line(100 * block + 10, "FC", "END")
            + f"[info] +++core: {core}, start: 1, tick: {100 * block + 11}, kernal: 0, "
            + f"blkID {block} of blkdim {block_dim}, taskId 0, done+++.\n"
            for block in blocks
        )
        for unit in UNITS:
            for kind in ("instr_log", "instr_popped_log"):
                (dump_dir / f"core{core}.{unit}.{kind}.dump").write_text(text)
    return dump_dir


def test_a_whole_run_is_named_counted_and_confirmed(tmp_path):
    run, other = (msprof_run(tmp_path / f"OPPROF_{n}/dump", [[0], [1], []], 2) for n in (1, 2))
    (run / "core0.veccore0.ifu.icache_log.dump").write_text(CACHE_LINES)
    (run / "core0.veccore0.reg_log.dump").write_text("[debug] [07]: read spr: name = CTRL, val = 0x0\nnews\n")
    stored, result = ingest(run, tmp_path / ".store"), judge(run)
    assert [problem.first_text for problem in stored.summary.problems] == ["news"]
    assert (stored.finished, stored.summary.name, result.name) == (True, "OPPROF_1", "OPPROF_1")
    assert (len(stored.summary.cores), run_facts(result)) == (6, "cann, 2 blocks on 6 cores")
    assert select_runs(tmp_path, ["OPPROF_2"]) == [other]
    assert run_name(tmp_path / "OPPROF_3/device0/add/1/dump") == "OPPROF_3/device0/add/1"


@pytest.mark.parametrize(
    ("folder", "blocks", "finished"),
    [
        ("dump", [[0, 2], [1, 3]], True),
        ("dump", [[0], [1]], False),  # between two waves
        ("dump", [[0], [1, 3]], False),
        ("ca/add/case", [[0, 2], [1, 3]], False),  # op_ut_run has yet to save its tensors
    ],
)
def test_footers_confirm_only_a_whole_launch(tmp_path, folder, blocks, finished):
    assert look(msprof_run(tmp_path / folder, blocks, 4)).finished == finished


@pytest.mark.parametrize("text", ["", real_line(10, "VEC", "VADD")])
def test_one_sub_core_without_its_footer_is_enough(tmp_path, text):
    run = msprof_run(tmp_path / "dump", [[0], [1]], 2)
    (run / "core1.veccore1.instr_log.dump").write_text(text)
    assert not look(run).finished


def test_logs_that_name_no_core_are_one_cores(tmp_path):
    (run := tmp_path / "run").mkdir()
    (run / "instr_popped_log.dump").write_text(real_line(10, "VEC", "WAIT_FLAG"))
    with StoredRun(ingest(run, tmp_path / "store").path) as stored:
        (core,), profile = stored.summary.cores, profile_run(stored, "")
    assert (profile.flag_waits, "nothing can be timed" in profile.notes[0]) == ([], True)
    assert (core.core, core.issued, core.instructions) == ("core0", 1, 0)
    (run / "instr_log.dump").write_text(real_line(15, "VEC", "WAIT_FLAG"))
    (core,) = ingest(run, tmp_path / "store").summary.cores
    assert (core.instructions, core.retired_without_issue) == (1, 0)

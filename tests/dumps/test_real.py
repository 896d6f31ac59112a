"""Real dumps, against the counts recorded beside them."""

import json
from collections import Counter

import pytest

from ututil.profile.figures import profile_run
from ututil_dumps.formats.emulated import ISSUE_LOG, RETIRE_LOG
from ututil_dumps.formats.reader import RunReader
from ututil_dumps.formats.tree import list_dumps
from ututil_dumps.store.folders import ingest
from ututil_dumps.store.stored import StoredRun

COMPLETE_RUN = "public/rainbay001-dotcom+Docs/triton-ascend/figures/mask_kernel_a5_camodel/a5_dumps"


def check_counts(folder, expected, store):
    ingested = ingest(folder, store)
    cores = json.loads(expected.read_text())["cores"]
    assert [core.core for core in ingested.summary.cores] == list(cores)
    for core in ingested.summary.cores:
        wanted = cores[core.core]
        assert (core.first_tick, core.last_tick) == (
            wanted["retired"]["first_tick"],
            wanted["retired"]["last_tick"],
        )
        assert core.retired_without_issue == wanted["retired_without_issue"]
        assert core.issued_without_retire == wanted["issued_without_retire"]
    with RunReader(folder, kinds={ISSUE_LOG, RETIRE_LOG}) as reader:
        reader.update(list_dumps(folder))
        names = [name.decode() for name in reader.names]
        for side, kind in (("retired", RETIRE_LOG), ("issued", ISSUE_LOG)):
            for core in reader.cores(kind):
                pipes = Counter(names[pipe] for rows, _ in reader.rows(core, kind) for pipe in rows["pipe"])
                others = sum(part.unread + len(part.footers) for part in reader.contents(core, kind))
                wanted = cores[core.name][side]
                assert (pipes, others) == (wanted["per_pipe"], wanted["non_instruction_lines"])
    return ingested


@pytest.mark.parametrize(
    "name",
    [
        "msopgen-fixture-flat",
        "msopgen-fixture-subcore",
        *(f"msprof-fixture-{n}" for n in ("910b", "950", "mixed")),
    ],
)
def test_fixtures(shared, tmp_path, name):
    folder = shared / "data/dumps" / name
    check_counts(folder, folder / "expected.json", tmp_path)


def test_the_complete_950_run(shared, tmp_path):
    folder = shared.parent / COMPLETE_RUN
    if not folder.is_dir():
        pytest.skip("the complete run is not here")
    ingested = check_counts(folder, shared / "data/dumps/950-complete-run.expected.json", tmp_path)
    assert ingested.summary.problems == []
    with StoredRun(ingested.path) as run:
        writes, [core] = run.writes(), profile_run(run, "").cores
    assert (writes.address.tolist(), writes.values.tobytes()) == ([0], b"\1" * 1024)
    # The simulator's own summary log gives these two figures.
    assert (core.pipes["SCALAR"].busy, core.pipes["MTE3"].busy) == (441, 313)

"""A run whose dumps reach their size limit."""

from pathlib import Path

import pytest

from ututil.profile.figures import profile_run
from ututil.verdict.structure import compare_structure
from ututil_dumps.base.errors import InputError
from ututil_dumps.store.stored import StoredRun
from ututil_simulators.emulator.machine import core_log, trace


def test_logs_that_were_cut_still_give_the_verdict_and_say_so(project, monkeypatch):
    monkeypatch.setattr(trace, "MAX_DUMP_BYTES", 0)
    monkeypatch.setattr(core_log, "_LINES_PER_WRITE", 1)
    (result,) = project.run(project.cases('case("a")'))
    assert result.status == "passed" and "reached their size limit" in result.notes[0]
    (stored,) = Path(".ututil/store").rglob("*.h5")
    with StoredRun(stored) as run:
        assert "size limit" in profile_run(run, "", [], 1).notes[-1]
    with pytest.raises(InputError, match="needs whole logs"):
        compare_structure("alpha", stored, stored)

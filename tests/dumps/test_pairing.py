import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from tests.dumps.samples import CORE, ISSUE, RETIRE, line, loop, old_line, stored
from ututil_dumps.formats import pairing, reader


def pairs(tmp_path, files):
    with stored(tmp_path, files) as run:
        rows = run.instructions(CORE)
        return list(zip(rows.issue.tolist(), rows.retire.tolist(), strict=True))


def by_the_rule(issues, retires):
    def key(tick, pc, pipe, number):
        return (pc,) if number is None else (pc, pipe, number)

    free, found = list(issues), []
    for retire in retires:
        oldest = next((issue for issue in free if key(*issue) == key(*retire)), None)
        if oldest and oldest[0] <= retire[0]:
            free.remove(oldest)
            found.append((oldest[0], retire[0]))
        else:
            found.append((-1, retire[0]))
    return found + [(issue[0], -1) for issue in free]


EVENTS = st.lists(
    st.tuples(
        st.integers(0, 30),
        st.sampled_from([0, 4]),
        st.sampled_from(["A", "B"]),
        st.sampled_from([None, None, 1]),
    ),
    max_size=25,
)


@given(EVENTS, EVENTS, st.booleans())
def test_pairing_follows_the_rule_in_windows_of_any_size(issues, retires, in_order):
    if in_order:
        issues, retires = (sorted(events, key=lambda event: event[0]) for events in (issues, retires))
    files = {
        name: [line(tick, pc, pipe, number=number) for tick, pc, pipe, number in events]
        for name, events in ((ISSUE, issues), (RETIRE, retires))
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(reader, "CHUNK_BYTES", 300),
        mock.patch.object(pairing, "_LEAST_WINDOW", 2),
    ):
        assert pairs(Path(folder), files) == by_the_rule(issues, retires)


def test_a_copy_in_the_old_dialect_starts_at_its_second_issue(tmp_path):
    def copy(tick, remark):
        return old_line(tick, 8, "MTE2", "mov_out_to_ub", f"(xd:0), instr ID is: 1{remark}")

    issues = [
        copy(10, ". poped from IQ"),
        copy(14, ". pop success 1"),
        copy(30, ". poped from IQ"),
        copy(31, ". pop success 2"),
    ]
    assert pairs(tmp_path, {ISSUE: issues, RETIRE: [copy(20, ""), copy(40, "")]}) == [(14, 20), (31, 40)]


def test_rotation_that_cut_the_two_logs_at_different_places_shifts_no_pair(tmp_path):
    logs = loop(300)
    whole = set(pairs(tmp_path / "whole", logs))
    for name, (issues_lost, retires_lost) in {"a": (20, 90), "b": (90, 20)}.items():
        files = {}
        for log, lost in ((ISSUE, issues_lost), (RETIRE, retires_lost)):
            files |= {log.replace(".dump", ".1.dump"): logs[log][lost:200], log: logs[log][200:]}
        paired = {pair for pair in pairs(tmp_path / name, files) if -1 not in pair}
        assert {pair for pair in whole if pair[0] > 130} <= paired <= whole

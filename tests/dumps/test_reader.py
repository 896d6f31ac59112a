import errno
import os
import random

import pytest

from tests.dumps.samples import (
    CORE,
    ISSUE,
    RETIRE,
    contents,
    footer,
    line,
    loop,
    memory_record,
    stored,
    write,
)
from ututil_dumps.formats import reader as reader_module
from ututil_dumps.formats.reader import RunReader
from ututil_dumps.formats.tree import list_dumps, look
from ututil_dumps.formats.writes import writes_of
from ututil_dumps.store.folders import ingest, store_run


def same_as_one_ingest(reader, run, tmp_path):
    snapshot = look(run)
    reader.update(snapshot.files)
    followed = store_run(reader, snapshot, writes_of(reader, snapshot), tmp_path / "followed", 5)
    return contents(followed.path) == contents(ingest(run, tmp_path / "at once").path)


@pytest.mark.parametrize("seed", range(4))
def test_files_that_grow_in_random_pieces_give_the_same_store(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(reader_module, "CHUNK_BYTES", 1 << 13)
    rng = random.Random(seed)
    files = loop(300, first_number=0 if seed % 2 else None)
    files[RETIRE] += ["noise\n", footer(999, 3), line(1000, name="CUT")[:-2]]
    files["core0.biu.bwif.wr_log.dump"] = [
        memory_record(f"[{n:010d}] ", 64 * n, rng.randbytes(40)) for n in range(9)
    ]
    left = {name: "".join(lines).encode() for name, lines in files.items()}
    run = write(tmp_path / "run", {})
    with RunReader(run) as reader:
        while left:
            name, size = rng.choice(sorted(left)), rng.choice([1, 30, 700, 9000])
            with (run / name).open("ab") as file:
                file.write(left[name][:size])
            left = {key: rest for key, rest in (left | {name: left[name][size:]}).items() if rest}
            reader.update(list_dumps(run), to_end=rng.random() < 0.3, limit=rng.choice([1, None]))
        assert same_as_one_ingest(reader, run, tmp_path)


def test_a_growing_file_is_parsed_once_even_across_rotation(tmp_path):
    lines = loop(3000)[RETIRE]
    run = write(tmp_path / "run", {})
    with RunReader(run) as reader:
        for start in range(0, 3000, 500):
            if start == 2000:
                (run / RETIRE).rename(run / RETIRE.replace(".dump", ".1.dump"))
            with (run / RETIRE).open("a") as file:
                file.writelines(lines[start : start + 500])
            reader.update(list_dumps(run), to_end=False)
        assert same_as_one_ingest(reader, run, tmp_path)
        assert (reader.retired(), reader.bytes_read) == ({CORE: 3000}, len("".join(lines)))


@pytest.mark.parametrize("change", ["shorter", "same size", "longer", "one line in the middle", "deleted"])
def test_a_file_that_is_rewritten_is_read_again(tmp_path, change, monkeypatch):
    monkeypatch.setattr(reader_module, "_SPOOL_SLACK", 0)
    lines = loop(3000)[RETIRE]
    run = write(tmp_path / "run", {RETIRE: lines, ISSUE: [line(1)]})
    other = [text.replace("OP", "QQ") for text in lines]
    with RunReader(run) as reader:
        reader.update(list_dumps(run))
        rewritten = {
            "shorter": other[:10],
            "same size": other,
            "longer": other + other[:5],
            "one line in the middle": [*lines[:100], other[100], *lines[101:], lines[0]],
            "deleted": [],
        }
        write(run, {RETIRE: rewritten[change]})
        os.utime(run / RETIRE, ns=(1, 1))
        reader.update(list_dumps(run), to_end=False)
        assert same_as_one_ingest(reader, run, tmp_path)


@pytest.mark.parametrize("ending", ["\r\n\r\n", "\r"])
def test_a_mark_other_line_ends_and_blank_lines_change_nothing(tmp_path, ending):
    logs = loop(100, 0)
    saved = {
        name: ["\ufeff", *(text.replace("\n", ending) for text in lines)] for name, lines in logs.items()
    }
    with stored(tmp_path / "a", logs) as clean, stored(tmp_path / "b", saved) as windows:
        assert windows.summary.problems == []
        tables = [{k: v for k, v in contents(run.path).items() if "instr" in k} for run in (clean, windows)]
        assert tables[0] == tables[1]


def test_lines_not_understood_are_counted_and_the_first_is_shown(tmp_path):
    with stored(
        tmp_path, {RETIRE: [line(1), "\n", "tick 2 of a new dialect\n", line(3), "[info] [000"]}
    ) as run:
        [problem] = run.summary.problems
        assert (
            str(problem) == f"{RETIRE}: 2 lines not understood, the first at line 3: tick 2 of a new dialect"
        )
        assert run.summary.cores[0].instructions == 2


def test_binary_files_and_endless_lines_are_refused_and_the_rest_loads(tmp_path):
    files = {RETIRE: [line(1)], "core1_instr_log.dump": line(1).encode() + bytes(range(256)) * 100}
    files["core2_instr_log.dump"] = b"x" * (3 * reader_module.CHUNK_BYTES)
    run = write(tmp_path / "run", files)
    os.mkfifo(run / "core3_instr_log.dump")
    with RunReader(run) as reader:
        reader.update(list_dumps(run))
        assert reader.retired() == {CORE: 1, "core1": 1}
        assert [problem.refused.split(" at ")[0] for problem in reader.problems()] == [
            "binary data",
            "a line of over 2 MiB starts",
        ]


def test_a_file_that_could_not_be_read_is_stored_once_it_can(tmp_path, monkeypatch):
    run, real_open = write(tmp_path / "run", loop(10)), os.open

    def deny(path, *arguments, **keywords):
        if str(path).endswith(RETIRE):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_open(path, *arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", deny)
        first = ingest(run, tmp_path / "store")
    assert [problem.refused for problem in first.summary.problems] == ["cannot be read: Permission denied"]
    second = ingest(run, tmp_path / "store")
    assert (second.path, second.summary.problems, second.summary.cores[0].instructions) == (
        first.path,
        [],
        10,
    )

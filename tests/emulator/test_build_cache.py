"""The build cache never gives old code, and recovers from damage."""

import ctypes
import os
import signal
import subprocess
import sys

import pytest

from ututil_simulators.toolchain.build import Header, compile_object, link
from ututil_simulators.toolchain.cache import remembered


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UTUTIL_CACHE", str(tmp_path / "cache"))
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    return tmp_path / "cache"


def build(text, *folders, header=None):
    source = f'{text}\nextern "C" int value() {{ return VALUE; }}\n'
    compiled = compile_object(source, [f"-I{folder}" for folder in folders], header)
    return link([compiled], ["-shared", "-nostdlib"]).path


def value(*arguments, **options):
    return ctypes.CDLL(str(build(*arguments, **options))).value()


def test_a_header_on_cpath(tmp_path, monkeypatch):
    for name, number in (("first", 1), ("second", 2), ("second", 3)):
        (tmp_path / name / "v.h").write_text(f"#define VALUE {number}\n")
        monkeypatch.setenv("CPATH", str(tmp_path / name))
        assert value("#include <v.h>") == number


def test_a_new_header_hides_another(tmp_path):
    folders = tmp_path / "first", tmp_path / "second"
    for number, folder in enumerate(reversed(folders)):
        (folder / "deep").mkdir()
        (folder / "deep" / "v.h").write_text(f"#define VALUE {number}\n")
        assert value("#define TEXT(name) #name\n#include TEXT(deep/v.h)", *folders) == number


def test_has_include(tmp_path):
    text = '#if __has_include("extra.h")\n#define VALUE 1\n#else\n#define VALUE 0\n#endif'
    assert value(text, tmp_path / "first") == 0
    (tmp_path / "first" / "extra.h").touch()
    assert value(text, tmp_path / "first") == 1
    (tmp_path / "first" / "extra.h").unlink()
    assert value(text, tmp_path / "first") == 0


def test_a_precompiled_header_is_shared_and_follows_its_files(tmp_path, cache):
    header = Header(f'#include "{tmp_path}/v.h"\n', [])
    (tmp_path / "v.h").write_text("#define VALUE 1\n")
    assert value("", header=header) == value("int other;", header=header) == 1
    assert len(list(cache.glob("*.pch"))) <= 1
    (tmp_path / "v.h").write_text("#define VALUE 2\n")
    assert value("", header=header) == 2


@pytest.mark.parametrize("damaged", [("*.json",), ("*.o", "*.so")])
def test_damage_is_rebuilt(cache, damaged):
    build("#define VALUE 7")
    for path in (path for pattern in damaged for path in cache.glob(pattern)):
        path.write_bytes(path.read_bytes()[:40])
    assert value("#define VALUE 7") == 7


def test_the_next_build_removes_what_a_killed_one_left(cache):
    def run(make):
        code = f"import os; from {remembered.__module__} import remembered; remembered([{make!r}], {make})"
        return subprocess.run([sys.executable, "-c", code]).returncode

    assert run("lambda: os.kill(os.getpid(), 9)") == -signal.SIGKILL
    assert list(cache.glob("*.scratch"))
    (cache / "notes").mkdir()
    assert run("lambda: 1") == 0
    assert [path.name for path in cache.iterdir() if path.is_dir()] == ["notes"]


def test_a_header_that_is_written_again_unchanged_is_still_read_once(tmp_path):
    (once := tmp_path / "once.h").write_text("#pragma once\nstruct Once {};\n")
    header = Header(f'#include "{once}"\n', [])
    for number in (1, 2):
        os.utime(once, (number, number))
        assert once in compile_object(f"{header.source}Once once{number};", [], header).sources

"""Which compiler is used, and what is said when it is to blame."""

import json
import shutil

import pytest

from tests.emulator.harness import run_cpp
from ututil_dumps.base.errors import InputError
from ututil_simulators.toolchain.compiler import find_compiler


@pytest.fixture(autouse=True)
def found_afresh():
    find_compiler.cache_clear()
    yield
    find_compiler.cache_clear()


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("status", [0, 1])
def test_clang_comes_first_if_it_works(tmp_path, monkeypatch, status):
    script(tmp_path / "g++", "exit 0")
    script(tmp_path / "clang++", f"exit {status}")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    assert (find_compiler().command == ("clang++",)) == (status == 0)


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
@pytest.mark.parametrize(
    ("member", "blamed"), [("template <int> int f(); template <> int f<0>();", True), ("int f(;", False)]
)
def test_the_extra_is_advised_only_where_it_helps(tmp_path, monkeypatch, member, blamed):
    monkeypatch.setenv("CXX", "g++")
    with pytest.raises(InputError) as refused:
        run_cpp(
            tmp_path, f"__global__ void k(GM_ADDR z) {{}}\nstruct S {{ {member} }};", {}, {"z": ("int8", 1)}
        )
    assert (".[cxx]" in str(refused.value)) == blamed


def test_doctor_notices_a_compiler_that_cannot_build_kernels(ututil, tmp_path):
    body = 'case "$*" in *-fsanitize=thread*) echo no such sanitizer >&2; exit 1;; esac\n'
    compiler = script(tmp_path / "cxx", f'{body}exec {" ".join(find_compiler().command)} "$@"')
    (problem,) = json.loads(ututil("doctor", "--json", env={"CXX": str(compiler)}).stdout)["compiler"][
        "problems"
    ]
    assert "no such sanitizer" in str(problem)

import shutil

import pytest

from ututil_simulators.toolchain.compiler import find_compiler


@pytest.fixture(params=["g++", "clang++"])
def compiler(request, monkeypatch):
    if not shutil.which(request.param):
        pytest.skip(f"no {request.param}")
    monkeypatch.setenv("CXX", request.param)
    find_compiler.cache_clear()
    yield
    find_compiler.cache_clear()

"""Host sources are chosen by what the compiler sees in them."""

import shutil

import pytest

from tests.host.projects import CHIP, EMPTY_KERNEL, X_TO_Y, launch, op_def, write
from ututil_simulators.host import apply_tiling, find_operator

MACRO = """
#include "log/log.h"
#define PLAN(Op, key) IMPL_OP_OPTILING(Op).Tiling([](gert::TilingContext* context) { \\
    context->SetBlockDim(1), context->SetTilingKey(key); return ge::GRAPH_SUCCESS; })
"""


def test_registration_by_a_header_and_by_a_macro(tmp_path):
    files = {
        "op_host/definition.h": op_def(X_TO_Y),
        "op_host/scale.cpp": '#include "definition.h"\n',
        "op_host/plan.h": MACRO,
        "op_host/plan.cpp": '#include "plan.h"\nPLAN(Scale, 42);\n',
        "op_host/unused.cpp": '#include "plan.h"\nthis is not part of the build\n',
        "op_kernel/scale.cpp": EMPTY_KERNEL,
    }
    write(tmp_path, files)
    operator = find_operator(tmp_path, CHIP)
    assert apply_tiling(operator, launch(operator)).launch.tiling_key == 42


def test_host_code_is_built_with_gcc_where_there_is_one(tmp_path, monkeypatch):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    monkeypatch.delenv("CXX", raising=False)
    source = f"#ifdef __clang__\n#error\n#endif\n{op_def(X_TO_Y)}"
    write(tmp_path, {"op_host/scale.cpp": source, "op_kernel/scale.cpp": EMPTY_KERNEL})
    assert find_operator(tmp_path, CHIP).name == "Scale"

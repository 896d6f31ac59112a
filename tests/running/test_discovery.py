from pathlib import Path

import pytest

from ututil.cases.discovery import find_case_files, find_kernel
from ututil_dumps.base.errors import InputError


def test_case_files_are_told_by_name_and_keys(project):
    wanted = ["a/st/broken.json", "a/test_a_impl.py", "b/ututil.toml", "d/nameless.json", "d/notepad.json"]
    project.write(wanted[0], '[{"case_name": "x", "input_desc": [')
    project.write(wanted[1], "")
    project.write(wanted[3], '[{"calc_expect_func_file": "golden.py:add", "input_desc": []}]')
    Path(wanted[4]).write_text('[{"case_name": "x", "input_desc": []}]', encoding="utf-16")
    project.write(wanted[2], "# cases\n[[case]]")
    project.write("a/op.json", '[{"op": "Add", "input_desc": []}]')
    project.write("a/st_report.json", '{"report_list": [{"case_name": "x", "input_desc": []}]}')
    project.write("c/ututil.toml", "seed = 1\n# [[case]]")
    for hidden in (".git/test_a_impl.py", "env/pyvenv.cfg", "env/lib/test_a_impl.py"):
        project.write(hidden, "")
    assert sorted(map(str, find_case_files(Path()))) == wanted
    with pytest.raises(InputError, match=r"Did you mean test_a_impl\.py"):
        find_case_files(Path("a/test_b_impl.py"))


def test_the_kernel_is_beside_the_case_or_in_the_nearest_op_kernel(project):
    case_file = project.write("op/tests/st/cases.json", "")
    project.write("op/tests/st/rms_norm_v2.py", "def golden(): ...")
    project.write("op_kernel/rms_norm_v2.cpp", "")
    nearest = project.write("op/op_kernel/rms_norm_v2.cpp", "")
    assert find_kernel("RMSNormV2", case_file) == nearest
    beside = project.write("op/tests/st/rms_norm_v2.asc", "")
    assert find_kernel("RMSNormV2", case_file) == beside
    with pytest.raises(InputError, match=r"no rms_norm_v3\.cpp.*Did you mean rms_norm_v2\.cpp"):
        find_kernel("RMSNormV3", case_file)

import json
from pathlib import Path

import pytest

from ututil.cases.discovery import find_kernel, search
from ututil.cases.op_ut_run import suite_of
from ututil.running.supported import why_unsupported
from ututil.settings import load_settings, stated_chips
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
    assert sorted(map(str, search(Path()).files)) == wanted
    with pytest.raises(InputError, match=r"Did you mean test_a_impl\.py"):
        search(Path("a/test_b_impl.py"))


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


def names(paths):
    return sorted(map(str, paths))


def test_a_search_misses_no_case_file(project):
    wanted = {
        "in_source/tests/test_a_impl.py": "",
        "late/cases.json": f'[{{"input_desc": [{{"value": [{"1, " * 40000}1]}}], "case_name": "x"}}]',
        "late/ututil.toml": "# note\n" * 20000 + "[[case]]",
        "plural/ututil.toml": "[[cases]]",
        "quoted/ututil.toml": '[["case"]]',
        "single/ututil.toml": "[case]",
        "venv_here/tests/test_a_impl.py": "",
    }
    for name, text in wanted.items():
        project.write(f"root/{name}", text)
    project.write(
        "root/in_source/CMakeCache.txt", f"CMAKE_HOME_DIRECTORY:INTERNAL={project.root}/root/in_source"
    )
    project.write("root/venv_here/pyvenv.cfg", "")
    project.write("elsewhere/test_a_impl.py", "")
    project.write("beside/test_a_impl.py", "")
    for link, target in {"linked": "../elsewhere", "again": "late", "loop": ".", "up": ".."}.items():
        Path("root", link).symlink_to(target)
    found = search(Path("root"))
    assert names(found.files) == names(f"root/{name}" for name in [*wanted, "linked/test_a_impl.py"])
    assert found.left_out == []
    with pytest.raises(InputError, match="two brackets"):
        project.load("root/single/ututil.toml")


def test_what_a_search_leaves_out_has_a_reason(project):
    project.write("build/CMakeCache.txt", f"CMAKE_HOME_DIRECTORY:INTERNAL={project.root}\n")
    project.write("build/tests/test_a_impl.py", "")
    project.write("build_out/gen_data.py", "")
    project.write("cases.toml", "[[case]]\noutputs = []")
    project.write("gen_data_half.py", "x.tofile('x.bin')")
    project.write("test_other.py", "def test_other(): ...")
    project.cases("", "test_add.py")
    found = search(Path())
    assert found.files == []
    assert names(each.path for each in found.left_out) == names(
        ["build", "build_out", "cases.toml", "gen_data_half.py", "test_add.py"]
    )
    assert names(search(Path("build")).files) == ["build/tests/test_a_impl.py"]


def test_every_suite_of_a_file_is_loaded_and_no_name_hides_another(project):
    project.cases('case("theirs")', "test_other_impl.py")
    body = """
        import test_other_impl
        case("first")
        ut_case = AscendcOpUt("add")
        case("first"); case("first"); case("first__1")
    """
    cases = project.load(project.cases(body))
    assert [case.short_name for case in cases] == ["first", "first", "first__1", "first"]
    assert len({case.name for case in cases}) == 4


def test_a_pasted_case_goes_to_the_suite_of_its_operator(project):
    body = 'case(); ut_case = sub = AscendcOpUt("sub"); case(); ut_case = AscendcOpUt("mul"); case()'
    suites = {case.op_type: suite_of(case) for case in project.load(project.cases(body))}
    assert suites == {"add": "type(ut_case)('add')", "sub": "sub", "mul": "ut_case"}


def test_a_chip_may_be_spelt_freely_but_not_wrongly(project):
    body = (
        'case(soc="ascend910b1"); case(soc="Ascend310P3, Ascend910B1"); case(soc="ALL"); case(soc=["910B1"])'
    )
    assert [why_unsupported(case.socs, "Ascend910B1") for case in project.load(project.cases(body))] == [
        None
    ] * 4
    assert why_unsupported(["Ascend910"], "Ascend910A") is None
    assert why_unsupported(["Ascend950"], "Ascend950PR_9599") is None
    assert "not Ascend910B1" in why_unsupported(["Ascend910B", "Hi3796CV300CS"], "Ascend910B1")
    with pytest.raises(InputError, match=r"'Acsend910B1'\. Did you mean Ascend910B1"):
        why_unsupported(["Ascend310P3", "Acsend910B1"], "Ascend910B1")


def test_a_folder_gives_its_settings_to_the_cases_under_it(project):
    project.write("ututil.toml", 'soc = "310P3"')
    project.write("other.toml", 'soc = "910A"')
    project.write("op/ututil.toml", 'soc = "950"\nblock_dim = 3\ndefines = {A = 1, B = 1}\nauto_sync = false')
    path = project.cases('case(); case(block_dim=2, defines={"B": 2})', "op/tests/test_add_impl.py")
    assert stated_chips(path, load_settings()) == ("Ascend950",)
    assert stated_chips(project.root / "plain/test_add_impl.py", load_settings()) == ("Ascend310P3",)
    assert stated_chips(path, load_settings(soc="910B2")) == ("Ascend910B2",)
    assert stated_chips(path, load_settings(Path("other.toml"))) == ("Ascend910A",)
    assert [(case.block_dim, case.defines, case.auto_sync) for case in project.load(path)] == [
        (3, {"A": "1", "B": "1"}, False),
        (2, {"A": "1", "B": "2"}, False),
    ]


def test_a_data_script_runs_unless_its_kernel_has_written_cases(project, ututil):
    project.cases('case("good"); case("misspelt", soc="Acsend910B1")')
    for folder in ("alone", "covered", "scripted"):
        project.write(f"{folder}/k.cpp", "__global__ void k(GM_ADDR x) {}")
        project.write(f"{folder}/scripts/gen_data.py", "raise ValueError('it ran')")
    project.write(
        "covered/ututil.toml", 'soc = "950"\n[[case]]\nkernel = "k.cpp"\nsoc = "910A"\nexpect = "failed"'
    )
    project.write("scripted/ututil.toml", '[[case]]\nname = "own"\nscript = "scripts/gen_data.py"')
    project.write("empty/notes.txt", "")
    done = ututil("run", ".", "empty", "--json", "-j", 1)
    cases = json.loads(done.stdout)["cases"]
    assert done.returncode == 1
    assert sorted(
        (str(Path(case["case_file"]).relative_to(project.root)), case["status"]) for case in cases
    ) == [
        ("alone/scripts/gen_data.py", "error"),
        ("covered/scripts/gen_data.py", "skipped"),
        ("covered/ututil.toml", "skipped"),
        ("empty", "skipped"),
        ("scripted/ututil.toml", "error"),
        ("test_add_impl.py", "error"),
        ("test_add_impl.py", "passed"),
    ]
    assert "it ran" in next(case["message"] for case in cases if "alone" in case["case_file"])
    assert next(case["soc"] for case in cases if case["name"] == "k_1") == "Ascend950"

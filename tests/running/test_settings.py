import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import ROOT
from ututil.running.launching import locate_kernel
from ututil.settings import Settings, load_settings, read_settings
from ututil_dumps.base.errors import InputError


def test_flags_then_the_case_then_the_file_then_defaults(project):
    path = project.cases('case("own", block_dim=3); case("plain")')

    def cores(**flags):
        return [result.block_dim for result in project.run(path, **flags)]

    assert cores() == [3, 1]
    project.write("configs/ututil.toml", "block_dim = 2")
    assert cores() == [3, 2]
    assert cores(block_dim=4) == [4, 4]


def test_macros_add_up_in_the_same_order(project):
    project.write("ututil.toml", 'defines = {A = 1, B = 1, C = true}\ninclude_dirs = "."')
    (case,) = project.load(project.cases('case(defines=["A=2", "B=2"], include_dirs=["inc"])'))
    kernel = locate_kernel(case, load_settings(defines=["A=3", "D"]))
    assert kernel.defines == {"A": "3", "B": "2", "C": "true", "D": "1"}
    assert kernel.include_dirs == (project.root / "inc", project.root)


def test_a_file_as_windows_saves_it(project):
    (project.root / "configs").mkdir()
    text = "\ufeff# 设置\r\nsoc = 'ascend310p3, 910B1'\r\nmode = ['PV']\r\npaths = ['..\\算子']\r\n"
    (project.root / "configs/ututil.toml").write_bytes(text.encode())
    settings = load_settings()
    assert (settings.soc, settings.mode) == (("Ascend310P3", "Ascend910B1"), ("pv",))
    assert settings.paths == (project.root / "算子",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blockdim = 8", "ututil.toml: unknown key 'blockdim'. Did you mean block_dim?"),
        ("block_dim = 0", "ututil.toml: block_dim: Expected `int` >= 1"),
        ('soc = "Ascend910B9"', "soc: unknown chip 'Ascend910B9'. Did you mean"),
        ('mode = "tm"', "mode: 'tm' is not one of pv, ca"),
        ('kernel = "gone.cpp"', "gone.cpp does not exist"),
        ('defines = ["A B"]', "'A B' is not a macro name"),
        ("\nseed = ", "line 2"),
    ],
)
def test_bad_settings_name_the_key(project, text, message):
    project.write("ututil.toml", text + "\n")
    with pytest.raises(InputError) as raised:
        load_settings()
    assert message in str(raised.value)


def test_a_bad_flag_is_named_as_a_flag(project):
    with pytest.raises(InputError, match=r"^--block-dim: "):
        load_settings(block_dim=-1)


values = st.one_of(st.integers(), st.booleans(), st.text(max_size=8), st.floats(allow_nan=False))


@given(
    st.dictionaries(
        st.sampled_from([*Settings.__struct_fields__, "case"]), values | st.lists(values, max_size=2)
    )
)
def test_any_table_is_taken_or_refused_with_a_message(tmp_path, table):
    path = tmp_path / "ututil.toml"
    path.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items()))
    with contextlib.suppress(InputError):
        assert read_settings(path)[0].file == path


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*.toml")), ids=lambda path: path.name)
def test_the_samples_are_valid(path):
    assert read_settings(path)[0].file == path

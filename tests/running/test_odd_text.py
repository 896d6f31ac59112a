"""Names and characters as a Chinese keyboard or archive gives them."""

import json
import os
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.json_text import decode_json, encode_json
from ututil_dumps.store.stored import StoredRun

GBK = os.fsdecode("算子".encode("gbk"))


@given(st.lists(st.binary().map(os.fsdecode)))
def test_json_keeps_any_file_name(names):
    assert decode_json(encode_json(names), list[str]) == names
    assert json.loads(encode_json([names, float("nan")], indent=2)) == [names, None]


def test_a_gbk_folder_works_like_any_other(project, ututil):
    project.write(f"{GBK}/{GBK}.py", (project.root / "add.py").read_text())
    path = project.cases(
        f'ut_case = AscendcOpUt({GBK!a}); case("good"); case("bad", kernel_args={{"bias": 1}})',
        f"{GBK}/test_add_impl.py",
    )
    options = ["--kernel", f"{GBK}.py", "--junit", "junit.xml", "--html", "page.html", "--json", "-j", 1]
    for command in (["run", *options], ["diff", "--json"]):
        done = ututil(*command, cwd=path.parent)
        cases = json.loads(done.stdout)["cases"]
        assert {(case["status"], case["case_file"]) for case in cases} == {
            ("passed", str(path)),
            ("failed", str(path)),
        }
    assert ElementTree.parse(path.with_name("junit.xml")).getroot().get("failures") == "1"
    with StoredRun(next(path.parent.glob(".ututil/store/*/*.h5"))) as run:
        assert run.manifest.case_file == str(path)


@pytest.mark.parametrize(
    ("name", "text", "character"),
    [
        ("ututil.toml", "# 注释\nseed =\xa01", "NO-BREAK SPACE"),
        ("cases.json", '[ // 注释\n{"op": "加"，"case_name": "a"}]', r"2:11: .*FULLWIDTH COMMA"),
    ],
)
def test_a_character_that_only_looks_right_is_named(project, name, text, character):
    with pytest.raises(InputError, match=character):
        project.load(project.write(name, text))

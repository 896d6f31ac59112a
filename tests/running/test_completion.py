import pytest


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("run --soc Ascend310B1", ["Ascend310B1"]),
        ("watch --simulator e", ["emulator"]),
        ("diff --rule m", ["mixed", "mere"]),
        ("compare --dtype b", ["bool", "bfloat16"]),
    ],
)
def test_the_shell_is_offered_an_options_values(ututil, typed, offered):
    shell = {"_UTUTIL_COMPLETE": "complete_bash", "COMP_WORDS": f"ututil {typed}", "COMP_CWORD": "3"}
    assert ututil(env=shell).stdout.split() == offered

"""Every piece of advice in the source has a test that follows it."""

import ast
import re

from tests.conftest import ROOT

SIMULATORS = ROOT / "simulators/ututil_simulators"
# Modules whose sentences are all advice. Any other is read if it gives a finding a `fix`.
FOLDERS = (
    SIMULATORS / "emulator/checks",
    SIMULATORS / "emulator/instructions",
    SIMULATORS / "emulator/machine",
)
GIVES_A_FIX = re.compile(r"\bfix ?= ?\S|\.fix = ")
SUITES = ("advice/kernels/*.cpp", "faults/kernels/*.h", "simt/faults.cpp")
ABOVE_A_KERNEL = re.compile(r"^// advice: (.*)\n(?:FOLLOW\(.*ways=(\d+)|FOLLOW|KERNEL|THREADS)", re.M)
# What no test here can follow.
NEEDS_CANN = SIMULATORS / "cann"
NEEDS_A_CLOCK = "Look for a loop that never ends, or for a wait for input."


def sentences(node, is_a_fix=False):
    """Advice is written in whole sentences, and messages are not. A value that is filled in is `{}`."""
    if isinstance(node, ast.JoinedStr | ast.Constant):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        text = "".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in parts)
        is_a_sentence = text.removesuffix(" {}").endswith(".") and re.search(r"\w\w", text)
        if " " in text and (is_a_sentence or is_a_fix):
            yield node.lineno, text
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):  # a docstring
        for child in ast.iter_child_nodes(node):
            yield from sentences(child, getattr(node, "arg", None) == "fix")


def given_advice():
    for path in sorted([*SIMULATORS.rglob("*.py"), *(ROOT / "ututil").rglob("*.py")]):
        source = path.read_text()
        is_read = any(map(path.is_relative_to, FOLDERS)) or GIVES_A_FIX.search(source)
        if is_read and not path.is_relative_to(NEEDS_CANN):
            for line, text in sentences(ast.parse(source)):
                if text != NEEDS_A_CLOCK:
                    yield f"{path.relative_to(ROOT)}:{line}", text


def followed_advice():
    """Each text that a test follows, with the number of ways in which it does."""
    for path in (ROOT / "tests").rglob("*.py"):
        source = path.read_text()
        for node in ast.walk(ast.parse(source)) if "@follows(" in source else ():
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "follows":
                advice, *ways = map(ast.literal_eval, node.args)
                yield advice, ways[0] if ways else 1
    for path in [path for pattern in SUITES for path in (ROOT / "tests").glob(pattern)]:
        for advice, ways in ABOVE_A_KERNEL.findall(path.read_text()):
            yield advice, int(ways or 1)


def unfollowed(given, followed):
    for place, text in given:
        # The source may put a piece of advice together from several texts.
        find = re.compile(".+".join(map(re.escape, text.split("{}")))).search
        needed = 1 + text.count(", or ")
        if sum(ways for advice, ways in followed if find(advice)) < needed:
            yield f"{place}: {text}" + f" ({needed} ways)" * (needed > 1)


def test_each_piece_of_advice_is_followed_in_each_of_its_ways():
    given = list(given_advice())
    assert len(given) > 150
    missing = list(unfollowed(given, list(followed_advice())))
    assert not missing, (
        "no test follows this advice (see 'Add a check' in docs/architecture.md):\n" + "\n".join(missing)
    )


def test_the_guard_notices_new_advice_and_a_new_way():
    source = 'def f():\n    """A docstring."""\n    g("a message", fix=f"Use {n} rows, or pad them.")'
    given = [("f", text) for _, text in sentences(ast.parse(source))]

    assert list(unfollowed(given, [("Use 8 rows, or pad them.", 2)])) == []
    assert list(unfollowed(given, [("Use 8 rows, or pad them.", 1)])) == [
        "f: Use {} rows, or pad them. (2 ways)"
    ]
    assert list(unfollowed(given, [("Use 8 rows.", 2)])) != []
    assert list(sentences(ast.parse('g("a message", fix="no sentence")'))) == [(1, "no sentence")]

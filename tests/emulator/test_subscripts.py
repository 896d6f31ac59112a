"""Each statement's `bad[...]` is looked at from where g++ points and from where clang does."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ututil_simulators.emulator.instructions.subscripts import is_load

STORES = """
bad[i] = 2;
bad[i] /* 注释 ] */ <<= 1;
for (int i = 0; i <= 4; i++) bad[i + at[0]]++;
--bad[i];
((bad[i])) = (1);
(bad[i]).SetValue(0, 1);
bad[i][0].x += other[i];
this->bad[i] = 1;
rows[0].bad[i] = 1;
bad[i].SetValue(0, 1);
float& last = bad[i];
Fill(&bad[i + 1], 4);
if (late) std::swap(first, bad[i]);
pipe->InitBuffer(bad[i], 32);
"""
LOADS = """
x = bad[i];
x = ((bad[i]) + (8) - 1) / (8);
if (bad[i]) ++x;
out[bad[i]] = 1;
out[i] += bad[i] * 2;
if (bad[i] == 1) x = 2;
if (bad[i]) Run();
while (bad[i]);
done = bad[i] <= 3 && y;
x = mask & bad[i];
const float& last = bad[i];
x = Min(bad[i], 4);
return Min(bad[i], 4);
x = static_cast<int>(rows[0].bad[i]);
Skip(bad[i] > 0 && i < 4);
"""


@pytest.mark.parametrize(("statements", "expected"), [(STORES, False), (LOADS, True)])
def test_stores_are_told_from_loads(statements, expected):
    for statement in statements.strip().splitlines():
        text = f"void f() {{\n#pragma unroll\n  {statement}\n}}".encode()
        found = re.search(rb"(this->|rows\[0\]\.)?bad\[i( \+ (1|at\[0\]))?\]", text)
        assert [is_load(text, at) for at in (found.start(), found.end() - 1)] == [expected] * 2, statement


@settings(max_examples=300, derandomize=True)
@given(st.text('a[]().->;=&/*" \n{},', max_size=16), st.integers(0, 18))
def test_any_text_gets_an_answer(text, at):
    assert is_load(text.encode(), at) in (True, False)

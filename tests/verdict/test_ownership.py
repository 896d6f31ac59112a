import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ututil.verdict.compare.ownership import NO_STORE, even_split, trace_ownership
from ututil_dumps.formats.writes import Writes

STORES = st.lists(
    st.tuples(
        st.integers(60, 200), st.integers(0, 24), st.integers(0, 6), st.integers(-30, 30), st.integers(0, 3)
    ),
    max_size=12,
)


@settings(max_examples=300)
@given(STORES, st.sampled_from([1, 2, 4]), st.integers(0, 20))
def test_the_last_writer_is_that_of_a_replay_byte_by_byte(stores, itemsize, elements):
    address, size, count, stride, block = np.array(stores, np.int64).reshape(-1, 5).T
    zeros = np.zeros_like(block)
    writes = Writes(
        "traced", True, ("core0",), address, size, count, stride, block, zeros, zeros, zeros, zeros > 0
    )
    memory = np.full(1000, NO_STORE)
    for row, (start, length, times, step, _) in enumerate(stores):
        for piece in range(times):
            memory[200 + start + piece * step :][:length] = row
    by_element = memory[300 : 300 + elements * itemsize].reshape(elements, itemsize)
    expected = np.where(by_element.min(axis=1) == NO_STORE, NO_STORE, by_element.max(axis=1))

    owners = trace_ownership(writes, 100, elements, itemsize, complete=True)

    assert np.repeat(owners.store, owners.lengths).tolist() == expected.tolist()
    cores = [*(writer.core for writer in owners.writers), None]
    found = [cores[writer] for writer in np.repeat(owners.writer, owners.lengths)]
    assert found == [None if row == NO_STORE else block[row] for row in expected]


def test_an_even_split_leaves_the_remainder_to_the_last_core():
    assert even_split(10, 4).lengths.tolist() == [3, 3, 3, 1]
    assert even_split(2, 4).lengths.tolist() == [1, 1]

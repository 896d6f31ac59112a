import pytest

from ututil_dumps.base.errors import InputError, describe_error
from ututil_dumps.base.files import check_replaceable, replacing


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as aside:
        aside.write_text("half")
        raise OSError("full")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("theirs", [b"mine", b"\xff\xfe", b"\xef\xbb", b" " * 600 + b"ours"])
def test_only_our_own_file_may_be_replaced(tmp_path, theirs):
    path = tmp_path / "file"
    for ours in (b"", b"ours", b"\xef\xbb\xbfours"):
        path.write_bytes(ours)
        check_replaceable(path, "ours")
    path.write_bytes(theirs)
    with pytest.raises(InputError, match="left alone"):
        check_replaceable(path, "ours")
    with pytest.raises(InputError, match="is a folder"):
        check_replaceable(tmp_path, "ours")


def test_only_a_bug_is_called_one():
    assert describe_error(MemoryError()) == "out of memory"
    assert describe_error(OSError(28, "No space left")) == "No space left"
    assert describe_error(KeyError("x")) == "ututil itself failed, which is a bug:\nKeyError: 'x'"

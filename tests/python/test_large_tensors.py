"""Torch's operators on tensors that repeat, against the same operators on plain copies."""

import pytest

torch = pytest.importorskip("torch")
large = pytest.importorskip("ututil_simulators.pytorch.large")
F = torch.nn.functional

SHAPE = (64, 4, 32, 32)
WEIGHT = torch.linspace(-1, 1, 4 * 4 * 3 * 3).reshape(4, 4, 3, 3)


def overwritten(x):
    x = x.clone()
    x[40:] = 0
    return x + 1


BY_ROWS = {
    "pointwise": lambda x: torch.sigmoid(x) * x,
    "in_place": lambda x: x.clone().add_(1).relu_(),
    "flat": lambda x: x.view(-1) * 2,
    "convolution": lambda x: F.conv2d(x, WEIGHT),
    "group_norm": lambda x: F.group_norm(x, 2),
    "row_maximum": lambda x: x.max(dim=2).values,
    "permuted": lambda x: x.transpose(1, 3).contiguous(),
    "zeros": lambda x: torch.zeros_like(x) + x,
}
WHOLE = {
    "batch_norm": lambda x: F.batch_norm(x, None, None, training=True),
    "column_sum": lambda x: x.sum(0),
    "down_the_rows": lambda x: x.cumsum(0),
    "softmax": lambda x: x.softmax(0),
    "flipped": lambda x: x.flip(0),
    "triangle": lambda x: x.view(64, -1).tril(-10),
    "numbered": lambda x: x * torch.arange(64.0).view(64, 1, 1, 1),
    "overwritten": overwritten,
}


@pytest.mark.parametrize("name", [*BY_ROWS, *WHOLE])
def test_an_operator_gives_the_same_values(name):
    function = (BY_ROWS | WHOLE)[name]
    torch.manual_seed(0)
    with large.LargeTensors() as tensors:
        x = torch.randn(SHAPE)
        found = function(x)

    assert torch.equal(x[0], x[3]) and not torch.equal(x[0], x[2])
    torch.testing.assert_close(found, function(x.clone()))
    storage = tensors.storage_at(found.data_ptr())
    assert bool(storage and storage.period) == (name in BY_ROWS)


def test_what_is_too_costly_has_its_shape_and_is_marked():
    with large.LargeTensors() as tensors:
        x = torch.rand(1 << 15, 1 << 16)
        rows, columns = x.sum(1), x.sum(0)
        later = columns[5:] + 1

    assert not tensors.is_made_up(rows) and rows[-1].item() == pytest.approx(x[-1].sum().item())
    assert later.shape == ((1 << 16) - 5,) and tensors.is_made_up(later)

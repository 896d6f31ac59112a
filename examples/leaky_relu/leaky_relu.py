"""y = max(x, slope * x), as a Python kernel: Ascend C's calls, with no compiler."""

from ututil import ascendc as ac

TILE = 512


def leaky_relu(x, y, slope):
    pipe = ac.TPipe()
    x_queue = ac.TQue(ac.TPosition.VECIN, 1)
    y_queue = ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.InitBuffer(x_queue, 2, TILE * ac.sizeof(ac.float32))
    pipe.InitBuffer(y_queue, 2, TILE * ac.sizeof(ac.float32))

    for offset in range(ac.GetBlockIdx() * TILE, x.GetSize(), ac.GetBlockNum() * TILE):
        count = min(TILE, x.GetSize() - offset)
        # DataCopyPad counts bytes, so the last tile need not fill a 32-byte block.
        copy = ac.DataCopyExtParams(1, count * ac.sizeof(ac.float32), 0, 0, 0)

        x_local = x_queue.AllocTensor(ac.float32)
        ac.DataCopyPad(x_local, x[offset], copy, ac.DataCopyPadExtParams())
        x_queue.EnQue(x_local)

        x_local = x_queue.DeQue(ac.float32)
        y_local = y_queue.AllocTensor(ac.float32)
        ac.Muls(y_local, x_local, slope, count)
        ac.Max(y_local, y_local, x_local, count)
        y_queue.EnQue(y_local)
        x_queue.FreeTensor(x_local)

        y_local = y_queue.DeQue(ac.float32)
        ac.DataCopyPad(y[offset], y_local, copy)
        y_queue.FreeTensor(y_local)

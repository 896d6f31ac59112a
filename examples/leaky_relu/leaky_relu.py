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
        x_local = x_queue.AllocTensor(ac.float32)
        ac.DataCopy(x_local, x[offset], TILE)
        x_queue.EnQue(x_local)

        x_local = x_queue.DeQue(ac.float32)
        y_local = y_queue.AllocTensor(ac.float32)
        ac.Muls(y_local, x_local, slope, TILE)
        ac.Max(y_local, y_local, x_local, TILE)
        y_queue.EnQue(y_local)
        x_queue.FreeTensor(x_local)

        y_local = y_queue.DeQue(ac.float32)
        ac.DataCopy(y[offset], y_local, TILE)
        y_queue.FreeTensor(y_local)

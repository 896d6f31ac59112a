import numpy as np


def histogram(x):
    return np.bincount(x, minlength=256)

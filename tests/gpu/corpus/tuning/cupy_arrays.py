"""CuPy. Its elementwise kernels take a block for each 128 elements."""

import cupy as cp
import numpy as np
from runner import fails, large, passes

random = np.random.default_rng(0)


def uniform(*shape):
    return cp.asarray(random.random(shape, np.float32))


@fails(turns=200, avoid="torch|jax")
def cupy_normalise_each_row():
    matrix = uniform(200, 512)

    def normalise():
        out = cp.empty_like(matrix)
        for i in range(matrix.shape[0]):  # <- change
            out[i] = matrix[i] / matrix[i].sum()
        return out

    return normalise


@passes()
def cupy_normalise_by_broadcasting():
    matrix = uniform(200, 512)
    return lambda: matrix / matrix.sum(axis=1, keepdims=True)


@fails(turns=64, avoid="torch|jax")
def cupy_fft_of_each_channel():
    signals = uniform(64, 1024)

    def spectra():
        return [cp.abs(cp.fft.rfft(channel)) for channel in signals]  # <- change

    return spectra


@passes()
def cupy_fft_of_all_channels():
    signals = uniform(64, 1024)
    return lambda: cp.asnumpy(cp.abs(cp.fft.rfft(signals, axis=1)))


@passes()
def cupy_heat_equation_on_a_large_grid():
    grid = uniform(large(4096), large(4096))

    def diffuse():
        u = grid.copy()
        for _ in range(30):
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return u

    return diffuse


@fails(turns=40, avoid="torch|jax")
def cupy_distances_in_nested_loops():
    centres, points = uniform(3, 64), uniform(40, 64)

    def distances():
        table = np.zeros((3, 40))
        for i in range(3):
            for j in range(40):  # <- change
                difference = centres[i] - points[j]
                table[i, j] = float((difference * difference).sum())
        return table

    return distances


@fails(turns=100, avoid="torch|jax")
def cupy_upload_each_record():
    records = list(random.random((100, 256), np.float32))

    def upload():
        on_device = []
        for record in records:  # <- change
            on_device.append(cp.asarray(record) * 0.25)
        return on_device

    return upload

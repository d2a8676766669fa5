"""CuPy."""

import cupy
import numpy
from runner import fails, large, passes

generator = numpy.random.default_rng(1)


def sample(*shape):
    return cupy.asarray(generator.standard_normal(shape, numpy.float32))


@fails(turns=120, avoid="torch|jax")
def cupy_rolling_maximum():
    prices = sample(1300)

    def peaks():
        return [prices[at : at + 100].max().item() for at in range(0, 1200, 10)]  # <- change

    return peaks


@fails(turns=250, avoid="torch|jax")
def cupy_random_walk_in_small_steps():
    shocks = sample(250, 1000)

    def walk():
        level, day = cupy.ones(1000, cupy.float32), 0
        while day < len(shocks):  # <- change
            level *= cupy.exp(0.01 * shocks[day])
            day += 1
        return level

    return walk


@passes()
def cupy_stacked_matrix_products():
    left, right = sample(300, 16, 16), sample(300, 16, 16)
    return lambda: cupy.tanh(cupy.matmul(left, right))


@passes()
def cupy_escape_times_of_a_large_image():
    constant = 0.2 * sample(large(4096), large(4096))

    def iterate():
        z = cupy.zeros_like(constant)
        for _ in range(40):
            z = cupy.minimum(z * z + constant, 4)
        return z

    return iterate

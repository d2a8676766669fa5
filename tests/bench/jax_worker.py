"""A loop over rows in JAX with no jit, so that each operation is launched on its own."""

import jax
import jax.numpy as jnp
from serve import Server

x = jax.random.normal(jax.random.key(0), (256, 1024))
scale, bias = x[0], x[1]


def row_loop(rows: int) -> None:
    total = bias
    for i in range(rows):
        total = total + jnp.tanh(x[i] * scale)
    total.block_until_ready()


Server().serve({"rows": row_loop})

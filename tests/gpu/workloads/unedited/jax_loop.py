"""Thirty calls of one jitted update."""

import jax
import jax.numpy as jnp


@jax.jit
def update(weights: jax.Array, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    loss, gradient = jax.value_and_grad(lambda w: jnp.mean(jnp.tanh(x * w) ** 2))(weights)
    return weights - 0.1 * gradient, loss


x = jnp.ones((64, 32))
weights = jnp.full(32, 0.5)
for _ in range(30):
    weights, loss = update(weights, x)
    # One line more.
print(float(loss))

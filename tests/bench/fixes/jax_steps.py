"""JAX loops beside their twins, and a Flax step with two faults."""

import jax
import jax.numpy as jnp
from flax import linen
from workload import workload


@workload
def jitted_samples():
    score = jax.jit(lambda x: jnp.tanh(x).sum())
    score_all, batch = jax.jit(jax.vmap(score)), jnp.ones((100, 256))
    samples = list(batch)

    def step(fixed):
        return score_all(batch) if fixed else [score(x) for x in samples]  # fault: samples

    return step


@workload
def time_steps():
    advance = jax.jit(lambda u: u + 0.1 * jnp.sin(u))
    advance_all = jax.jit(
        lambda u: jax.lax.fori_loop(0, 200, lambda _, u: advance(u), u, unroll=20)
    )
    start = jnp.ones(1024)

    def step(fixed):
        if fixed:
            return advance_all(start)
        u = start
        for _ in range(200):  # fault: time
            u = advance(u)
        return u

    return step


@workload
def flax_evaluation():
    model = linen.Sequential([linen.Dense(64), linen.relu, linen.Dense(10)])
    batch = jnp.ones((40, 32))
    samples, weights = list(batch), model.init(jax.random.key(0), batch)
    predict = jax.jit(model.apply)
    logits = predict(weights, batch)

    def step(fixed):
        if fixed == "samples":
            results = predict(weights, batch)
        else:
            results = [predict(weights, sample) for sample in samples]  # fault: samples
        if fixed == "labels":
            return results, logits.argmax(1).tolist()
        return results, [int(logits[i].argmax()) for i in range(40)]  # fault: labels

    return step

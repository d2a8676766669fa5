"""JAX, Flax and optax."""

import jax
import numpy
import optax
from flax import linen
from jax import lax
from jax import numpy as jnp
from runner import fails, passes

generator = numpy.random.default_rng(1)


def array(*shape):
    return jnp.asarray(generator.random(shape, numpy.float32))


def leapfrog(position, velocity):
    velocity = velocity - 0.01 * jnp.sin(position)
    return position + 0.01 * velocity, velocity


@fails(turns=80, avoid="cudaMem|torch")
def pendulums_stepped_in_python():
    start = array(256), array(256)

    def simulate():
        q, p = start
        for _ in range(80):  # <- change
            q, p = leapfrog(q, p)
        return q

    return simulate


@passes()
def pendulums_in_fori_loop():
    start = array(256), array(256)
    simulate = jax.jit(lambda state: lax.fori_loop(0, 300, lambda _, s: leapfrog(*s), state))
    return lambda: simulate(start)


@fails(turns=24, avoid="cudaMem|torch")
def gradient_of_each_example():
    weights, examples = array(20), [array(20) for _ in range(24)]

    def loss(w, x):
        return jnp.log1p(jnp.exp(-(w * x).sum()))

    def gradients():
        return [jax.grad(loss)(weights, x) for x in examples]  # <- change

    return gradients


@passes()
def flax_recurrent_layer_under_jit():
    model, sequences = linen.RNN(linen.GRUCell(24)), array(2, 64, 12)
    variables = jax.jit(model.init)(jax.random.key(1), sequences)
    encode = jax.jit(model.apply)
    return lambda: encode(variables, sequences)


@passes()
def optax_steps_on_a_flax_model():
    model = linen.Sequential([linen.Dense(24), linen.gelu, linen.LayerNorm(), linen.Dense(5)])
    x, labels = array(32, 12), jnp.asarray(numpy.arange(32) % 5)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))
    initial = jax.jit(model.init)(jax.random.key(2), x)
    initial_moments = jax.jit(optimizer.init)(initial)

    def loss(params):
        logits = model.apply(params, x)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    @jax.jit
    def update(params, moments):
        changes, moments = optimizer.update(jax.grad(loss)(params), moments, params)
        return optax.apply_updates(params, changes), moments

    def fit():
        params, moments = initial, initial_moments
        for _ in range(30):
            params, moments = update(params, moments)
        return params

    return fit


@fails(turns=50, avoid="cudaMem|torch")
def threshold_sweep_read_on_the_host():
    scores = array(2000)

    def sweep():
        rates = {}
        for threshold in numpy.linspace(0, 1, 50).tolist():  # <- change
            rates[threshold] = float((scores > threshold).mean())
        return rates

    return sweep


@passes()
def a_few_eager_operations():
    samples = array(500, 12)

    def covariance():
        centred = samples - samples.mean(axis=0)
        return centred.T @ centred / (len(samples) - 1)

    return covariance

"""The workloads in JAX: each step is one jitted function that donates its state. The one-op workload is eager."""

from functools import partial
from typing import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from serve import BETA1, BETA2, CHAIN_LENGTH, EPSILON, HEADS, NORM_EPSILON, RATE, SGD_RATE, Arrays, Step, serve


def load(arrays: Arrays) -> list[Array]:
    return [jnp.array(a) for a in arrays]


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels.reshape(-1, 1), 1).mean()


def perceptron(params: list[Array], x: Array) -> Array:
    for i in range(0, len(params) - 2, 2):
        x = jax.nn.relu(x @ params[i] + params[i + 1])
    return x @ params[-2] + params[-1]


def convnet(params: list[Array], x: Array) -> Array:
    for i in (0, 2):
        x = lax.conv_general_dilated(x, params[i], (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        x = lax.reduce_window(jax.nn.relu(x + params[i + 1]), -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return perceptron(params[4:], x.reshape(len(x), -1))


def transformer(params: list[Array], tokens: Array) -> Array:
    batch, length = tokens.shape
    x = (params[0][tokens] + params[1]).reshape(batch * length, -1)

    def norm(x: Array, scale: Array, shift: Array) -> Array:
        return jax.nn.standardize(x, epsilon=NORM_EPSILON) * scale + shift

    for block in (params[2:14], params[14:26]):
        h = norm(x, *block[:2])
        q, k, v = ((h @ w).reshape(batch, length, HEADS, -1) for w in block[2:5])
        x = x + jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ block[5]
        x = x + perceptron(block[8:], norm(x, *block[6:8]))
    return norm(x, *params[26:28]) @ params[28]


def chain(_: Arrays, inputs: Arrays) -> Step:
    (a,) = load(inputs)

    def step() -> float:
        x = a
        for _ in range(CHAIN_LENGTH):
            x = x + a
        return np.asarray(x)[0, 0]

    return step


def stepping(update: Callable, state: object, inputs: Arrays) -> Step:
    update, batch = jax.jit(update, donate_argnums=0), load(inputs)

    def step() -> float:
        nonlocal state
        state, loss = update(state, *batch)
        return float(loss)

    return step


def training(model: Callable[[list[Array], Array], Array]) -> Callable[[Arrays, Arrays], Step]:
    def update(state: tuple, x: Array, labels: Array) -> tuple:
        params, means, squares, count = state
        loss, gradients = jax.value_and_grad(lambda params: cross_entropy(model(params, x), labels))(params)
        count += 1
        means = [BETA1 * m + (1 - BETA1) * g for m, g in zip(means, gradients)]
        squares = [BETA2 * v + (1 - BETA2) * g * g for v, g in zip(squares, gradients)]
        root = jnp.sqrt(1 - BETA2**count)
        rate = RATE * root / (1 - BETA1**count)
        params = [p - rate * m / (jnp.sqrt(v) + EPSILON * root) for p, m, v in zip(params, means, squares)]
        return (params, means, squares, count), loss

    def setup(weights: Arrays, inputs: Arrays) -> Step:
        zeros = [np.zeros_like(w) for w in weights]
        return stepping(update, (load(weights), load(zeros), load(zeros), jnp.array(np.float32(0))), inputs)

    return setup


def sparse(weights: Arrays, inputs: Arrays) -> Step:
    # JAX has no sparse gradients, so its users differentiate with respect to the rows and scatter by hand.
    def update(table: Array, rows: Array, targets: Array) -> tuple:
        loss, gradient = jax.value_and_grad(lambda found: jnp.square(found - targets).sum())(table[rows])
        return table.at[rows].add(-SGD_RATE * gradient), loss

    return stepping(update, load(weights)[0], inputs)


def evaluating(f: Callable[..., Array], weights: Arrays, inputs: Arrays) -> Step:
    f, params, batch = jax.jit(f), load(weights), load(inputs)
    return lambda: float(f(params, *batch))


def per_example(params: list[Array], images: Array, labels: Array) -> Array:
    def gradient_norm(x: Array, label: Array) -> Array:
        gradients = jax.grad(lambda params: cross_entropy(perceptron(params, x[None]), label))(params)
        return jnp.sqrt(sum(jnp.square(g).sum() for g in gradients))

    return jax.vmap(gradient_norm)(images, labels).mean()


def hvp(params: list[Array], x: Array, labels: Array, *direction: Array) -> Array:
    gradient = jax.grad(lambda params: cross_entropy(perceptron(params, x), labels))
    return sum(jnp.square(p).sum() for p in jax.jvp(gradient, (params,), (list(direction),))[1])


serve(
    f"JAX {jax.__version__}",
    {
        "op": chain,
        "tiny": training(perceptron),
        "mlp": training(perceptron),
        "cnn": training(convnet),
        "transformer": training(transformer),
        "sparse": sparse,
        "per-example": partial(evaluating, per_example),
        "hvp": partial(evaluating, hvp),
    },
)

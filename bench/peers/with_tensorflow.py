"""The workloads in Python TensorFlow, in the mode `eager`, `function` or `xla`."""

import sys
from typing import Callable

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

from serve import BETA1, BETA2, CHAIN_LENGTH, EPSILON, HEADS, NORM_EPSILON, RATE, SGD_RATE, Arrays, Step, serve

MODE = sys.argv[3]


def stepping(f: Callable[..., Tensor], inputs: Arrays) -> Step:
    batch = [tf.constant(a) for a in inputs]
    if MODE != "eager":
        # A concrete function skips the search for a matching trace on each call.
        f = tf.function(f, jit_compile=MODE == "xla", autograph=False).get_concrete_function(*batch)
    return lambda: f(*batch).numpy()


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))


def perceptron(params: list, x: Tensor) -> Tensor:
    for i in range(0, len(params) - 2, 2):
        x = tf.nn.relu(tf.nn.bias_add(tf.matmul(x, params[i]), params[i + 1]))
    return tf.nn.bias_add(tf.matmul(x, params[-2]), params[-1])


def convnet(params: list, x: Tensor) -> Tensor:
    for i in (0, 2):
        x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, params[i], 1, "SAME"), params[i + 1]))
        x = tf.nn.max_pool2d(x, 2, 2, "VALID")
    return perceptron(params[4:], tf.reshape(x, (x.shape[0], -1)))


def transformer_of(length: int) -> Callable[[list, Tensor], Tensor]:
    mask = tf.constant(np.triu(np.full((length, length), -1e9, "float32"), 1))

    def norm(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
        return centred * tf.math.rsqrt(variance + NORM_EPSILON) * scale + shift

    def transformer(params: list, tokens: Tensor) -> Tensor:
        batch = tokens.shape[0]
        x = tf.reshape(tf.gather(params[0], tokens) + params[1], (batch * length, -1))
        for block in (params[2:14], params[14:26]):
            h = norm(x, *block[:2])
            q, k, v = (tf.transpose(tf.reshape(h @ w, (batch, length, HEADS, -1)), (0, 2, 1, 3)) for w in block[2:5])
            weights = tf.nn.softmax(tf.matmul(q * q.shape[-1] ** -0.5, k, transpose_b=True) + mask)
            x = x + tf.reshape(tf.transpose(weights @ v, (0, 2, 1, 3)), x.shape) @ block[5]
            x = x + perceptron(block[8:], norm(x, *block[6:8]))
        return norm(x, *params[26:28]) @ params[28]

    return transformer


def chain(_: Arrays, inputs: Arrays) -> Step:
    a = tf.constant(inputs[0])

    def step() -> float:
        x = a
        for _ in range(CHAIN_LENGTH):
            x = x + a
        return x.numpy()[0, 0]

    return step


def train(model: Callable[[list, Tensor], Tensor], weights: Arrays, inputs: Arrays) -> Step:
    """Adam is the fused kernel, one op a parameter, where Keras's optimiser takes a dozen."""
    params = [tf.Variable(w) for w in weights]
    slots = [(tf.Variable(np.zeros_like(w)), tf.Variable(np.zeros_like(w))) for w in weights]
    count = tf.Variable(0.0, trainable=False)
    one, rate, beta1, beta2, epsilon = (tf.constant(c) for c in (1.0, RATE, BETA1, BETA2, EPSILON))

    def update(x: Tensor, labels: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            loss = cross_entropy(model(params, x), labels)
        steps = count.assign_add(one).value()
        power1, power2 = beta1**steps, beta2**steps
        # The kernel adds epsilon before it corrects the bias, and the others add it after.
        scaled_epsilon = epsilon * tf.sqrt(one - power2)
        for p, (m, v), g in zip(params, slots, tape.gradient(loss, params)):
            tf.raw_ops.ResourceApplyAdam(
                var=p.handle,
                m=m.handle,
                v=v.handle,
                beta1_power=power1,
                beta2_power=power2,
                lr=rate,
                beta1=beta1,
                beta2=beta2,
                epsilon=scaled_epsilon,
                grad=tf.convert_to_tensor(g),
            )
        return loss

    return stepping(update, [inputs[0], inputs[1].ravel()])


def sparse(weights: Arrays, inputs: Arrays) -> Step:
    table, rate = tf.Variable(weights[0]), tf.constant(SGD_RATE)

    def update(rows: Tensor, targets: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.math.squared_difference(tf.gather(table, rows), targets))
        gradient = tape.gradient(loss, table)
        tf.raw_ops.ResourceScatterSub(resource=table.handle, indices=gradient.indices, updates=rate * gradient.values)
        return loss

    return stepping(update, inputs)


def per_example(weights: Arrays, inputs: Arrays) -> Step:
    params = [tf.Variable(w) for w in weights]

    def gradient_norm(example: tuple[Tensor, Tensor]) -> Tensor:
        x, label = example
        with tf.GradientTape() as tape:
            loss = cross_entropy(perceptron(params, x[None]), label[None])
        return tf.sqrt(tf.add_n([tf.reduce_sum(tf.square(g)) for g in tape.gradient(loss, params)]))

    return stepping(lambda images, labels: tf.reduce_mean(tf.vectorized_map(gradient_norm, (images, labels))), inputs)


def hvp(weights: Arrays, inputs: Arrays) -> Step:
    params = [tf.Variable(w) for w in weights]

    def product(x: Tensor, labels: Tensor, *direction: Tensor) -> Tensor:
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                loss = cross_entropy(perceptron(params, x), labels)
            gradients = inner.gradient(loss, params)
        return tf.add_n([tf.reduce_sum(tf.square(p)) for p in outer.gradient(gradients, params, list(direction))])

    return stepping(product, inputs)


serve(
    f"Python TensorFlow {tf.__version__}",
    {
        "op": chain,
        "tiny": lambda weights, inputs: train(perceptron, weights, inputs),
        "mlp": lambda weights, inputs: train(perceptron, weights, inputs),
        "cnn": lambda weights, inputs: train(convnet, weights, inputs),
        "transformer": lambda weights, inputs: train(transformer_of(inputs[0].shape[1]), weights, inputs),
        "sparse": sparse,
        "per-example": per_example,
        "hvp": hvp,
    },
)

"""The workloads in eager PyTorch, with its fused Adam, attention and layer norm."""

from typing import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from serve import CHAIN_LENGTH, HEADS, NORM_EPSILON, RATE, SGD_RATE, Arrays, Step, serve

# TensorFlow and XLA do this by default.
torch.set_flush_denormal(True)


def load(arrays: Arrays) -> list[Tensor]:
    return [torch.from_numpy(a).long() if a.dtype == "int32" else torch.from_numpy(a) for a in arrays]


def perceptron(params: list[Tensor], x: Tensor) -> Tensor:
    for i in range(0, len(params) - 2, 2):
        x = F.relu(torch.addmm(params[i + 1], x, params[i]), inplace=True)
    return torch.addmm(params[-1], x, params[-2])


def convnet(params: list[Tensor], x: Tensor) -> Tensor:
    # The images stay channels-last in memory, which is PyTorch's faster layout on a CPU.
    x = x.permute(0, 3, 1, 2)
    for i in (0, 2):
        x = F.max_pool2d(F.relu(F.conv2d(x, params[i], params[i + 1], padding=1), inplace=True), 2)
    return perceptron(params[4:], x.permute(0, 2, 3, 1).flatten(1))


def transformer(params: list[Tensor], tokens: Tensor) -> Tensor:
    batch, length = tokens.shape
    x = (F.embedding(tokens, params[0]) + params[1]).flatten(0, 1)

    def norm(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        return F.layer_norm(x, scale.shape, scale, shift, NORM_EPSILON)

    for block in (params[2:14], params[14:26]):
        h = norm(x, *block[:2])
        q, k, v = ((h @ w).view(batch, length, HEADS, -1).transpose(1, 2) for w in block[2:5])
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).reshape(x.shape) @ block[5]
        x = x + perceptron(block[8:], norm(x, *block[6:8]))
    return norm(x, *params[26:28]) @ params[28]


def chain(_: Arrays, inputs: Arrays) -> Step:
    (a,) = load(inputs)

    def step() -> float:
        x = a
        for _ in range(CHAIN_LENGTH):
            x = x + a
        return x.numpy()[0, 0]

    return step


def descend(optimizer: torch.optim.Optimizer, loss_of: Callable[[], Tensor]) -> Step:
    def step() -> float:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def training(model: Callable[[list[Tensor], Tensor], Tensor]) -> Callable[[Arrays, Arrays], Step]:
    def laid_out(p: Tensor) -> Tensor:
        return p.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last) if p.ndim == 4 else p

    def setup(weights: Arrays, inputs: Arrays) -> Step:
        params = [laid_out(p).requires_grad_() for p in load(weights)]
        x, labels = load(inputs)
        labels = labels.flatten()
        return descend(torch.optim.Adam(params, RATE, fused=True), lambda: F.cross_entropy(model(params, x), labels))

    return setup


def sparse(weights: Arrays, inputs: Arrays) -> Step:
    table = load(weights)[0].requires_grad_()
    rows, targets = load(inputs)
    optimizer = torch.optim.SGD([table], SGD_RATE)
    return descend(optimizer, lambda: F.mse_loss(F.embedding(rows, table, sparse=True), targets, reduction="sum"))


def per_example(weights: Arrays, inputs: Arrays) -> Step:
    params, (images, labels) = load(weights), load(inputs)

    def loss_of(params: list[Tensor], x: Tensor, label: Tensor) -> Tensor:
        return F.cross_entropy(perceptron(params, x[None]), label[None])

    gradients = torch.func.vmap(torch.func.grad(loss_of), in_dims=(None, 0, 0))

    def step() -> float:
        norms = (torch.linalg.vector_norm(g, dim=tuple(range(1, g.ndim))) for g in gradients(params, images, labels))
        return sum(norm.square() for norm in norms).sqrt().mean().item()

    return step


def hvp(weights: Arrays, inputs: Arrays) -> Step:
    params = [p.requires_grad_() for p in load(weights)]
    x, labels, *direction = load(inputs)

    def step() -> float:
        gradients = torch.autograd.grad(F.cross_entropy(perceptron(params, x), labels), params, create_graph=True)
        return sum(p.square().sum() for p in torch.autograd.grad(gradients, params, direction)).item()

    return step


serve(
    f"PyTorch {torch.__version__}",
    {
        "op": chain,
        "tiny": training(perceptron),
        "mlp": training(perceptron),
        "cnn": training(convnet),
        "transformer": training(transformer),
        "sparse": sparse,
        "per-example": per_example,
        "hvp": hvp,
    },
)

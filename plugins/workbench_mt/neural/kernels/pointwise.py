"""GELU, and the gradient of a bias."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from workbench_mt.kernel import kernel
from workbench_mt.lanes import LANES, exp, if_below, load, maximum, store
from workbench_mt.neural.kernels.calling import BLOCK, blocks, share_out


@kernel
def _activate(start: int, stop: int, x: np.ndarray, out: np.ndarray, keeps_slopes: bool) -> None:
    """With the normal tail of Abramowitz and Stegun's 26.2.17, which is within 1 in 10⁷."""
    end = stop * x.shape[1]
    for at in range(start * x.shape[1], end, LANES):
        count = min(LANES, end - at)
        value = load(x, at, count)
        t = 1 / (1 + 0.2316419 * maximum(value, 0 - value))
        series = ((1.330274429 * t - 1.821255978) * t + 1.781477937) * t - 0.356563782
        density = exp(value * value * -0.5) * 0.3989422804
        tail = (series * t + 0.319381530) * t * density
        share = if_below(value, 0, tail, 1 - tail)
        store(out, at, count, value * share)
        if keeps_slopes:
            store(x, at, count, share + value * density)


class _Gelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        is_training = ctx.needs_input_grad[0]
        out = torch.empty_like(x) if is_training else x
        share_out(_activate, len(x), x, out, is_training)
        ctx.save_for_backward(x)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return ctx.saved_tensors[0].detach().mul_(gradient)


def gelu(x: Tensor) -> Tensor:
    """Uses `x` up: its memory keeps the slopes for one backward pass, or else the result."""
    return _Gelu.apply(x.flatten(0, -2)).view(x.shape)


@kernel
def _add_rows(start: int, stop: int, x: np.ndarray, sums: np.ndarray) -> None:
    width = x.shape[1]
    for i in range(start * BLOCK, min(len(x), stop * BLOCK)):
        for c in range(0, width, LANES):
            to, count = i // BLOCK * width + c, width - c
            store(sums, to, count, load(sums, to, count) + load(x, i * width + c, count))


def sum_of_rows(x: Tensor) -> Tensor:
    """`x.sum(0)` in float32."""
    parts = torch.zeros(blocks(x), x.shape[1])
    share_out(_add_rows, blocks(x), x.contiguous(), parts)
    return parts.sum(0)

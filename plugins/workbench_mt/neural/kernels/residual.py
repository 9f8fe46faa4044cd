"""Dropout, the residual sum and the next layer norm, in one pass over memory.

Shapes: N slots, D width.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from workbench_mt.kernel import inlined, kernel
from workbench_mt.lanes import LANES, counting_from, if_below, load, spread, store, total
from workbench_mt.neural.kernels.calling import BLOCK, blocks, share_out

_NO_DRAWS = torch.empty(0, 0, dtype=torch.uint8)


@inlined
def _dropped(lanes: Any, draws: np.ndarray, threshold: int, at: int, count: int) -> Any:
    if not len(draws):
        return lanes
    return lanes * if_below(load(draws, at, count), threshold, 0, 256 / (256 - threshold))


@kernel
def _forward(
    start: int,
    stop: int,
    x: np.ndarray,
    branch: np.ndarray,
    draws: np.ndarray,
    threshold: int,
    gain: np.ndarray,
    shift: np.ndarray,
    epsilon: float,
    summed: np.ndarray,
    normed: np.ndarray,
    moments: np.ndarray,
) -> None:
    width = x.shape[1]
    for i in range(start, stop):
        sums = squares = spread(0)
        for c in range(0, width, LANES):
            at, count = i * width + c, width - c
            value = load(x, at, count)
            value += _dropped(load(branch, at, count), draws, threshold, at, count)
            store(summed, at, count, value)
            sums += value
        mean = total(sums) / width
        for c in range(0, width, LANES):
            value = load(summed, i * width + c, width - c) - mean
            squares += if_below(counting_from(c), width, value * value, 0)
        scale = 1 / np.sqrt(total(squares) / width + epsilon)
        moments[i, 0], moments[i, 1] = mean, scale
        for c in range(0, width, LANES):
            at, count = i * width + c, width - c
            value = (load(summed, at, count) - mean) * scale
            store(normed, at, count, value * load(gain, c, count) + load(shift, c, count))


@kernel
def _backward(
    start: int,
    stop: int,
    summed: np.ndarray,
    moments: np.ndarray,
    draws: np.ndarray,
    threshold: int,
    gain: np.ndarray,
    of_summed: np.ndarray,
    of_normed: np.ndarray,
    of_x: np.ndarray,
    of_branch: np.ndarray,
    of_gain: np.ndarray,
    of_shift: np.ndarray,
) -> None:
    """For some blocks of rows, each of which has its own row of `of_gain` and `of_shift`."""
    width = summed.shape[1]
    for i in range(start * BLOCK, min(len(summed), stop * BLOCK)):
        mean, scale, sums, tilts = moments[i, 0], moments[i, 1], spread(0), spread(0)
        for c in range(0, width, LANES):
            at, to, count = i * width + c, i // BLOCK * width + c, width - c
            value, slope = (load(summed, at, count) - mean) * scale, load(of_normed, at, count)
            store(of_gain, to, count, load(of_gain, to, count) + slope * value)
            store(of_shift, to, count, load(of_shift, to, count) + slope)
            slope *= load(gain, c, count)
            sums, tilts = sums + slope, tilts + slope * value
        level, tilt = total(sums) / width, total(tilts) / width
        for c in range(0, width, LANES):
            at, count = i * width + c, width - c
            value = (load(summed, at, count) - mean) * scale
            slope = load(of_normed, at, count) * load(gain, c, count) - level - value * tilt
            slope = slope * scale + load(of_summed, at, count)
            store(of_x, at, count, slope)
            store(of_branch, at, count, _dropped(slope, draws, threshold, at, count))


class _AddAndNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *given: Any) -> tuple[Tensor, Tensor]:
        x, branch, draws, ctx.threshold, gain, _, _ = given
        summed, normed = torch.empty_like(x), torch.empty_like(branch)
        moments = x.new_empty(len(x), 2)
        share_out(_forward, len(x), *given, summed, normed, moments)
        ctx.save_for_backward(summed, moments, draws, gain)
        return summed, normed

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        summed, moments, draws, gain = ctx.saved_tensors
        of_outputs = [gradient.contiguous() for gradient in gradients]
        of_inputs = [torch.empty_like(gradient) for gradient in of_outputs]
        parts = gain.new_zeros(2, blocks(summed), len(gain))
        saved = summed, moments, draws, ctx.threshold, gain
        share_out(_backward, blocks(summed), *saved, *of_outputs, *of_inputs, *parts)
        return *of_inputs, None, None, *parts.sum(1), None


def add_and_norm(
    x: Tensor, branch: Tensor, draws: Tensor | None, threshold: int, norm: torch.nn.LayerNorm
) -> tuple[Tensor, Tensor]:
    """`x` plus the branch under dropout; and the norm of that, in the branch's type."""
    given = (x, branch, _NO_DRAWS if draws is None else draws)
    flat = (each.flatten(0, -2).contiguous() for each in given)
    summed, normed = _AddAndNorm.apply(*flat, threshold, norm.weight, norm.bias, norm.eps)
    return summed.view(x.shape), normed.view(x.shape)

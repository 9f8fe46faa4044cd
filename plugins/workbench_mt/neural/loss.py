"""The output layer and its cross-entropy, a chunk of positions at a time.

Logits are the largest array in training. Each chunk's gradient is taken while its logits are at
hand, so they never exist all at once.

Shapes: N predicted positions, C of them in a chunk, V vocabulary, D width.
"""

import math
from typing import Any

import torch
from torch import Tensor

from workbench_mt.corpus.store import PAD
from workbench_mt.neural.batches import Batch
from workbench_mt.neural.kernels.calling import share_out, suits_kernels
from workbench_mt.neural.kernels.softmax import logits_to_errors
from workbench_mt.neural.model import Network
from workbench_mt.neural.products import product, working_type

_CHUNK_LOGITS = {"cpu": 2**22, "cuda": 2**26}
_SMALLEST_CHUNK = 1024


def batch_loss(network: Network, batch: Batch, smoothing: float = 0.0) -> Tensor:
    """The loss of a packed batch without dropout, summed over its targets."""
    source, target, predicted, labels = on_device(batch, network.embedding.device)
    return cross_entropy(network(source, target, predicted), network.embedding, labels, smoothing)


def on_device(batch: Batch, device: torch.device) -> list[Tensor]:
    """The batch's four arrays. From pinned memory, the copy does not wait for the device."""
    tensors = [torch.from_numpy(array) for array in batch[:4]]
    if device.type == "cpu":
        return tensors
    return [tensor.pin_memory().to(device, non_blocking=True) for tensor in tensors]


def cross_entropy(states: Tensor, embedding: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Equal to torch's summed `cross_entropy` of `states @ embedding.T`, ignoring `PAD` labels."""
    is_ignored = labels == PAD
    # A state of zeros gives no gradient, and the loss of a uniform guess.
    states = states.float().masked_fill(is_ignored.unsqueeze(1), 0)
    loss = _Unsmoothed.apply(states, embedding, labels, 1 - smoothing)
    loss = loss - math.log(len(embedding)) * is_ignored.sum()
    if smoothing:
        # The uniform part of the target needs only the mean logit, which needs no logits.
        loss = loss - smoothing * (states.sum(0) * embedding.mean(0)).sum()
    return loss


def _losses_and_errors(logits: Tensor, labels: Tensor, confidence: float) -> tuple[Tensor, Tensor]:
    """(C, V) -> each position's loss, (C,), and its gradient, (C, V). Overwrites the logits."""
    if suits_kernels(logits.device):
        losses = torch.empty(len(labels))
        share_out(logits_to_errors, len(labels), logits, labels, confidence, losses)
        return losses, logits
    wanted = labels.unsqueeze(1)
    losses = logits.amax(1).float() - confidence * logits.gather(1, wanted).squeeze(1).float()
    errors = torch.softmax(logits, 1, dtype=torch.float32)
    # logsumexp is any logit less its log probability; the largest cannot underflow.
    losses -= errors.amax(1).log()
    errors.scatter_add_(1, wanted, losses.new_full(wanted.shape, -confidence))
    return losses, logits.copy_(errors)


class _Unsmoothed(torch.autograd.Function):
    """The sum over positions of logsumexp(logits) - confidence * logits[label]."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, embedding: Tensor, labels: Tensor, confidence: float
    ) -> Tensor:
        dtype = working_type(states)
        chunk = max(_SMALLEST_CHUNK, _CHUNK_LOGITS[states.device.type] // len(embedding))
        is_training = ctx.needs_input_grad[0]
        if is_training:
            ctx.gradients = torch.empty_like(states), torch.zeros_like(embedding)
        states, embedding = states.to(dtype), embedding.to(dtype)
        total = states.new_zeros((), dtype=torch.float32)
        for start in range(0, len(states), chunk):
            part, wanted = states[start : start + chunk], labels[start : start + chunk]
            losses, errors = _losses_and_errors(product(part, embedding.T), wanted, confidence)
            total += losses.sum()
            if is_training:
                ctx.gradients[0][start : start + chunk] = product(errors, embedding)
                ctx.gradients[1].add_(product(errors.T, part))
        return total

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, None, None]:
        of_states, of_embedding = ctx.gradients
        return of_states.mul_(scale), of_embedding.mul_(scale), None, None

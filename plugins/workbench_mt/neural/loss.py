"""The output layer and its cross-entropy, a chunk of positions at a time.

Logits are the largest array in training. Each chunk's gradient is taken while its logits are at
hand, so they never exist all at once.

Shapes: N predicted positions, C of them in a chunk, V vocabulary, D width.
"""

from typing import Any

import torch
from torch import Tensor

from workbench_mt.neural.batches import Batch
from workbench_mt.neural.model import Network
from workbench_mt.neural.products import product

_CHUNK_LOGITS = {"cpu": 2**21, "cuda": 2**26}
_SMALLEST_CHUNK = 128


def batch_loss(network: Network, batch: Batch, smoothing: float = 0.0) -> Tensor:
    """The loss of a packed batch, summed over its targets."""
    count = batch.target_tokens
    source, target, predicted, labels = (
        torch.from_numpy(array).to(network.embedding.device, non_blocking=True)
        for array in (batch.source, batch.target, batch.predicted[:count], batch.labels[:count])
    )
    return cross_entropy(network(source, target, predicted), network.embedding, labels, smoothing)


def cross_entropy(states: Tensor, embedding: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Equal to torch's summed `cross_entropy` of the logits `states @ embedding.T`."""
    states = states.float()
    loss = _Unsmoothed.apply(states, embedding, labels, 1 - smoothing)
    if smoothing:
        # The uniform part of the target needs only the mean logit, which needs no logits.
        loss = loss - smoothing * (states.sum(0) * embedding.mean(0)).sum()
    return loss


class _Unsmoothed(torch.autograd.Function):
    """The sum over positions of logsumexp(logits) - confidence * logits[label]."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, embedding: Tensor, labels: Tensor, confidence: float
    ) -> Tensor:
        kind = states.device.type
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else states.dtype
        chunk = max(_SMALLEST_CHUNK, _CHUNK_LOGITS[kind] // len(embedding))
        is_training = ctx.needs_input_grad[0]
        if is_training:
            ctx.gradients = torch.empty_like(states), torch.zeros_like(embedding)
        states, embedding = states.to(dtype), embedding.to(dtype)
        total = states.new_zeros((), dtype=torch.float32)
        for start in range(0, len(states), chunk):
            part, wanted = states[start : start + chunk], labels[start : start + chunk, None]
            logits = product(part, embedding.T).float()  # (C, V)
            loss = logits.amax(1) - confidence * logits.gather(1, wanted).squeeze(1)
            probabilities = torch.softmax(logits, 1, out=logits)
            # logsumexp is any logit less its log probability; the largest cannot underflow.
            total += (loss - probabilities.amax(1).log()).sum()
            if is_training:
                errors = probabilities.scatter_add_(
                    1, wanted, loss.new_full(wanted.shape, -confidence)
                )
                errors = errors.to(dtype)
                ctx.gradients[0][start : start + chunk] = product(errors, embedding)
                ctx.gradients[1].add_(product(errors.T, part))
        return total

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, None, None]:
        of_states, of_embedding = ctx.gradients
        return of_states.mul_(scale), of_embedding.mul_(scale), None, None

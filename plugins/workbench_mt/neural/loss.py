"""The output layer and its cross-entropy, a chunk of positions at a time.

Logits are the largest array in training. Each chunk's gradient is taken while its logits are at
hand, so they never exist all at once.

Shapes: P passes, N predicted positions, C of them in a chunk, V vocabulary, D width.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from workbench_mt.corpus.store import PAD
from workbench_mt.neural.batches import Batch
from workbench_mt.neural.fusing import fusible
from workbench_mt.neural.kernels.calling import share_out, suits_kernels
from workbench_mt.neural.kernels.softmax import logits_to_errors
from workbench_mt.neural.model import Network
from workbench_mt.neural.products import product, working_type

_CHUNK_LOGITS = {"cpu": 2**22, "cuda": 2**27}
_SIDES_MULTIPLE = {"cpu": 1, "cuda": 128}
"""A GPU's fastest products need aligned rows, so impossible words fill up the vocabulary."""
_SMALLEST_CHUNK = 1024


def batch_loss(network: Network, batch: Batch, smoothing: float = 0.0) -> Tensor:
    """The loss of a packed batch without dropout, summed over its targets."""
    source, target, predicted, labels = on_device(batch, network.embedding.device)
    states = network(source, target, predicted).unsqueeze(0)
    return cross_entropy(states, network.embedding, labels, smoothing)


def on_device(batch: Batch, device: torch.device) -> list[Tensor]:
    """The batch's four arrays. From pinned memory, the copy does not wait for the device."""
    tensors = [torch.from_numpy(array) for array in batch[:4]]
    if device.type == "cpu":
        return tensors
    return [tensor.pin_memory().to(device, non_blocking=True) for tensor in tensors]


def cross_entropy(
    states: Tensor, embedding: Tensor, labels: Tensor, smoothing: float, consistency: float = 0.0
) -> Tensor:
    """Torch's summed `cross_entropy` of `states @ embedding.T`, ignoring `PAD` labels.

    States are (P, N, D), and the loss is the mean over the passes. With `consistency`, there are
    two, and it is half the loss of R-Drop (Liang et al., 2021) with that as its alpha.
    """
    is_ignored = labels == PAD
    # A state of zeros gives no gradient, and the loss of a uniform guess.
    states = states.float().masked_fill(is_ignored.unsqueeze(1), 0)
    loss = _Unsmoothed.apply(states, embedding, labels, 1 - smoothing, consistency)
    if smoothing:
        # The uniform part of the target needs only the mean logit, which needs no logits.
        loss = loss - smoothing * (states.sum((0, 1)) * embedding.mean(0)).sum()
    return loss / len(states) - math.log(len(embedding)) * is_ignored.sum()


def _losses_and_errors(logits: Tensor, labels: Tensor, confidence: float) -> tuple[Tensor, Tensor]:
    """(C, V) -> each position's loss, (C,), and its gradient, (C, V). May overwrite the logits."""
    if suits_kernels(logits.device):
        losses = torch.empty(len(labels))
        share_out(logits_to_errors, len(labels), logits, labels, confidence, losses)
        return losses, logits
    wanted = labels.unsqueeze(1)
    errors, own = _probabilities(logits, wanted)
    # logsumexp is any logit less its log probability.
    losses = (1 - confidence) * logits.gather(1, wanted).float() - own
    return losses.squeeze(1), errors.scatter_(1, wanted, (own.exp() - confidence).to(errors.dtype))


@fusible
def _probabilities(logits: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """All of them in the logits' type, and the logs of those that are wanted in fp32."""
    logs = torch.log_softmax(logits, 1, dtype=torch.float32)
    own = logs.gather(1, wanted)
    return logs.exp_().to(logits.dtype), own


@fusible
def _disagreement(logits: Tensor, weight: float) -> tuple[Tensor, Tensor]:
    """(2, C, V) -> the weighted mean of the two KL divergences, summed, and its gradient."""
    shares = torch.softmax(logits, 2, dtype=torch.float32)
    gap = (logits[0].float() - logits[1]).mul_(weight / 2)
    apart = (shares[0] - shares[1]).mul_(weight / 2)
    weighted = shares * gap
    means = weighted.sum(2, keepdim=True)
    gradient = weighted.addcmul_(shares, means, value=-1).add_(apart)
    gradient[1].neg_()
    # The normalisers cancel, since the two distributions have equal sums.
    return (means[0] - means[1]).sum(), gradient


class _Unsmoothed(torch.autograd.Function):
    """The sum over passes and positions of logsumexp(logits) - confidence * logits[label]."""

    @staticmethod
    def forward(
        ctx: Any,
        states: Tensor,
        embedding: Tensor,
        labels: Tensor,
        confidence: float,
        consistency: float,
    ) -> Tensor:
        dtype, (passes, count, width) = working_type(states), states.shape
        size, multiple = len(embedding), _SIDES_MULTIPLE[states.device.type]
        chunk = max(_SMALLEST_CHUNK, _CHUNK_LOGITS[states.device.type] // size) // passes
        chunk -= chunk % multiple
        is_training = ctx.needs_input_grad[0]
        if is_training:
            ctx.gradients = torch.empty_like(states), torch.zeros_like(embedding)
        states, embedding = states.to(dtype), embedding.to(dtype)
        if size % multiple:
            embedding = functional.pad(embedding, (0, 0, 0, -size % multiple))
        total = states.new_zeros((), dtype=torch.float32)
        for start in range(0, count, chunk):
            here = slice(start, start + chunk)
            part = states[:, here].flatten(0, 1)
            logits = product(part, embedding.T)
            logits[:, size:] = torch.finfo(dtype).min
            if consistency:
                divergence, pull = _disagreement(logits.unflatten(0, (2, -1)), consistency)
            losses, errors = _losses_and_errors(logits, labels[here].repeat(passes), confidence)
            total += losses.sum()
            if consistency:
                total += divergence
                errors += pull.flatten(0, 1)
            if is_training:
                ctx.gradients[0][:, here] = product(errors, embedding).view(passes, -1, width)
                ctx.gradients[1].add_(product(errors.T, part)[:size])
        return total

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        of_states, of_embedding = ctx.gradients
        return of_states.mul_(scale), of_embedding.mul_(scale), None, None, None

"""The word translation model (Zhang et al., 2021, section 4), and how it is trained and measured.

Pairs are (N, 2) ids in the vocabulary. Shapes: B pairs in a batch, V vocabulary, D width.
"""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from workbench_mt.neural.products import Linear, fixed_layer
from workbench_mt.probe.stages import ProbeSettings

_GAIN = 6.0
"""The hidden layer's usual norm at the start, times that of an embedding."""
_VALID_STEPS = 10
_MEASURED_AT_ONCE = 512


class Measures(NamedTuple):
    ppl: float
    precision_at_1: float
    precision_at_5: float


def pooled(folds: Sequence[Measures]) -> Measures:
    """The measures of equally many pairs from each fold, taken together."""
    ppls, firsts, fifths = zip(*folds, strict=True)
    return Measures(math.prod(ppl ** (1 / len(ppls)) for ppl in ppls), fmean(firsts), fmean(fifths))


class WordTranslator(nn.Module):
    """`W2 ReLU(W1 v + b1) + b2`, between a frozen embedding and its transpose (equation 1).

    The paper gives no starting point. From torch's own, SGD stalls for thousands of updates, and
    for longer the smaller the embedding is. Here the hidden layer starts as the positive and the
    negative half of the centred input, scaled to suit the embedding, and
    the output starts as a uniform guess.
    """

    def __init__(self, embedding: Tensor, sources: Tensor, dropout: float) -> None:
        super().__init__()
        width = embedding.shape[1]
        self.embedding = embedding
        self.layers = nn.Sequential(
            first := Linear(width, 2 * width),
            nn.ReLU(),
            nn.Dropout(dropout),
            second := Linear(2 * width, width),
        ).to(embedding.device)
        inputs = embedding[sources]
        identity = torch.eye(width).to(embedding) * _GAIN / (_spread(inputs) * _spread(embedding))
        with torch.no_grad():
            first.weight.copy_(torch.cat([identity, -identity]))
            first.bias.copy_(-first.weight @ inputs.mean(0))
            second.weight.zero_()
            second.bias.zero_()

    def forward(self, sources: Tensor) -> Tensor:
        """(B,) -> (B, D), whose products with the embedding are the logits."""
        return self.layers(self.embedding[sources])

    @torch.no_grad()
    def measure(self, pairs: Tensor) -> Measures:
        """A pair counts toward precision at k if fewer than k other entries score as high."""
        self.eval()
        loss, ranks = 0.0, []
        for part in pairs.split(_MEASURED_AT_ONCE):
            logits = self(part[:, 0]) @ self.embedding.T  # (B, V)
            loss += functional.cross_entropy(logits, part[:, 1], reduction="sum").item()
            ranks.append((logits >= logits.gather(1, part[:, 1:])).sum(1))
        first, fifth = ((torch.cat(ranks) <= k).sum().item() / len(pairs) for k in (1, 5))
        return Measures(torch.tensor(loss / len(pairs)).exp().item(), first, fifth)


def _spread(vectors: Tensor) -> float:
    """The mean distance from the centre, or 1 if all are the same."""
    return (vectors - vectors.mean(0)).norm(dim=1).mean().item() or 1.0


def _batches(pairs: Tensor, size: int) -> Iterator[Tensor]:
    """Endless passes. A pass's last few pairs are skipped, since they would be a small batch."""
    size = min(size, len(pairs))
    while True:
        order = torch.randperm(len(pairs))
        for start in range(0, len(pairs) - size + 1, size):
            yield pairs[order[start : start + size]]


def fit(
    model: WordTranslator,
    train: Tensor,
    valid: Tensor,
    settings: ProbeSettings,
    dtype: torch.dtype,
    report: Callable[[int, int, float], None],
) -> tuple[int, int]:
    """Leave the model at its best validation point. Returns that step, and the last one.

    `dtype` is that of the products with the vocabulary, which are nearly all of the work.
    `report` gets the step, the one at which patience would run out, and the validation PPL.
    """
    embedding = model.embedding
    to_logits = fixed_layer(embedding, embedding.new_zeros(len(embedding)), dtype)
    to_mean = fixed_layer(embedding.T.contiguous(), embedding.new_zeros(embedding.shape[1]), dtype)
    optimizer = torch.optim.SGD(model.parameters(), settings.learning_rate)
    best_ppl, best_step, best = math.inf, 0, copy.deepcopy(model.state_dict())
    torch.manual_seed(settings.seed)
    for step, batch in enumerate(islice(_batches(train, settings.batch_pairs), settings.steps), 1):
        states = model.train()(batch[:, 0])
        # The gradient of the cross-entropy is the expected embedding less the right one.
        expected = to_mean(to_logits(states.detach()).softmax(1)).float()
        optimizer.zero_grad()
        states.backward((expected - embedding[batch[:, 1]]) / len(batch))
        optimizer.step()
        if step % _VALID_STEPS and step < settings.steps:
            continue
        if (ppl := model.measure(valid).ppl) < best_ppl:
            best_ppl, best_step, best = ppl, step, copy.deepcopy(model.state_dict())
        report(step, end := min(settings.steps, best_step + settings.patience), ppl)
        if step >= end:
            break
    model.load_state_dict(best)
    return best_step, step

"""Batched beam search, by fairseq's rules.

Shapes: B sentences still searching, K beams each, S source slots, t steps so far, D width,
V vocabulary.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from workbench_mt.corpus.store import EOS, PAD, SPECIALS, Ragged
from workbench_mt.neural.datasets import pad
from workbench_mt.neural.model import Network, attention_bias
from workbench_mt.neural.products import product

_BATCH_BEAMS = {"cpu": 512, "cuda": 4096}
_BATCH_TOKENS = {"cpu": 2**14, "cuda": 2**17}
_GROUP = 32


@dataclass(frozen=True, kw_only=True)
class Search:
    """How to search. `languages` are the numbers of the source and target language."""

    languages: tuple[int, int]
    beam: int = 4
    length_penalty: float = 1.0
    length_ratio: float = 2.0
    length_margin: int = 10


class Hypothesis(NamedTuple):
    subwords: list[int]
    log_probability: float
    """Natural, and with that of the closing `</s>`."""
    score: float


class _Cache:
    """One layer's keys and values, (t, B*K, 2D). Beams are reordered in the copy that grows it."""

    def __init__(self) -> None:
        self.past: Tensor | None = None
        self.parents: Tensor | None = None

    def __call__(self, newest: Tensor) -> Tensor:
        newest = newest.flatten(0, 1)
        steps = 0 if self.past is None else len(self.past)
        grown = newest.new_empty(steps + 1, *newest.shape)
        if self.past is not None and self.parents is not None:
            torch.index_select(self.past, 1, self.parents, out=grown[:steps])
        grown[steps] = newest
        self.past = grown
        return grown.transpose(0, 1)


def _best_continuations(scores: Tensor, totals: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` best of `totals[b, k] + scores[b, k, v]` for each b, and their flat (k, v).

    They lie in the `count` groups with the best maxima, so only those groups are sorted.
    """
    sentences, beams, size = scores.shape
    stride = size // _GROUP
    # A group is every stride-th entry, since maxima down columns vectorise best.
    maxima = scores.view(sentences, beams, _GROUP, stride).amax(2) + totals.unsqueeze(2)
    groups = maxima.flatten(1).topk(min(count, beams * stride), sorted=False).indices
    parents = groups // stride
    members = torch.arange(0, size, stride, device=scores.device)
    places = ((parents * size + groups % stride).unsqueeze(2) + members).flatten(1)
    values = scores.flatten(1).gather(1, places).view(sentences, -1, _GROUP)
    values = (values + totals.gather(1, parents).unsqueeze(2)).flatten(1)
    best, chosen = values.topk(min(count, values.shape[1]))
    return best, places.gather(1, chosen)


@torch.inference_mode()
def beam_search(network: Network, source: Tensor, search: Search) -> list[list[Hypothesis]]:
    """Up to `beam` translations of each padded row of `source`, (B, S), best first."""
    device, beam, embedding = source.device, search.beam, network.embedding
    source_language, target_language = torch.tensor(search.languages, device=device)
    positions = torch.arange(network.shape.positions, device=device)
    source_bias = attention_bias((source != PAD).unsqueeze(1))
    x = network.encoder.embed(embedding, source, positions[: source.shape[1]], source_language)
    memories = network.remember(network.encode(x, source_bias))
    limits = (((source != PAD).sum(1) - 1) * search.length_ratio).long() + search.length_margin
    limits = limits.clamp(max=len(positions) - 1)
    output = torch.nn.functional.pad(embedding, (0, 0, 0, -len(embedding) % _GROUP))

    finished: list[list[Hypothesis]] = [[] for _ in source]
    sentences = torch.arange(len(source), device=device)
    counts = torch.zeros_like(sentences)
    tokens = torch.full((len(source), 1, 1), EOS, device=device)  # (B, K, t), with K = 1 at first
    totals = torch.zeros(len(source), 1, device=device)  # (B, K)
    caches = [_Cache() for _ in memories]
    for step, position in enumerate(positions):
        y = network.decoder.embed(embedding, tokens[:, :, -1], position, target_language)
        y = network.decode(y, None, memories, source_bias, caches)
        scores = product(y.flatten(0, 1), output.T).unflatten(0, totals.shape)  # (B, K, V)
        scores[:, :, len(embedding) :] = -torch.inf
        torch.log_softmax(scores, 2, out=scores)
        endings = scores[:, :, EOS].clone()
        scores[:, :, :SPECIALS] = -torch.inf
        is_at_limit = limits <= step
        scores[is_at_limit.nonzero().squeeze(1)] = -torch.inf
        if step:
            scores[:, :, EOS] = endings
        # Twice the beam, so that enough go on even if every beam ends here.
        best, places = _best_continuations(scores, totals, 2 * beam)
        parents, words = places // len(output), places % len(output)

        is_ending = words == EOS
        is_accepted = (is_ending & best.isfinite())[:, :beam]
        is_accepted &= counts.unsqueeze(1) + is_accepted.cumsum(1) <= beam
        counts += is_accepted.sum(1)
        row, rank = is_accepted.nonzero(as_tuple=True)
        ended = sentences[row], tokens[row, parents[row, rank], 1:], best[row, rank]
        for sentence, subwords, total in zip(*(part.tolist() for part in ended), strict=True):
            score = total / (step + 1) ** search.length_penalty
            finished[sentence].append(Hypothesis(subwords, total, score))

        alive = ((counts < beam) & ~is_at_limit).nonzero().squeeze(1)
        if not len(alive):
            break
        best = best.masked_fill(is_ending, -torch.inf)[alive]
        totals, ranks = best.topk(min(beam, best.shape[1]))
        rows = alive.unsqueeze(1)
        # A beam wider than the choice of words has slots that score -inf and hold any id.
        parents, words = parents[rows, ranks], words[rows, ranks].clamp(max=len(embedding) - 1)
        for cache in caches:
            cache.parents = (rows * tokens.shape[1] + parents).flatten()
        tokens = torch.cat([tokens[rows, parents], words.unsqueeze(2)], 2)
        if len(alive) < len(sentences):
            sentences, counts, limits, source_bias, *memories = (
                part.index_select(0, alive)
                for part in (sentences, counts, limits, source_bias, *memories)
            )
    return [sorted(found, key=lambda hypothesis: -hypothesis.score) for found in finished]


def search_text(
    network: Network, text: Ragged, search: Search
) -> Iterator[tuple[int, list[Hypothesis]]]:
    """Each sentence's number and translations, in batches of like length, the longest first.

    An empty sentence has one empty translation. One too long for the position table is cut.
    """
    device, limit = network.embedding.device, network.shape.positions
    lengths = text.lengths
    order = np.argsort(-lengths, kind="stable")
    order, empty = np.split(order, [np.count_nonzero(lengths)])
    while len(order):
        by_tokens = _BATCH_TOKENS[device.type] // min(limit, lengths[order[0]] + 1)
        size = max(1, min(_BATCH_BEAMS[device.type], by_tokens) // search.beam)
        batch, order = order[:size], order[size:]
        source = torch.from_numpy(pad(text, batch, limit)[0]).to(device, torch.int64)
        yield from zip(batch.tolist(), beam_search(network, source, search), strict=True)
    for sentence in empty.tolist():
        yield sentence, [Hypothesis([], 0.0, 0.0)]

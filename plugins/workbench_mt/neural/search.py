"""Batched beam search, by fairseq's rules, and sampling.

Shapes: B sentences still searching, K beams each, V vocabulary.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from workbench_mt.corpus.store import EOS, Ragged
from workbench_mt.neural.datasets import pad
from workbench_mt.neural.decoding import Decoding, Sampling, Search
from workbench_mt.neural.hardware import DTYPES, side_by_side
from workbench_mt.neural.kernels.calling import share_out, suits_kernels
from workbench_mt.neural.kernels.softmax import best_continuations
from workbench_mt.neural.model import Network
from workbench_mt.neural.products import fixed_layer, weights_fixed

_BATCH_BEAMS = {"cpu": 512, "cuda": 4096}
_BATCH_TOKENS = {"cpu": 2**15, "cuda": 2**17}
_BEAMS_MULTIPLE = _GROUP = 32

Ended = tuple[Tensor, Tensor, Tensor]
"""Translations that end at one step: their rows in the batch, subwords and log probabilities."""


class Hypothesis(NamedTuple):
    subwords: list[int]
    log_probability: float
    """Natural, and with that of the closing `</s>`."""
    score: float


def _best_continuations(state: Decoding, totals: Tensor, count: int) -> tuple[Tensor, ...]:
    """Each sentence's `count` best totals after one more step, with their beams and words."""
    if suits_kernels(totals.device):
        scores = state.next_logits()
        best = torch.full((len(scores), count), -torch.inf)
        places = torch.zeros(best.shape, dtype=torch.int64)
        barred = state.barred(scores.shape[2])
        share_out(best_continuations, len(scores), scores, totals, *barred, best, places)
    else:
        scores = state.next_scores()
        best, places = _best_sums(scores, totals, count)
    return best, places // scores.shape[2], places % scores.shape[2]


def _best_sums(scores: Tensor, totals: Tensor, count: int) -> tuple[Tensor, Tensor]:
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


def _beam_search(state: Decoding, beam: int) -> Iterator[Ended]:
    counts = torch.zeros_like(state.sentences)
    totals = torch.zeros(len(counts), 1, device=counts.device)  # (B, K)
    while True:
        # Twice the beam, so that enough go on even if every beam ends here.
        best, parents, words = _best_continuations(state, totals, 2 * beam)

        is_ending = words == EOS
        is_accepted = (is_ending & best.isfinite())[:, :beam]
        is_accepted &= counts.unsqueeze(1) + is_accepted.cumsum(1) <= beam
        counts += is_accepted.sum(1)
        row, rank = is_accepted.nonzero(as_tuple=True)
        yield state.sentences[row], state.tokens[row, parents[row, rank], 1:], best[row, rank]

        is_over = (counts >= beam) | state.is_at_limit
        if not (count := len(is_over) - int(is_over.sum())):
            return
        # Sentences that are over can add nothing. Some stay, so that few shapes occur.
        alive = is_over.argsort(stable=True)[: count + -count % max(1, _BEAMS_MULTIPLE // beam)]
        best, counts = best.masked_fill(is_ending, -torch.inf)[alive], counts[alive]
        totals, ranks = best.topk(min(beam, best.shape[1]))
        rows = alive.unsqueeze(1)
        # A beam wider than the choice of words has slots that score -inf and hold any id.
        words = words[rows, ranks].clamp(max=state.network.shape.vocabulary_size - 1)
        state.go_on(alive, parents[rows, ranks], words)


def _draw_words(scores: Tensor, chances: Tensor, sampling: Sampling) -> Tensor:
    """(B, K, V) and numbers from 0 to 1, (B, K) -> (B, K)."""
    if sampling.top_k and sampling.top_k < scores.shape[2]:
        least = scores.topk(sampling.top_k, sorted=False).values.amin(2, keepdim=True)
        scores = scores.masked_fill(scores < least, -torch.inf)
    sums = torch.softmax(scores / sampling.temperature, 2).cumsum(2)
    # The first sum that reaches a share above 0 of the last belongs to a word that is possible.
    return torch.searchsorted(sums, (1 - chances).unsqueeze(2) * sums[:, :, -1:]).squeeze(2)


def _sample(state: Decoding, count: int, sampling: Sampling, lines: np.ndarray) -> Iterator[Ended]:
    """A line's draws depend on its number and the seed, and not on the batch."""
    generators = [np.random.default_rng([sampling.seed, line]) for line in lines.tolist()]
    totals = torch.zeros(len(lines), count, device=state.limits.device)  # -inf once ended
    while True:
        scores = state.next_scores()
        parents = torch.arange(count, device=totals.device) % scores.shape[1]
        scores = scores.expand(-1, count, -1)
        drawn = [generators[row].random(count, np.float32) for row in state.sentences.tolist()]
        words = _draw_words(scores, torch.from_numpy(np.stack(drawn)).to(totals.device), sampling)
        totals = totals + scores.gather(2, words.unsqueeze(2)).squeeze(2)
        row, beam = ((words == EOS) & totals.isfinite()).nonzero(as_tuple=True)
        yield state.sentences[row], state.tokens[row, parents[beam], 1:], totals[row, beam]

        totals[row, beam] = -torch.inf
        alive = totals.isfinite().any(1).nonzero().squeeze(1)
        if not len(alive):
            return
        totals = totals[alive]
        state.go_on(alive, parents.expand(len(alive), -1), words[alive])


def _batches(lengths: np.ndarray, limit: int, beam: int, device: str) -> Iterator[np.ndarray]:
    """The numbers of the sentences that are not empty, longest first."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(order):
        by_tokens = _BATCH_TOKENS[device] // min(limit, lengths[order[0]] + 1)
        size = max(1, min(_BATCH_BEAMS[device], by_tokens) // beam)
        size = math.ceil(len(order) / math.ceil(len(order) / size))  # even, for the threads' sake
        yield order[:size]
        order = order[size:]


def _ranked(steps: Iterator[Ended], sentences: int, penalty: float) -> list[list[Hypothesis]]:
    found: list[list[Hypothesis]] = [[] for _ in range(sentences)]
    for ended in steps:
        for row, subwords, total in zip(*(part.tolist() for part in ended), strict=True):
            found[row].append(Hypothesis(subwords, total, total / (len(subwords) + 1) ** penalty))
    return [sorted(each, key=lambda hypothesis: -hypothesis.score) for each in found]


@torch.inference_mode()
def search_text(
    network: Network, text: Ragged, search: Search, first_line: int = 0
) -> Iterator[tuple[int, list[Hypothesis]]]:
    """Each sentence's number and translations, best first; in batches of like length.

    An empty sentence has one empty translation. One too long for the position table is cut.
    """
    embedding, limit, lengths = network.embedding, network.shape.positions, text.lengths
    device, dtype, filling = embedding.device, DTYPES[search.precision], -len(embedding) % _GROUP
    excluded = functional.pad(embedding.new_zeros(len(embedding)), (0, filling), value=-torch.inf)
    output = fixed_layer(functional.pad(embedding, (0, 0, 0, filling)), excluded, dtype)

    @torch.inference_mode()
    def translate(batch: np.ndarray) -> list[list[Hypothesis]]:
        source = torch.from_numpy(pad(text, batch, limit)[0]).to(device, torch.int64)
        state = Decoding(network, output, source, search)
        if search.sampling:
            steps = _sample(state, search.beam, search.sampling, first_line + batch)
        else:
            steps = _beam_search(state, search.beam)
        return _ranked(steps, len(batch), search.length_penalty)

    batches = list(_batches(lengths, limit, search.beam, device.type))
    with weights_fixed(network, dtype), side_by_side(len(batches), device) as each:
        for batch, found in zip(batches, each(translate, batches), strict=True):
            yield from zip(batch.tolist(), found, strict=True)
    for sentence in np.flatnonzero(lengths == 0).tolist():
        yield sentence, [Hypothesis([], 0.0, 0.0)]

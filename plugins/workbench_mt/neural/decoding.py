"""The network run a step at a time, for beam search and sampling.

Keys and values are stored once and never moved: each beam keeps the slots of its own past.

Shapes: B sentences still going, K beams each, S source slots, t steps so far, D width,
V vocabulary, padded with entries that score -inf.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from workbench_mt.corpus.store import EOS, PAD, SPECIALS
from workbench_mt.neural.attention import look_up
from workbench_mt.neural.model import Network


@dataclass(frozen=True, kw_only=True)
class Sampling:
    seed: int
    temperature: float = 1.0
    top_k: int | None = None


@dataclass(frozen=True, kw_only=True)
class Search:
    """How to search. `languages` are the numbers of the source and target language."""

    languages: tuple[int, int]
    beam: int = 4
    length_penalty: float = 1.0
    length_ratio: float = 2.0
    length_margin: int = 10
    precision: str = "fp32"
    sampling: Sampling | None = None
    """Draw `beam` translations at random instead."""


class _Store:
    """One layer's keys and values, (slots, 2D)."""

    def __init__(self) -> None:
        self.rows: Tensor | None = None
        self.used = 0

    def __call__(self, newest: Tensor) -> Tensor:
        newest = newest.flatten(0, 1)
        start, self.used = self.used, self.used + len(newest)
        if self.rows is None or len(self.rows) < self.used:
            grown = newest.new_empty(2 * self.used + 32 * len(newest), newest.shape[1])
            if self.rows is not None:
                grown[:start] = self.rows[:start]
            self.rows = grown
        self.rows[start : self.used] = newest
        return self.rows


class Decoding:
    """Translations in the making of the padded rows of `source`, (B, S)."""

    def __init__(
        self, network: Network, output: Callable[[Tensor], Tensor], source: Tensor, search: Search
    ) -> None:
        self.network, self.output, device = network, output, source.device
        source_language, self.language = torch.tensor(search.languages, device=device)
        self.positions = torch.arange(network.shape.positions, device=device)
        self.sentences = torch.arange(len(source), device=device)
        self.is_source = source != PAD
        self.source_slots = torch.arange(source.numel(), device=device).view(source.shape)
        segments = self.is_source * (self.sentences.unsqueeze(1) + 1)
        positions = self.positions[: source.shape[1]]
        x = network.encoder.embed(network.embedding, source, positions, source_language)
        self.memories = network.remember(network.encode(x, segments))
        limits = ((self.is_source.sum(1) - 1) * search.length_ratio).long() + search.length_margin
        self.limits = limits.clamp(max=len(self.positions) - 1)
        self.stores = [_Store() for _ in self.memories]
        self.step = 0
        self.tokens = torch.full((len(source), 1, 1), EOS, device=device)  # (B, K, t + 1); K is 1
        self.past = self.tokens[:, :, :0]  # (B, K, t), slots of the stores

    @property
    def is_at_limit(self) -> Tensor:
        return self.limits <= self.step

    def next_logits(self) -> Tensor:
        """(B, K, V). Call this or `next_scores` once a step."""
        network, (sentences, beams, _) = self.network, self.tokens.shape
        newest = torch.arange(sentences * beams, device=self.past.device) + self.stores[0].used
        self.past = torch.cat([self.past, newest.view(sentences, beams, 1)], 2)
        position = self.positions[self.step]
        y = network.decoder.embed(network.embedding, self.tokens[:, :, -1], position, self.language)
        visible = look_up(self.past.flatten(0, 1), None, 1)
        readable = look_up(self.source_slots, self.is_source, beams)
        return self.output(network.decode(y, visible, self.memories, readable, self.stores))

    def barred(self, size: int) -> tuple[Tensor, Tensor]:
        """Rows, (2, V), with -inf for whatever may not come next; and each sentence's row, (B,)."""
        rows = torch.full((2, size), -torch.inf, device=self.limits.device)
        rows[0, SPECIALS:] = 0
        if self.step:
            rows[:, EOS] = 0
        return rows, self.is_at_limit.long()

    def next_scores(self) -> Tensor:
        """Log probabilities, (B, K, V), with -inf for whatever may not come next."""
        scores = self.next_logits().float()
        rows, kinds = self.barred(scores.shape[2])
        return torch.log_softmax(scores, 2, out=scores).add_(rows[kinds].unsqueeze(1))

    def go_on(self, alive: Tensor, parents: Tensor, words: Tensor) -> None:
        """Keep some sentences, each with new beams, (len(alive), K): an old one and a word."""
        rows = alive.unsqueeze(1)
        self.step += 1
        self.past = self.past[rows, parents]
        self.tokens = torch.cat([self.tokens[rows, parents], words.unsqueeze(2)], 2)
        self.sentences, self.limits, self.source_slots, self.is_source = (
            part[alive] for part in (self.sentences, self.limits, self.source_slots, self.is_source)
        )

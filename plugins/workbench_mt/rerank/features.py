"""Hypotheses in the forms that language models and references want, and their features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from workbench.errors import DataError
from workbench.settings import Source
from workbench_mt.evaluate.escapes import like_references, unescape
from workbench_mt.evaluate.origin import Origin
from workbench_mt.ngram.backoff import LanguageModel, Scores
from workbench_mt.rerank.moses import Lists, read_lists

OWN = "decoder."
"""Begins the names of the decoder's own features, which would otherwise clash with ours."""


@dataclass(frozen=True)
class Candidates:
    """N-best lists, with what is known of where they came from."""

    source: Source
    origin: Origin
    lists: Lists

    @classmethod
    def read(cls, source: Source, origin: Origin, encoding: str) -> "Candidates":
        candidates = cls(
            source, origin, read_lists(source.path, "utf-8" if source.run else encoding)
        )
        origin.require_sentences(len(candidates.lists), candidates.name)
        return candidates

    @property
    def name(self) -> str:
        return self.source.run.name if self.source.run else str(self.source.path)

    @cached_property
    def words(self) -> list[str]:
        """Each hypothesis as plain words, apart by spaces."""
        return unescape(self.lists.texts)

    @property
    def is_sorted(self) -> bool:
        """Whether the first hypothesis of every list has its best total."""
        totals, firsts = self.lists.totals, self.lists.offsets[:-1]
        return bool((np.maximum.reduceat(totals, firsts) == totals[firsts]).all())

    def lines(self, rows: Sequence[int], references: Sequence[Sequence[str]]) -> list[str]:
        """Some hypotheses as they are written out and scored.

        A run's are detokenised by its corpus. A file's stay tokenised, and stay escaped if the
        references are.
        """
        if self.origin.corpus and self.origin.language:
            from workbench_mt.corpus.store import Corpus

            detokenize, language = Corpus(self.origin.corpus).detokenize, self.origin.language
            return [detokenize(self.words[row].split(), language) for row in rows]
        return like_references([self.lists.texts[row] for row in rows], references)

    def features(self, lms: Sequence[Source], own: Sequence[str]) -> dict[str, NDArray[np.float64]]:
        """Columns by name: the decoder's total, ours, and those of its `own` that are asked for."""
        columns = {"decoder": self.lists.totals}
        for number, lm in enumerate(lms, 1):
            scores, suffix = self._score(lm), str(number) if number > 1 else ""
            columns[f"lm{suffix}"] = scores.log10
            columns["length"] = scores.words.astype(np.float64)
            columns[f"unknown{suffix}"] = scores.unknown.astype(np.float64)
        columns["position"] = (
            1.0 + np.arange(len(self.words)) - self.lists.offsets[self.lists.sentences]
        )
        return columns | {OWN + name: self.lists.feature(name) for name in own}

    def _score(self, lm: Source) -> Scores:
        model = LanguageModel(lm.path)
        scores = model.score(self.words)
        if self.words != self.lists.texts:  # the model's text may have been escaped, too
            scores = min(scores, model.score(self.lists.texts), key=lambda s: s.unknown.sum())
        unknown, words = scores.unknown.sum(), scores.words.sum()
        corpora = lm.run.inputs.get("corpus", ()) if lm.run else ()
        # With one corpus behind both, unknown words show a poor translator and not a mismatch.
        if 2 * unknown > words and all(corpus.folder != self.origin.corpus for corpus in corpora):
            raise DataError(
                f"{unknown / words:.0%} of the words in {self.name} are unknown to "
                f"{lm.run.name if lm.run else lm.path}; build the model from text in the same "
                "language and tokenisation, with --lowercase if the case differs."
            )
        return scores

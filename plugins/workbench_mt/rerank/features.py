"""N-best lists with their origin: their features, and their lines as they are written out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.errors import DataError
from workbench.settings import Source
from workbench_mt.evaluate.escapes import like_references, unescape
from workbench_mt.evaluate.origin import Origin
from workbench_mt.lineage import name_of, prepared_corpus, upstream
from workbench_mt.ngram.backoff import LanguageModel, Scores
from workbench_mt.ngram.keys import Ints
from workbench_mt.rerank.entries import Floats
from workbench_mt.rerank.forms import in_form_of
from workbench_mt.rerank.moses import Lists, read_lists
from workbench_mt.rerank.stages import place_in

OWN = "decoder."
"""Begins the names of the decoder's own features, which would otherwise clash with ours."""


def share_a_corpus(lm: Source, origin: Origin) -> bool:
    """Whether a language model was built from the corpus that some translations come from."""
    corpora = map(prepared_corpus, upstream(lm).inputs.get("corpus", ()))
    return any(corpus.folder == origin.corpus for corpus in corpora)


@dataclass(frozen=True)
class Candidates:
    """N-best lists, with what is known of where they came from."""

    source: Source
    origin: Origin
    lists: Lists

    @classmethod
    def read(cls, source: Source, origin: Origin, encoding: str) -> Candidates:
        candidates = cls(
            source, origin, read_lists(source.path, "utf-8" if source.run else encoding)
        )
        found, expected = len(candidates.lists), origin.count_references() or 0
        if found < expected:  # The file may have been cut short, so this is not filled in unasked.
            raise DataError(
                f"{candidates.name} has {found:,} sentences but {origin.references[0].path} has "
                f"{expected:,} lines; if the decoder skipped the last ones, end the lists with "
                f"the line '{expected - 1} ||| ||| ||| 0'."
            )
        origin.require_sentences(found, candidates.name)
        return candidates

    @property
    def name(self) -> str:
        return name_of(self.source)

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

    def tokenized(self, rows: Ints, lines: Sequence[str]) -> Sequence[str]:
        """The words of some hypotheses, given their `lines`."""
        return [self.words[row] for row in rows] if self.source.run else lines

    def features(
        self, lms: Sequence[Source], reverse: Source | None, own: Sequence[str], threads: int
    ) -> Features:
        """The decoder's total, our features, and those of its `own` that are asked for."""
        lists, hit_rates = self.lists, {}
        columns = {"decoder": lists.totals}
        for number, lm in enumerate(lms, 1):
            scores, suffix = self._score(lm, threads), str(number) if number > 1 else ""
            columns[f"lm{suffix}"] = scores.log10
            columns.setdefault("length", scores.words.astype(np.float64))
            columns[f"unknown{suffix}"] = scores.unknown.astype(np.float64)
            hit_rates[f"lm{suffix}"] = scores.hit_rates
        if reverse:
            columns["reverse"] = self._reverse_scores(reverse)
        columns["position"] = 1.0 + np.arange(len(lists.totals)) - lists.offsets[lists.sentences]
        return Features(columns | {OWN + name: lists.feature(name) for name in own}, hit_rates)

    def _score(self, lm: Source, threads: int) -> Scores:
        model = LanguageModel(lm.path, name_of(lm), threads)
        scores = model.score(in_form_of(model, self.lists))
        unknown, words = scores.unknown.sum(), scores.words.sum()
        # With one corpus behind both, unknown words show a poor translator and not a mismatch.
        if 2 * unknown > words and not share_a_corpus(lm, self.origin):
            raise DataError(
                f"{unknown / words:.0%} of the words in {self.name} are unknown to {model.name}; "
                "build the model from text in the same language and tokenisation."
            )
        return scores

    def _reverse_scores(self, reverse: Source) -> Floats:
        assert reverse.run
        number, sizes = place_in(reverse, self.source), reverse.run.results["hypotheses"]
        start = sum(sizes[:number])
        return np.array(reverse.path.read_bytes().split()[start : start + sizes[number]], float)


class Features(NamedTuple):
    columns: dict[str, Floats]
    """By name, with an element for each hypothesis."""
    hit_rates: dict[str, list[float]]
    """For each language model and order, the share of the hypotheses' n-grams that it has."""

"""The `lexicon` stage: align a corpus's training pairs and apply a rule, or take a dictionary."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.errors import DataError
from workbench.records import Cell, Table
from workbench.stage import Context
from workbench_mt.corpus.normalize import base_language
from workbench_mt.corpus.numbering import Numbered
from workbench_mt.corpus.publishing import publish
from workbench_mt.corpus.scripts import in_latin
from workbench_mt.corpus.store import Corpus
from workbench_mt.lexicon import ablations, rules
from workbench_mt.lexicon.align import align
from workbench_mt.lexicon.dictionary import match_dictionary
from workbench_mt.lexicon.stages import LexiconSettings
from workbench_mt.lexicon.store import WITHHELD, Entry, write_lexicon


class Candidates(NamedTuple):
    """Word pairs, with a row for each as in `rules`."""

    pairs: np.ndarray
    counts: np.ndarray
    examples: np.ndarray
    """A training pair that links the two words, or -1."""
    chances: np.ndarray

    def take(self, rows: np.ndarray) -> Candidates:
        return Candidates(*(column[rows] for column in self))

    def entries(self, words: Sequence[str]) -> list[Entry]:
        return [
            Entry(words[first], words[second], count, *both)
            for (first, second), count, _, both in zip(*(c.tolist() for c in self), strict=True)
        ]


Steps = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each step's name: pairs, and which directions of each are left after it."""


def run(settings: LexiconSettings, context: Context) -> Mapping[str, Any]:
    corpus = Corpus(settings.corpus.folder)
    words = list(corpus.words)
    steps: Steps = {}
    running = np.stack([corpus.word_counts(name) for name in corpus.languages])
    if settings.dictionary:
        path, languages = settings.dictionary.path, corpus.languages
        pairs, chances = match_dictionary(path, settings.encoding, languages, words, running)
        running = np.pad(running, [(0, 0), (0, len(words) - len(corpus.words))])
        steps["in the dictionary"] = pairs, chances > 0
        chances = chances * (running[[0, 1], pairs] > 0)
        steps["and in the corpus"] = pairs, chances > 0
        _require_substitutes(
            pairs, chances, f"no word of {path} is in the corpus; check its languages"
        )
        own = Candidates(pairs, np.zeros(len(pairs), np.int64), np.full(len(pairs), -1), chances)
        if settings.dictionary_mode == "replace":
            found = _merge(Candidates(*(column[:0] for column in own)), own)
        else:
            found = _merge(_learn(settings, corpus, context, steps), own)
            steps["together"] = found.pairs, found.chances > 0
    else:
        found = _learn(settings, corpus, context, steps)
        _require_substitutes(
            found.pairs,
            found.chances,
            f"the rule '{settings.rule}' keeps no pair of different words; "
            "give more parallel text, or lower min_count",
        )

    is_entry = found.chances.any(axis=1)
    found = found.take(np.flatnonzero(is_entry)[np.argsort(-found.counts[is_entry], kind="stable")])
    found, withheld = _ablate(settings, found, words, running, steps)
    if withheld:
        write_lexicon(context.folder / WITHHELD, withheld, corpus.languages)
    entries = found.entries(words)
    write_lexicon(context.main_file("lexicon.tsv"), entries, corpus.languages)
    context.record("lexicon", _entries_table(entries, found.examples, corpus))

    rows: list[list[Cell]] = []
    sizes, coverage = {}, {}
    for side, language in enumerate(corpus.languages):
        for step, (pairs, is_left) in steps.items():
            left = np.unique(pairs[is_left[:, side], side])
            sizes[language] = len(left)
            coverage[language] = round(float(running[side, left].sum() / running[side].sum()), 4)
            rows.append(
                [language, step, int(is_left[:, side].sum()), len(left), coverage[language]]
            )
    publish(context, "steps", Table(["language", "step", "pairs", "words", "coverage"], rows))
    results = {"entries": len(entries), "words": sizes, "coverage": coverage}
    return results | ({"withheld": len(withheld)} if withheld else {})


def _ablate(
    settings: LexiconSettings,
    found: Candidates,
    words: Sequence[str],
    running: np.ndarray,
    steps: Steps,
) -> tuple[Candidates, list[Entry]]:
    """Cap, withhold and shuffle, in that order. Returns what is left, and what is withheld."""
    withheld: list[Entry] = []

    def keep(step: str, rows: np.ndarray) -> Candidates:
        left = found.take(rows)
        _require_substitutes(
            left.pairs, left.chances, f"no pair of different words is {step}; keep more of them"
        )
        steps[step] = left.pairs, left.chances > 0
        return left._replace(chances=rules.rescale(left.pairs, left.chances))

    if most := settings.max_pairs:
        is_common = ablations.commonest(found.pairs, found.counts, running, most)
        found = keep(f"among the {most:,} commonest", is_common)
    if settings.withhold:
        is_withheld = ablations.withheld(found.pairs, words, settings.withhold, settings.seed or 0)
        if not (withheld := found.take(is_withheld).entries(words)):
            raise DataError(f"withhold takes none of the {len(found.pairs):,} pairs; raise it.")
        found = keep("left after withholding", ~is_withheld)
    if settings.shuffle:
        pairs = ablations.shuffled(found.pairs, found.chances, running, settings.seed or 0)
        found = Candidates(pairs, 0 * found.counts, np.full(len(pairs), -1), found.chances)
    return found, withheld


def _learn(settings: LexiconSettings, corpus: Corpus, context: Context, steps: Steps) -> Candidates:
    source, target = (corpus.text("train", language) for language in corpus.languages)
    links = align(
        Numbered(corpus.words, source),
        Numbered(corpus.words, target),
        settings.aligner,
        context.threads,
        lambda share: context.progress(share, 1, "aligning"),
    )
    pairs, counts, examples = rules.count_links(source, target, links)
    chances = _apply_rule(settings, pairs, counts)
    is_frequent = np.stack([counts] * 2, axis=1) >= settings.min_count
    steps["linked"] = pairs, np.ones(pairs.shape, bool)
    steps[f"linked at least {settings.min_count} times"] = pairs, is_frequent
    steps[f"kept by the rule '{settings.rule}'"] = pairs, chances > 0
    return Candidates(pairs, counts, examples, chances)


def _merge(learned: Candidates, own: Candidates) -> Candidates:
    """A row for each distinct pair. Its count and example are those learned, if it has any."""
    both = Candidates(*map(np.concatenate, zip(learned, own, strict=True)))
    _, firsts, rows = np.unique(both.pairs @ [1 << 32, 1], return_index=True, return_inverse=True)
    chances = np.zeros((2, len(firsts), 2))
    is_own = np.arange(len(rows)) >= len(learned.pairs)
    np.maximum.at(chances, (is_own.astype(int), rows), both.chances)
    pairs = both.pairs[firsts]
    return Candidates(
        pairs, both.counts[firsts], both.examples[firsts], rules.extend(pairs, *chances)
    )


def _require_substitutes(pairs: np.ndarray, chances: np.ndarray, cause: str) -> None:
    if not (chances.any(axis=1) & (pairs[:, 0] != pairs[:, 1])).any():
        raise DataError(f"the lexicon would substitute nothing: {cause}.")


def _apply_rule(settings: LexiconSettings, pairs: np.ndarray, counts: np.ndarray) -> np.ndarray:
    assert settings.min_count is not None
    if settings.rule == "paper":
        assert settings.max_translations is not None
        return rules.paper(pairs, counts, settings.min_count, settings.max_translations)
    assert settings.min_share is not None
    return rules.weighted(pairs, counts, settings.min_count, settings.min_share)


def _entries_table(entries: Sequence[Entry], examples: np.ndarray, corpus: Corpus) -> Table:
    """Uyghur columns are followed by their Latin spelling."""
    columns: dict[str, Sequence[Cell]] = {}

    def add_text(name: str, cells: list[str], language: str) -> None:
        columns[name] = cells
        if base_language(language) == "ug":
            columns[f"{name}_latin"] = [in_latin(cell) for cell in cells]

    first, second = corpus.languages
    add_text("word", [entry.first for entry in entries], first)
    add_text("translation", [entry.second for entry in entries], second)
    columns["count"] = [entry.links for entry in entries]
    columns["probability"] = [round(entry.forward, 3) for entry in entries]
    columns["reverse"] = [round(entry.reverse, 3) for entry in entries]
    for name, language in (("example", first), ("example_translation", second)):
        text = corpus.text("train", language)
        sentences = (text.row(index).tolist() if index >= 0 else () for index in examples)
        add_text(name, [" ".join([corpus.words[w] for w in ids]) for ids in sentences], language)
    return Table(list(columns), list(zip(*columns.values(), strict=True)))

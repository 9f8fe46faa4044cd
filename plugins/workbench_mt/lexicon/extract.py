"""The `lexicon` stage: align a corpus's training pairs and apply a rule to the links."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.errors import DataError
from workbench.records import Cell, Table
from workbench.stage import Context
from workbench_mt.corpus.normalize import base_language
from workbench_mt.corpus.scripts import in_latin
from workbench_mt.corpus.store import Corpus
from workbench_mt.lexicon import rules
from workbench_mt.lexicon.align import align
from workbench_mt.lexicon.stages import LexiconSettings
from workbench_mt.lexicon.store import Entry, write_lexicon


def run(settings: LexiconSettings, context: Context) -> Mapping[str, Any]:
    corpus = Corpus(settings.corpus.folder)
    source, target = (corpus.text("train", language) for language in corpus.languages)
    links = align(
        source,
        target,
        settings.aligner,
        context.threads,
        lambda share: context.progress(share, 1, "aligning"),
    )
    pairs, counts, examples = rules.count_links(source, target, links)
    chances = _apply_rule(settings, pairs, counts)

    is_entry = chances.any(axis=1)
    if not (is_entry & (pairs[:, 0] != pairs[:, 1])).any():
        raise DataError(
            f"the lexicon would substitute nothing: the rule '{settings.rule}' keeps no pair of "
            f"different words from {source.rows:,} sentence pairs; "
            "give more parallel text, or lower min_count."
        )
    kept = np.flatnonzero(is_entry)[np.argsort(-counts[is_entry], kind="stable")]
    entries = [
        Entry(corpus.words[first], corpus.words[second], count, *both)
        for (first, second), count, both in zip(
            pairs[kept].tolist(), counts[kept].tolist(), chances[kept].tolist(), strict=True
        )
    ]
    write_lexicon(context.main_file("lexicon.tsv"), entries, corpus.languages)
    context.record("lexicon", _entries_table(entries, examples[kept], corpus))

    steps = {
        "linked": np.ones(pairs.shape, bool),
        f"linked at least {settings.min_count} times": np.stack([counts] * 2, axis=1)
        >= settings.min_count,
        f"kept by the rule '{settings.rule}'": chances > 0,
    }
    rows: list[list[Cell]] = []
    words, coverage = {}, {}
    for side, language in enumerate(corpus.languages):
        running = _count_running_words(corpus, language)
        for step, is_left in steps.items():
            left = np.unique(pairs[is_left[:, side], side])
            words[language] = len(left)
            coverage[language] = round(float(running[left].sum() / running.sum()), 4)
            rows.append(
                [language, step, int(is_left[:, side].sum()), len(left), coverage[language]]
            )
    context.record("steps", Table(["language", "step", "pairs", "words", "coverage"], rows))
    return {"entries": len(entries), "words": words, "coverage": coverage}


def _apply_rule(settings: LexiconSettings, pairs: np.ndarray, counts: np.ndarray) -> np.ndarray:
    assert settings.min_count is not None
    if settings.rule == "paper":
        assert settings.max_translations is not None
        return rules.paper(pairs, counts, settings.min_count, settings.max_translations)
    assert settings.min_share is not None
    return rules.weighted(pairs, counts, settings.min_count, settings.min_share)


def _count_running_words(corpus: Corpus, language: str) -> np.ndarray:
    """How often each word occurs in the text that pre-training reads."""
    counts = np.zeros(len(corpus.words), np.int64)
    for part in ("train", "mono"):
        for chunk in corpus.text(part, language).chunks():
            counts += np.bincount(chunk.values, minlength=len(counts))
    return counts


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
        sentences = (text.row(index).tolist() for index in examples)
        add_text(name, [" ".join([corpus.words[w] for w in ids]) for ids in sentences], language)
    return Table(list(columns), list(zip(*columns.values(), strict=True)))

"""The `prepare` stage: tokenise, filter, learn subwords, and store what is left."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from workbench.errors import DataError
from workbench.files import atomic_path
from workbench.stage import Context
from workbench_mt.corpus import store
from workbench_mt.corpus.lines import write_lines
from workbench_mt.corpus.parts import Parts, Text, read_parts, split_off
from workbench_mt.corpus.publishing import publish
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.report import Report, describe_loss
from workbench_mt.corpus.spacing import Habits
from workbench_mt.corpus.stages import PrepareSettings
from workbench_mt.corpus.subwords import Subwords
from workbench_mt.corpus.tokenize import Tokenizer

_LINES_FOR_HABITS = 20_000
_TOKENIZING_SHARE = 0.6
_NEXT_TO_NOTHING = 0.05
"""Of the distinct training pairs."""


def run(settings: PrepareSettings, context: Context) -> Mapping[str, Any]:
    user_words, warnings = _read_user_words(settings)
    tokenizers = [Tokenizer(name, settings.tokenized, user_words) for name in settings.languages]
    with TemporaryDirectory(
        prefix="scratch", dir=context.folder, ignore_cleanup_errors=True
    ) as scratch:
        parts, words = read_parts(
            settings,
            tokenizers,
            context.threads,
            Path(scratch),
            lambda share: context.progress(_TOKENIZING_SHARE * share, 1, "tokenising"),
        )
        _filter(parts, len(words), settings)

        context.progress(_TOKENIZING_SHARE, 1, "learning subwords")
        training = [*parts["train"], *parts["mono"]]
        alphabetical = np.array(sorted(range(len(words)), key=words.__getitem__), np.int64)
        totals = np.sum([text.count_words(len(words)) for text in training], axis=0)
        learned = _by_frequency(totals, alphabetical)
        subwords = Subwords.learn(
            [words[word] for word in learned.tolist()],
            totals[learned],
            settings.merges,
            settings.min_character_count,
        )
        spellings = subwords.encode(words, context.threads)
        for selection in dict.fromkeys(text.selection for text in training):
            selection.drop_long(spellings.lengths, settings.max_length)
        _require_pairs(parts["train"][0])

        context.progress(0.9, 1, "writing")
        counts = {text.name: text.count_words(len(words)) for text in chain(*parts.values())}
        _write_text(
            parts, words, spellings, _word_order(parts, counts, alphabetical), context.folder
        )
        (context.folder / store.SUBWORD_MODEL).write_bytes(subwords.model)
        manifest = {
            "format": store.FORMAT,
            "languages": settings.languages,
            "max_length": settings.max_length,
            "vocabulary_hash": subwords.content_hash,
            "habits": {
                text.language: asdict(_learn_habits(text, words, settings.tokenized))
                for text in parts["train"]
            },
            "jieba_words": user_words,
        }
        with atomic_path(context.main_file(store.MANIFEST)) as partial:
            partial.write_text(json.dumps(manifest, ensure_ascii=False, indent=1), encoding="utf-8")
        report = Report(parts, words, spellings, counts)
        for name, table in report.tables().items():
            publish(context, name, table)
        warnings += report.warnings(settings.tokenized)
    for warning in warnings:
        print(warning)
    return {
        **report.results(),
        "vocabulary_size": len(subwords.pieces),
        "vocabulary_hash": subwords.content_hash,
        "synthetic": settings.synthetic,
        **({"warnings": warnings} if warnings else {}),
    }


def _read_user_words(settings: PrepareSettings) -> tuple[tuple[tuple[str, int], ...], list[str]]:
    """The words of the jieba dictionary, and a warning about any that can have no effect."""
    if not settings.jieba_dictionary:
        return (), []
    from workbench_mt.corpus.jieba_data import read_user_dictionary

    words, unusable = read_user_dictionary(settings.jieba_dictionary.path, settings.encoding)
    return tuple(words), [
        f"jieba joins no word with a space or a mark in it, such as '{word}' "
        f"({len(unusable):,} of the dictionary's {len(words):,})."
        for word in unusable[:1]
    ]


def _filter(parts: Parts, types: int, settings: PrepareSettings) -> None:
    """Every filter that comes before subwords, so that what they drop does not shape those."""
    pairs = parts["train"][0].selection
    selections = [pairs, *(text.selection for text in parts["mono"])]
    for selection in selections:
        selection.drop_empty()
    split_off(parts, settings)
    for selection in selections:
        selection.drop_overlap(text.side for part in store.HELD_OUT for text in parts[part])
        selection.drop_duplicates()
    pairs.drop_unbalanced(settings.max_ratio)
    _require_pairs(parts["train"][0])
    if settings.max_unknown:
        for train, mono, limit in zip(
            parts["train"], parts["mono"], settings.max_unknown, strict=True
        ):
            mono.selection.drop_uncovered(train.count_words(types) > 0, limit)


def _require_pairs(train: Text) -> None:
    dropped = train.selection.dropped
    distinct = train.ids.rows - dropped["duplicate"] - dropped["empty"]
    if train.selection.is_kept.sum() <= _NEXT_TO_NOTHING * distinct:
        raise DataError(
            f"next to nothing of {train.columns[0].path} can be trained on: {describe_loss(train)}."
        )


def _by_frequency(counts: np.ndarray, alphabetical: np.ndarray) -> np.ndarray:
    """The ids of the words that occur, commonest first. Ties do not depend on the input's order."""
    order = np.argsort(-counts[alphabetical], kind="stable")
    return alphabetical[order[: np.count_nonzero(counts)]]


def _word_order(
    parts: Parts, counts: Mapping[str, np.ndarray], alphabetical: np.ndarray
) -> np.ndarray:
    """The words of training text, and then those that only held-out text has."""
    trained, held_out = (
        np.sum([counts[text.name] for part in names for text in parts[part]], axis=0)
        for names in (store.TRAINING, store.HELD_OUT)
    )
    groups = trained, np.where(trained > 0, 0, held_out)
    return np.concatenate([_by_frequency(group, alphabetical) for group in groups])


def _write_text(
    parts: Parts, words: list[str], spellings: Ragged, order: np.ndarray, folder: Path
) -> None:
    renumber = np.zeros(len(words), np.int32)
    renumber[order] = np.arange(len(order))
    write_lines(folder / store.WORDS, map(words.__getitem__, order.tolist()))
    spellings = spellings.take(order)
    store.save_ragged(folder / store.SPELLINGS, [spellings.values], spellings.lengths)
    for text in chain(*parts.values()):
        is_kept = text.selection.is_kept
        pieces = map(renumber.take, text.ids.selected_values(is_kept))
        store.save_ragged(folder / text.name, pieces, text.ids.lengths[is_kept])
        if text.part in store.HELD_OUT:
            write_lines(folder / f"{text.name}.txt", text.raw(np.arange(text.ids.rows)))


def _learn_habits(text: Text, words: list[str], is_tokenized: bool) -> Habits:
    kept = np.flatnonzero(text.selection.is_kept)
    sample = kept[:: 1 + len(kept) // _LINES_FOR_HABITS]
    sentences = ([words[word] for word in text.ids.row(row).tolist()] for row in sample.tolist())
    return Habits.learn(zip(text.raw(sample), sentences, strict=True), text.language, is_tokenized)

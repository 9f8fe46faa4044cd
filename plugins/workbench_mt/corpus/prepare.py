"""The `prepare` stage: tokenise, filter, learn subwords, and store what is left."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from workbench.errors import DataError
from workbench.files import atomic_path
from workbench.records import Cell, Table
from workbench.stage import Context
from workbench_mt.corpus import store
from workbench_mt.corpus.filters import REASONS, Selection
from workbench_mt.corpus.ingest import Block, Side, gather, tokenizer
from workbench_mt.corpus.lines import (
    check_parallel,
    count_lines,
    read_lines,
    read_texts,
    write_lines,
)
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.spacing import Habits
from workbench_mt.corpus.stages import PrepareSettings
from workbench_mt.corpus.subwords import Subwords

_LINES_FOR_A_PROCESS = 20_000  # Fewer take less time than starting one.
_LINES_FOR_HABITS = 20_000
_TOKENIZING_SHARE = 0.8


class File(NamedTuple):
    """One input file, with the selection that its lines belong to."""

    part: str
    language: str
    path: Path
    selection: Selection
    side: int

    @property
    def text(self) -> Ragged:
        return self.selection.sides[self.side].text

    @property
    def name(self) -> str:
        return f"{self.part}.{self.language}"

    def count_words(self, types: int) -> np.ndarray:
        return self.selection.count_words(self.side, types)


def run(settings: PrepareSettings, context: Context) -> Mapping[str, Any]:
    with TemporaryDirectory(
        prefix="scratch", dir=context.folder, ignore_cleanup_errors=True
    ) as tmp:
        files, words = _tokenize(settings, context, Path(tmp))
        training = [file for file in files if file.part not in store.HELD_OUT]
        _filter(files, len(words), settings)

        context.progress(_TOKENIZING_SHARE, 1, "learning subwords")
        counts = _count_words(training, len(words))
        learned = ((words[word], counts[word]) for word in _by_frequency(counts, words))
        subwords = Subwords.learn(learned, settings.merges, settings.min_character_count)
        spellings = subwords.encode(words, context.threads)
        for selection in dict.fromkeys(file.selection for file in training):
            selection.drop_long(spellings.lengths, settings.max_length)
        _require_pairs(files[0].selection, settings)

        context.progress(0.95, 1, "writing")
        _write_text(files, words, spellings, settings, context.folder)
        (context.folder / store.SUBWORD_MODEL).write_bytes(subwords.model)
        manifest = {
            "format": store.FORMAT,
            "languages": settings.languages,
            "max_length": settings.max_length,
            "vocabulary_hash": subwords.content_hash,
            "habits": {
                file.language: asdict(_learn_habits(file, words, settings.encoding))
                for file in files
                if file.part == "train"
            },
        }
        with atomic_path(context.main_file(store.MANIFEST)) as partial:
            partial.write_text(json.dumps(manifest, ensure_ascii=False, indent=1), encoding="utf-8")
        context.record("report", _report(files, spellings))
        context.record("dropped", _dropped(training, settings.encoding))
    kept = {file.name: int(file.selection.is_kept.sum()) for file in files}
    return {
        "train_pairs": kept[files[0].name],
        "mono_sentences": {language: kept[f"mono.{language}"] for language in settings.languages},
        "vocabulary_size": len(subwords.pieces),
        "vocabulary_hash": subwords.content_hash,
        "synthetic": settings.synthetic,
    }


def _tokenize(
    settings: PrepareSettings, context: Context, scratch: Path
) -> tuple[list[File], list[str]]:
    """Every file as word ids, the training pair first, and the words that the ids stand for."""
    paths = {part: [file.path for file in getattr(settings, part) or ()] for part in store.PARTS}
    total = sum(count_lines(path, settings.encoding) for pair in paths.values() for path in pair)
    done = 0

    def reporting(blocks: Iterator[Block]) -> Iterator[Block]:
        nonlocal done
        for block in blocks:
            done += block.text.rows
            context.progress(_TOKENIZING_SHARE * done / total, 1, "tokenising")
            yield block

    ids: dict[str, int] = {}
    files = []
    with tokenizer(min(context.threads, 1 + total // _LINES_FOR_A_PROCESS)) as tokenize:
        for part, pair in paths.items():
            sides: list[Side] = []
            for index, language in enumerate(settings.languages):
                texts = read_texts(pair[index], settings.encoding) if pair else ()
                blocks = reporting(tokenize(texts, language))
                sides.append(gather(blocks, ids, scratch / f"{part}.{language}"))
            if part != "mono" and sides[0].text.rows != sides[1].text.rows:
                check_parallel(*pair, encoding=settings.encoding)
                raise DataError(f"{pair[0]} or {pair[1]} changed while it was read; run again.")
            both = Selection(sides)
            for index, language in enumerate(settings.languages):
                selection, side = (
                    (Selection([sides[index]]), 0) if part == "mono" else (both, index)
                )
                files.append(File(part, language, pair[index] if pair else Path(), selection, side))
    return files, list(ids)


def _filter(files: list[File], types: int, settings: PrepareSettings) -> None:
    """Every filter that comes before subwords, so that what they drop does not shape those."""
    held_out = [file.selection.sides[file.side] for file in files if file.part in store.HELD_OUT]
    train = [file for file in files if file.part == "train"]
    mono = [file for file in files if file.part == "mono"]
    pairs = train[0].selection
    for selection in (pairs, *(file.selection for file in mono)):
        selection.drop_empty()
        selection.drop_overlap(held_out)
        selection.drop_duplicates()
    pairs.drop_unbalanced(settings.max_ratio)
    _require_pairs(pairs, settings)
    if settings.max_unknown:
        for parallel, file, max_unknown in zip(train, mono, settings.max_unknown, strict=True):
            file.selection.drop_uncovered(parallel.count_words(types) > 0, max_unknown)


def _require_pairs(pairs: Selection, settings: PrepareSettings) -> None:
    if not pairs.is_kept.any():
        causes = ", ".join(f"{why}: {count:,}" for why, count in pairs.dropped.items() if count)
        raise DataError(
            f"every pair of {settings.train[0].path} was dropped ({causes}); give training text "
            "other than the validation and test text, or raise max_length and max_ratio."
        )


def _count_words(files: list[File], types: int) -> np.ndarray:
    return np.sum([file.count_words(types) for file in files], axis=0)


def _by_frequency(counts: np.ndarray, words: list[str]) -> np.ndarray:
    """The ids of the words that occur, commonest first. Ties do not depend on the input's order."""
    alphabetical = np.array(
        sorted(np.flatnonzero(counts).tolist(), key=words.__getitem__), np.int64
    )
    return alphabetical[np.argsort(-counts[alphabetical], kind="stable")]


def _write_text(
    files: list[File], words: list[str], spellings: Ragged, settings: PrepareSettings, folder: Path
) -> None:
    held_out = [file for file in files if file.part in store.HELD_OUT]
    counts = _count_words([file for file in files if file.part not in store.HELD_OUT], len(words))
    only_held_out = np.where(counts > 0, 0, _count_words(held_out, len(words)))
    order = np.concatenate([_by_frequency(counts, words), _by_frequency(only_held_out, words)])
    renumber = np.zeros(len(words), np.int32)
    renumber[order] = np.arange(len(order))

    write_lines(folder / store.WORDS, (words[word] for word in order))
    spellings = spellings.take(order)
    store.save_ragged(folder / store.SPELLINGS, [spellings.values], spellings.lengths)
    for file in files:
        is_kept = file.selection.is_kept
        pieces = (renumber[values] for values in file.text.selected_values(is_kept))
        store.save_ragged(folder / file.name, pieces, file.text.lengths[is_kept])
    for file in held_out:
        write_lines(folder / f"{file.name}.txt", read_lines(file.path, settings.encoding))


def _learn_habits(file: File, words: list[str], encoding: str) -> Habits:
    kept = np.flatnonzero(file.selection.is_kept)
    sample = set(kept[:: 1 + len(kept) // _LINES_FOR_HABITS].tolist())
    sentences = (
        (line, [words[word] for word in file.text.row(index).tolist()])
        for index, line in enumerate(read_lines(file.path, encoding))
        if index in sample
    )
    return Habits.learn(sentences, file.language)


def _report(files: list[File], spellings: Ragged) -> Table:
    rows: list[list[Cell]] = []
    for file in files:
        selection, counts = file.selection, file.count_words(spellings.rows)
        if file.text.rows:
            dropped = [selection.dropped.get(reason) for reason in REASONS]
            sizes = (counts.sum(), np.count_nonzero(counts), counts @ spellings.lengths)
            kept = int(selection.is_kept.sum())
            rows.append([file.name, file.text.rows, kept, *dropped, *map(int, sizes)])
    return Table(["text", "lines", "kept", *REASONS, "words", "distinct words", "subwords"], rows)


def _dropped(files: list[File], encoding: str) -> Table:
    """The first line that each filter dropped from each file."""
    rows = []
    for file in files:
        if reasons := {line: reason for reason, line in file.selection.first_dropped.items()}:
            numbers = range(1, max(reasons) + 1)
            for number, line in zip(numbers, read_lines(file.path, encoding), strict=False):
                if number in reasons:
                    rows.append([file.name, reasons[number], number, line[:200]])
    return Table(["text", "filter", "line", "example"], rows)

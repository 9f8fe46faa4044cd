"""A prepared corpus as it lies in a run's folder.

Sentences are stored as ids in one table of words, and each word's subwords are stored once, so
stages that work on words and stages that work on subwords read the same arrays.
"""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from workbench.errors import ConfigError, DataError, suggest
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.spacing import Habits
from workbench_mt.corpus.subwords import BOS, EOS, MASK, PAD, SPECIALS, UNK, Subwords

__all__ = ["BOS", "EOS", "MASK", "PAD", "SPECIALS", "UNK", "Corpus", "Ragged"]

FORMAT = 1
MANIFEST = "corpus.json"
WORDS = "words.txt"
SUBWORD_MODEL = "subwords.model"
SPELLINGS = "spellings"
PARTS = ("train", "valid", "test", "mono")
TRAINING = ("train", "mono")
HELD_OUT = ("valid", "test")


def save_ragged(stem: Path, values: Iterable[np.ndarray], lengths: np.ndarray) -> None:
    """Store rows whose values arrive in pieces, as two `.npy` files."""
    offsets = Ragged.from_lengths(np.empty(0), lengths).offsets
    np.save(f"{stem}.offsets.npy", offsets)
    header = {"descr": "<i4", "fortran_order": False, "shape": (int(offsets[-1]),)}
    with Path(f"{stem}.values.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for piece in values:
            file.write(np.ascontiguousarray(piece, "<i4").data)


def load_ragged(stem: Path) -> Ragged:
    """Map stored rows into memory. Copy-on-write, so numba needs no read-only specialisation."""
    return Ragged(
        *(np.asarray(np.load(f"{stem}.{name}.npy", mmap_mode="c")) for name in Ragged._fields)
    )


def read_manifest(path: Path, what: str, newest: int) -> dict[str, Any]:
    """The JSON that describes a stored `what`, unless it is missing or of a newer format."""
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError):
        raise DataError(
            f"{path.parent} holds no finished {what}; make it again with --force."
        ) from None
    if manifest["format"] > newest:
        raise DataError(
            f"the {what} in {path.parent} has format {manifest['format']}, and this version reads "
            f"up to {newest}; upgrade nmt-workbench."
        )
    return manifest


class Corpus:
    """The text of a `prepare` run, and the steps between raw text and subwords."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)
        manifest = read_manifest(self.folder / MANIFEST, "corpus", FORMAT)
        first, second = manifest["languages"]
        self.languages: tuple[str, str] = (first, second)
        self.max_length: int = manifest["max_length"]
        self.vocabulary_hash: str = manifest["vocabulary_hash"]
        self._habits = {name: Habits(**habits) for name, habits in manifest["habits"].items()}
        self._user_words = tuple(map(tuple, manifest["jieba_words"]))

    @cached_property
    def subwords(self) -> list[str]:
        """The joint vocabulary by id, specials included. `▁` marks the start of a word."""
        return self._model.pieces

    @cached_property
    def words(self) -> list[str]:
        """Both languages' words by id, commonest first; those only in held-out text come last."""
        return self._lines(WORDS)

    @cached_property
    def spellings(self) -> Ragged:
        """The subword ids of each word."""
        return load_ragged(self.folder / SPELLINGS)

    def numbers(self, direction: tuple[str, str]) -> tuple[int, int]:
        """The places of a source and a target language, by which a network knows them."""
        return self.languages.index(direction[0]), self.languages.index(direction[1])

    def text(self, part: str, language: str) -> Ragged:
        """The word ids of each sentence. `valid` and `test` have a row for every input line."""
        return load_ragged(self.folder / self._name(part, language, PARTS))

    def word_counts(self, language: str) -> np.ndarray:
        """How often each word occurs in a language's training and monolingual text."""
        counts = np.zeros(self.spellings.rows, np.int64)
        for part in TRAINING:
            for chunk in self.text(part, language).chunks():
                counts += np.bincount(chunk.values, minlength=len(counts))
        return counts

    def subword_text(self, part: str, language: str) -> Ragged:
        """The subword ids of each sentence, without an end mark."""
        return self.spelled(self.text(part, language))

    def spelled(self, text: Ragged) -> Ragged:
        """Sentences of word ids, as subword ids."""
        values = np.concatenate([self.spellings.take(c.values).values for c in text.chunks()])
        return Ragged.from_lengths(values, text.sum_rows(self.spellings.lengths))

    def raw(self, part: str, language: str) -> list[str]:
        """The lines of `valid` or `test` before normalising: the references."""
        return self._lines(self._name(part, language, HELD_OUT) + ".txt")

    def tokenize(self, lines: Iterable[str], language: str) -> list[list[str]]:
        """Normalise raw lines and split them into words, as the corpus's own were."""
        from workbench_mt.corpus.tokenize import Tokenizer

        self._check_language(language)
        is_tokenized = self._habits[language].is_tokenized
        return Tokenizer(language, is_tokenized, self._user_words).split_lines(lines)

    def encode_words(self, words: Sequence[str]) -> Ragged:
        """The subword ids of each word. Any word has some, and none is `UNK`."""
        return self._model.encode(words)

    def encode_sentences(self, sentences: Sequence[Sequence[str]]) -> Ragged:
        """The subword ids of each sentence of words. Each distinct word is split once."""
        ids: dict[str, int] = {}
        text = Ragged.from_rows([[ids.setdefault(word, len(ids)) for word in s] for s in sentences])
        spellings = self.encode_words(list(ids))
        values = spellings.take(text.values).values
        return Ragged.from_lengths(values, text.sum_rows(spellings.lengths))

    def decode_words(self, subword_ids: Iterable[int]) -> list[str]:
        """Join subwords into words, leaving out the specials."""
        return self._model.decode(subword_ids)

    def detokenize(self, words: Sequence[str], language: str) -> str:
        """Raw text, spaced as the language's training text is."""
        self._check_language(language)
        return self._habits[language].join(words)

    @cached_property
    def _model(self) -> Subwords:
        return Subwords((self.folder / SUBWORD_MODEL).read_bytes())

    def _lines(self, name: str) -> list[str]:
        return (self.folder / name).read_bytes().decode().split("\n")[:-1]

    def _name(self, part: str, language: str, parts: Sequence[str]) -> str:
        self._check_language(language)
        if part not in parts:
            raise ConfigError(f"the corpus has no such part as '{part}'; {suggest(part, parts)}")
        return f"{part}.{language}"

    def _check_language(self, language: str) -> None:
        if language not in self.languages:
            remedy = suggest(language, self.languages)
            raise ConfigError(f"the corpus has no language '{language}'; {remedy}")

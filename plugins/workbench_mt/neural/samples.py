"""Examples of what a model is fed, word by word, for a run's record and for previews."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from workbench.errors import ConfigError
from workbench.records import Cell, Sample, Samples, Tag, Token
from workbench_mt.corpus.scripts import second_spelling
from workbench_mt.corpus.store import MASK, Corpus, Ragged
from workbench_mt.neural.datasets import NoisedText
from workbench_mt.neural.noise import (
    KEPT,
    MASKED,
    RANDOM,
    SUBSTITUTED,
    Entries,
    Noised,
    index_lexicon,
    sentence_seeds,
)
from workbench_mt.neural.pretraining_data import chosen_noise, read_entries, renoised, usual_text
from workbench_mt.neural.settings import PretrainSettings

_SHOWN = 12
_MEASURED = 4000
_READABLE_WORDS = 5, 16
_TREATMENTS: dict[int, Tag] = {MASKED: "masked", RANDOM: "random", KEPT: "kept"}


def _token(text: str, tag: Tag = "plain", note: str | None = None) -> Token:
    return Token(text, tag, second_spelling(text), note, note and second_spelling(note))


def _shown_pairs(corpus: Corpus, seed: int) -> np.ndarray:
    """Training pairs of a readable length. They depend on nothing but the corpus and the seed."""
    lengths = corpus.text("train", corpus.languages[0]).lengths
    order = np.random.default_rng(seed).permutation(len(lengths))
    is_awkward = (lengths < _READABLE_WORDS[0]) | (lengths > _READABLE_WORDS[1])
    return order[np.argsort(is_awkward[order], kind="stable")[:_SHOWN]]


def _spell(corpus: Corpus, subwords: Sequence[int], gap: str) -> str:
    """Part of a word as text, with `gap` for each MASK. Bytes of a character go by their names."""
    runs: list[list[int]] = [[]]
    for subword in subwords:
        if subword == MASK:
            runs.append([])
        else:
            runs[-1].append(subword)
    return gap.join(
        "".join(corpus.decode_words(run)) or "".join(corpus.subwords[i] for i in run)
        for run in runs
    )


def _columns(
    corpus: Corpus, words: Sequence[str], entries: Entries, noised: Noised
) -> Iterator[tuple[Token, Token, Token]]:
    """The original, the input and the target for each word of the one sentence in `noised`."""
    length, count = noised.source_lengths[0], noised.target_lengths[0]
    labels = np.full(length, MASK)
    labels[noised.positions[0, :count]] = noised.labels[0, :count]
    for index, word in enumerate(words):
        slots = np.flatnonzero(noised.origins[0, :length] == index)
        treatments = [tag for code, tag in _TREATMENTS.items() if code in noised.tags[0, slots]]
        shown, target = _token(word), Token("")
        subwords = noised.source[0, slots].tolist()
        if noised.choices[index] >= 0:
            entry = ", ".join(f"{text} ({chance:.2g})" for text, chance in entries.get(word, ()))
            note = f"replaces {word}" + f"; lexicon: {entry}" * bool(entry)
            text = " ".join(corpus.decode_words(subwords)) + "[MASK]" * subwords.count(MASK)
            shown = _token(text or "[DELETED]", "substituted", note)
        elif treatments:
            shown = _token(_spell(corpus, subwords, "[MASK]"), treatments[0])
        if (labels[slots] != MASK).any():
            gap = "·" * bool(noised.choices[index] < 0)
            target = _token(_spell(corpus, labels[slots].tolist(), gap), "target")
        yield _token(word), shown, target


def _sample(key: str, columns: Iterator[tuple[Token, Token, Token]]) -> Sample:
    rows = zip(*columns, strict=True)
    return Sample(key, dict(zip(("original", "input", "predict"), map(list, rows), strict=True)))


def _facts(corpus: Corpus, text: NoisedText) -> dict[str, Cell]:
    """The rates that the noise realises, over the first pass's visits to random sentences."""
    facts: dict[str, Cell] = {}
    for part, language in zip(text.texts, corpus.languages, strict=True):
        chosen = np.random.default_rng(0).choice(
            part.text.rows, min(part.text.rows, _MEASURED), replace=False
        )
        noised, sentences = text.noised(part, chosen, np.zeros_like(chosen)), part.text.take(chosen)
        predicted = noised.target_lengths.sum()
        shares = {
            "subwords predicted": predicted / corpus.spellings.lengths[sentences.values].sum()
        }
        for code, tag in _TREATMENTS.items():
            shares[f"of those, {tag}"] = (noised.tags == code).sum() / predicted
        if len(text.noise.substitutes.cumulative):
            has_entry = np.diff(text.noise.substitutes.starts[part.language]) > 0
            shares["lexicon coverage of words"] = has_entry[sentences.values].mean()
        if len(text.noise.substitutes.cumulative) or (noised.choices >= 0).any():
            shares["words substituted"] = (noised.choices >= 0).mean()
            shares["sentences changed"] = (noised.tags == SUBSTITUTED).any(1).mean()
        facts |= {f"{language}: {name}": f"{share:.1%}" for name, share in shares.items()}
    return facts


def noised_samples(
    corpus: Corpus, text: NoisedText, lexicon: list[Entries], choice_seed: int = 0
) -> Samples:
    """Sentences of both languages, exactly as the first pass of training feeds them."""
    samples = []
    for pair in _shown_pairs(corpus, choice_seed):
        for part, language, entries in zip(text.texts, corpus.languages, lexicon, strict=True):
            noised = text.noised(part, np.array([pair]), np.array([0]))
            words = [corpus.words[word] for word in part.text.row(pair)]
            samples.append(_sample(f"{language}:{pair}", _columns(corpus, words, entries, noised)))
    return Samples(samples, _facts(corpus, text))


def parallel_samples(corpus: Corpus, source: str, target: str) -> Samples:
    """The pairs whose sentences pre-training shows, as translation is fed them."""
    rows: dict[str, tuple[Ragged, Tag]] = {
        "input": (corpus.text("train", source), "plain"),
        "predict": (corpus.text("train", target), "target"),
    }
    samples = []
    for pair in _shown_pairs(corpus, 0):
        tokens = {
            name: [_token(corpus.words[word], tag) for word in text.row(pair)]
            for name, (text, tag) in rows.items()
        }
        samples.append(Sample(f"{source}:{pair}", tokens))
    return Samples(samples, {"training pairs": rows["input"][0].rows})


def _typed_language(corpus: Corpus, text: NoisedText, line: str) -> int:
    """The language whose training text uses the line's subwords more."""
    words = [word for name in corpus.languages for word in corpus.tokenize([line], name)[0]]
    subwords, evidence = corpus.encode_words(words).values, []
    for part in text.texts:
        seen = corpus.spellings.take(next(part.text.chunks()).values).values
        counts = np.bincount(seen, minlength=len(corpus.subwords)) + 1
        evidence.append(np.log(counts[subwords] / counts.sum()).sum())
    return int(np.argmax(evidence))


@dataclass(frozen=True)
class _Inputs:
    """Settings that count as equal when they name the same corpus and lexicon."""

    identity: tuple[tuple[Path, str], ...]
    settings: PretrainSettings = field(compare=False)


@lru_cache(maxsize=2)  # with and without a lexicon
def _load(inputs: _Inputs) -> tuple[Corpus, list[Entries], NoisedText]:
    corpus = Corpus(inputs.settings.corpus.folder)
    lexicon = read_entries(inputs.settings, corpus)
    return corpus, lexicon, usual_text(corpus, lexicon)


def preview(settings: PretrainSettings, seed: int, line: str | None) -> Samples:
    """The noise of these settings on a typed sentence or, given none, on drawn ones."""
    inputs = (given for given in (settings.corpus, settings.lexicon) if given)
    corpus, lexicon, usual = _load(_Inputs(tuple((i.path, i.digest) for i in inputs), settings))
    text = renoised(usual, replace(settings, seed=seed % 2**32), corpus, lexicon)
    if line is None:
        return noised_samples(corpus, text, lexicon, text.seed)
    language = _typed_language(corpus, text, line)
    (words,) = corpus.tokenize([line], corpus.languages[language])
    spellings = corpus.encode_words(words)
    if not 0 < len(spellings.values) <= corpus.max_length:
        raise ConfigError(
            f"the sentence has {len(spellings.values):,} subwords; "
            f"type one with 1 to {corpus.max_length}, as in training."
        )
    noise = replace(
        usual.noise,
        spellings=spellings,
        limit=corpus.max_length + 1,
        substitutes=index_lexicon(lexicon, words, corpus.encode_words),
    )
    noise = chosen_noise(noise, settings, corpus, words, lexicon)
    languages, first = np.array([language]), np.array([0])
    seeds = sentence_seeds(text.seed, languages, first, first)
    noised = noise(Ragged.from_rows([range(len(words))]), languages, seeds)
    columns = _columns(corpus, words, lexicon[language], noised)
    return Samples([_sample(f"{corpus.languages[language]}:typed", columns)], _facts(corpus, text))

"""The `testset` stage: a test set as plain lines, and how much of it a corpus already has."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workbench.records import Cell, Table
from workbench.stage import Context
from workbench_mt.corpus.keys import CASELESS, Hasher
from workbench_mt.corpus.lines import write_lines
from workbench_mt.corpus.publishing import publish
from workbench_mt.corpus.store import TRAINING, Corpus, Ragged
from workbench_mt.evaluate.stages import REFERENCE_FILE, TestSetSettings

_PARTS = (*TRAINING, "valid")


def _keys(sentences: Sequence[Sequence[str]]) -> np.ndarray:
    hasher, lengths = Hasher(), np.array(list(map(len, sentences)))
    hasher.add("".join(f"{word}\n" for words in sentences for word in words))
    text = Ragged.from_lengths(np.arange(lengths.sum(), dtype=np.int32), lengths)
    return hasher.keys(text)[:, CASELESS]


def overlap(corpus: Corpus, sides: Mapping[str, list[list[str]]]) -> dict[str, np.ndarray]:
    """For each text of the corpus, which sentences it has, whatever their spacing and case.

    `sides` has, by language, one or more versions of the sentences.
    """
    hasher = Hasher()
    found: dict[str, np.ndarray] = {}
    hasher.add("".join(f"{word}\n" for word in corpus.words))
    for language, versions in sides.items():
        keys = np.stack([_keys(corpus.tokenize(lines, language)) for lines in versions])
        for part in _PARTS:
            is_there = np.zeros(keys.shape, bool)
            for chunk in corpus.text(part, language).chunks():
                is_there |= np.isin(keys, hasher.keys(chunk)[chunk.lengths > 0, CASELESS])
            found[f"{part}.{language}"] = np.logical_or.reduce(is_there)
    return found


def run(settings: TestSetSettings, context: Context) -> dict[str, Any]:
    sources, references, unreferenced = settings.read()
    source, target = settings.languages
    write_lines(context.main_file("source.txt"), sources)
    for number, lines in enumerate(references, 1):
        write_lines(context.folder / REFERENCE_FILE.format(number), lines)

    found = overlap(Corpus(settings.corpus.folder), {source: [sources], target: references})
    seen = np.flatnonzero(np.any(list(found.values()), axis=0)).tolist()
    counts = {name: int(is_there.sum()) for name, is_there in found.items()}
    publish(context, "overlap", Table(["text", "test sentences in it"], list(counts.items())))
    results: dict[str, Any] = {
        "sentences": len(sources),
        "references": len(references),
        "overlap": len(seen),
    }
    warnings = []
    if seen:
        rows: list[list[Cell]] = [
            [
                i + 1,
                " ".join(name for name in found if found[name][i]),
                sources[i],
                references[0][i],
            ]
            for i in seen
        ]
        context.record("seen", Table(["sentence", "in", "source", "reference"], rows))
        where = ", ".join(f"{count:,} in {name}" for name, count in counts.items() if count)
        warnings.append(
            f"The corpus has {len(seen):,} of the {len(sources):,} sentences ({where}), "
            "which may raise the scores."
        )
    if unreferenced:
        warnings.append(f"Sentences left out because they have no reference: {unreferenced:,}.")
    for warning in warnings:
        print(warning)
    return results | ({"warnings": warnings} if warnings else {})

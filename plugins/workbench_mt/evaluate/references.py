"""The references of a test or development set, and translations scored against them."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from workbench.errors import DataError
from workbench.records import Scored
from workbench_mt.corpus.lines import read_lines
from workbench_mt.corpus.scripts import in_latin
from workbench_mt.evaluate.bleu import choose_tokenizer, require_same_length
from workbench_mt.evaluate.origin import Origin
from workbench_mt.evaluate.stages import MetricSettings, reference_files

Counter = Callable[[Any, Sequence[str], list[list[str]]], list[list[int]]]
"""Gives a metric's statistics for each translation, from the translations and the references."""


def ask_sacrebleu(metric: Metric, hypotheses: Sequence[str], references: list[list[str]]) -> Any:
    # sacreBLEU has no public way to its rows by sentence; its own paired tests make this call.
    return metric._extract_corpus_statistics(hypotheses, references)


@dataclass(frozen=True, kw_only=True)
class ReferenceSet:
    """References, one list of lines for each file, and how to compare translations with them."""

    references: list[list[str]]
    tokenized_references: list[list[str]]
    tokenizer: str
    ignore_case: bool = False
    name: str = ""
    direction: str = ""
    sources: Sequence[str] = ()

    def bleu(self) -> BLEU:
        """The metric behind `bleu`."""
        return BLEU(tokenize=self.tokenizer, lowercase=self.ignore_case, force=True)

    def score(
        self, hypotheses: Sequence[str], tokenized: Sequence[str], count: Counter = ask_sacrebleu
    ) -> Scored:
        """Score translations, given as raw text and as words apart by spaces."""
        require_same_length(hypotheses, self.references)
        if _is_composed(hypotheses) != all(map(_is_composed, self.references)):
            print(
                "Of the translations and the references, only one side is in Unicode's NFC. "
                "sacreBLEU counts a letter's two forms as different, which may lower the score."
            )
        bleu = self.bleu()
        multi_bleu = BLEU(
            tokenize="none", smooth_method="none", lowercase=self.ignore_case, force=True
        )
        measured = {
            "bleu": _measure(count, bleu, hypotheses, self.references),
            "bleu_tokenized": _measure(count, multi_bleu, tokenized, self.tokenized_references),
            "chrf": _measure(count, CHRF(lowercase=self.ignore_case), hypotheses, self.references),
        }
        spaced = sorted([" ".join(line.split()) for line in lines] for lines in self.references)
        return Scored(
            direction=self.direction,
            test_set=self.name,
            signature=str(bleu.get_signature()),
            references_hash=hashlib.sha256(json.dumps(spaced).encode()).hexdigest(),
            metrics={name: value for name, (value, _) in measured.items()},
            statistics={name: rows for name, (_, rows) in measured.items()},
            hypotheses=hypotheses,
            references=self.references,
            sources=self.sources,
            spellings=self._spellings(chain(self.sources, hypotheses, *self.references)),
        )

    def _spellings(self, lines: Iterable[str]) -> dict[str, str]:
        if "ug" not in re.split("[-_]", self.direction):
            return {}
        return {line: latin for line in lines if (latin := in_latin(line)) != line}


def _is_composed(lines: Sequence[str]) -> bool:
    return all(unicodedata.is_normalized("NFC", line) for line in lines)


def _measure(
    count: Counter, metric: Metric, hypotheses: Sequence[str], references: list[list[str]]
) -> tuple[float, Any]:
    rows = count(metric, hypotheses, references)
    metric.num_refs = len(references)  # for its signature
    return metric._aggregate_and_compute(rows).score, rows


def load_references(origin: Origin, settings: MetricSettings) -> ReferenceSet:
    """Read the references of some translations. With no corpus, they count as tokenised."""
    references = [list(read_lines(file.path, origin.encoding)) for file in origin.references]
    name = origin.references[0].path.name if references else origin.split or ""
    if (test_set := origin.test_set) and not references:
        references = [list(read_lines(path)) for path in reference_files(test_set)]
        name = test_set.settings["title"]
    if origin.log and not references:
        references, name = [[sentence.reference or "" for sentence in origin.log]], "fairseq log"
        if damaged := sum("<<unk>>" in line for line in references[0]):
            print(
                f"{damaged:,} of the log's references have lost words to <<unk>>; "
                "give the true ones with --references."
            )
    tokenized, direction = references, origin.language or ""
    sources = [sentence.source or "" for sentence in origin.log]
    if origin.corpus and origin.language and origin.source_language:
        from workbench_mt.corpus.store import Corpus

        corpus = Corpus(origin.corpus)
        direction = f"{origin.source_language}-{origin.language}"
        if origin.split:
            references = references or [corpus.raw(origin.split, origin.language)]
            sources = corpus.raw(origin.split, origin.source_language)
        elif origin.count_sources() == len(references[0]) and origin.input:
            sources = list(read_lines(origin.input.path, origin.input_encoding))
        tokenized = [
            [" ".join(words) for words in corpus.tokenize(lines, origin.language)]
            for lines in references
        ]
    if not any(line.strip() for lines in references for line in lines):
        raise DataError(f"the references in {name} are all blank; give ones that have text.")
    return ReferenceSet(
        references=references,
        tokenized_references=tokenized,
        tokenizer=settings.tokenizer or choose_tokenizer(origin.language, references),
        ignore_case=settings.ignore_case,
        name=name,
        direction=direction,
        sources=sources,
    )

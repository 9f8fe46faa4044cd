"""What `fairseq-generate` and `fairseq-interactive` print.

    S-7  source          H-7  score  hypothesis             P-7  the score of each subword
    T-7  reference       D-7  score  the same, detokenised

Fields are apart by tabs, sentences come in any order, and any other line is skipped. Scores are
in base 2, and that of a hypothesis is divided by its length.
"""

import math
import re
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from workbench.errors import DataError
from workbench_mt.corpus.lines import clean_line, read_tabbed_lines

_ENTRY = re.compile(r"([STHDP])-(\d{1,7})\t(.*)")
_HYPOTHESIS = re.compile(r"H-\d+\t[^\t]+\t")
_BYTES = re.compile(r"(?:<0x[0-9A-F]{2}>)+")
_PREAMBLE = 1000


@dataclass
class Hypothesis:
    """Scores are natural logs."""

    words: str
    text: str
    score: float
    log_probability: float = 0.0
    subwords: int = 0
    """Without the closing `</s>`."""


@dataclass
class Sentence:
    source: str | None = None
    reference: str | None = None
    hypotheses: list[Hypothesis] = field(default_factory=list)


def is_log(path: Path, encoding: str = "utf-8") -> bool:
    return any(map(_HYPOTHESIS.match, islice(read_tabbed_lines(path, encoding), _PREAMBLE)))


def join_subwords(text: str) -> str:
    """Undo sentencepiece's `▁` and bytes, or else subword-nmt's `@@`."""
    marks = {" ": "", "▁": " "} if "▁" in text else {"@@ ": ""}
    text += " "
    for mark, meaning in marks.items():
        text = text.replace(mark, meaning)
    return clean_line(_BYTES.sub(_character, text))


def _character(match: re.Match[str]) -> str:
    return bytes.fromhex(re.sub("<0x|>", "", match[0])).decode(errors="ignore")


def read_log(path: Path, encoding: str = "utf-8") -> list[Sentence]:
    """The sentences in their first order, as whole words. One that fairseq skipped is empty."""
    found: dict[int, Sentence] = {}
    for number, line in enumerate(read_tabbed_lines(path, encoding), 1):
        if entry := _ENTRY.fullmatch(line):
            try:
                _add(found.setdefault(int(entry[2]), Sentence()), entry[1], entry[3])
            except ValueError, IndexError:
                raise DataError(
                    f"{path}, line {number}: {line[:40]!r} is damaged, out of place or repeated; "
                    "give the whole output of one fairseq-generate."
                ) from None
    return [found.get(number) or Sentence() for number in range(max(found, default=-1) + 1)]


def _add(sentence: Sentence, kind: str, rest: str) -> None:
    if kind == "S":
        if sentence.source is not None:
            raise ValueError
        sentence.source = join_subwords(rest)
    elif kind == "T":
        sentence.reference = join_subwords(rest)
    elif kind == "P":
        latest, scores = sentence.hypotheses[-1], list(map(_natural, rest.split()))
        latest.log_probability, latest.subwords = sum(scores), len(scores) - 1
    else:
        score, text = rest.split("\t", 1)
        text = join_subwords(text)
        if kind == "H":
            sentence.hypotheses.append(Hypothesis(text, text, _natural(score)))
        else:
            sentence.hypotheses[-1].text = text


def _natural(score: str) -> float:
    if not math.isfinite(value := float(score)):
        raise ValueError
    return value * math.log(2)

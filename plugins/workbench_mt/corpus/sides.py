"""Signs that a file holds the other language. They are judged from its first lines."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from workbench.errors import DataError
from workbench_mt.corpus.inputs import Column, Pair, named_language
from workbench_mt.corpus.lines import SAMPLE_LINES
from workbench_mt.corpus.normalize import ARABIC_SCRIPT, base_language

_SCRIPTS = {
    "[\u4e00-\u9fff]": {"zh", "yue", "ja"},
    "[\u3041-\u30ff]": {"ja"},
    "[\uac00-\ud7a3]": {"ko"},
    "[\u0621-\u06d5\ufb50-\ufdfb\ufe70-\ufefc]": ARABIC_SCRIPT,
    "[\u0400-\u04ff]": {"be", "bg", "kk", "ky", "mk", "mn", "ru", "sr", "tg", "tt", "uk"},
    "[\u0391-\u03c9]": {"el"},
    "[\u05d0-\u05ea]": {"he", "yi"},
    "[\u0900-\u097f]": {"hi", "mr", "ne"},
    "[\u0e00-\u0e7f]": {"th"},
    "[\u0f00-\u0fff]": {"bo", "dz"},
}
_COMMON_WORDS = {
    r"\b(the|and|with|that|you)\b": {"en"},
    r"\b(und|nicht|ist|eine[mnr]?|auf)\b": {"de"},
    r"\b(est|dans|une|pour|avec|nous|vous)\b": {"fr"},
}
_LINES_FOR_WORDS = 20
_LINES_TO_JUDGE = 200
_OVERRIDE = "If it is as you mean it, give --no-check-sides."


def look_swapped(first: Sequence[str], second: Sequence[str], languages: Sequence[str]) -> bool:
    """Whether one language's script or commonest words are plainly on the other's side."""
    signs = _SCRIPTS | (_COMMON_WORDS if len(first) >= _LINES_FOR_WORDS else {})
    for sign, users in signs.items():
        uses = [base_language(language) in users for language in languages]
        if uses[0] != uses[1]:
            shares = [_share(re.compile(sign), lines) for lines in (first, second)]
            own, other = shares if uses[0] else shares[::-1]
            if other > max(0.3, 5 * own):
                return True
    return False


def check_sides(
    pairs: Sequence[Pair], mono: Sequence[tuple[Column, str]], languages: Sequence[str]
) -> None:
    """Refuse files that are the wrong way round. The first pair serves as the standard."""
    samples = {column: _sample(column) for pair in pairs for column in pair}
    judge = _Judge(*(samples[column] for column in pairs[0]))
    for first, second in pairs:
        named = [named_language(column.path, languages) for column in (first, second)]
        if not first.layout and (named[0] == languages[1] or named[1] == languages[0]):
            reason = "by their names"
        elif look_swapped(samples[first], samples[second], languages):
            reason = "by their text"
        elif judge.is_other(samples[first], 0) or judge.is_other(samples[second], 1):
            reason = f"beside {pairs[0][0].path}"
        else:
            continue
        what = f"the columns of {first.path}" if first.layout else f"{first.path} and {second.path}"
        raise DataError(
            f"{what} look swapped, {reason}; give {languages[0]} and then {languages[1]}, "
            f"as in --languages.\n{_OVERRIDE}"
        )
    for column, language in mono:
        side = languages.index(language)
        if judge.is_other(_sample(column), side):
            raise DataError(
                f"{column.path} is given as {language} but looks like {languages[1 - side]}; "
                f"are the monolingual files swapped?\n{_OVERRIDE}"
            )


class _Judge:
    """Naive Bayes over the words and letters of each side of some parallel text."""

    def __init__(self, first: Sequence[str], second: Sequence[str]) -> None:
        self._is_trained = min(len(first), len(second)) >= _LINES_FOR_WORDS
        self._counts = [
            Counter(feature for line in lines for feature in _features(line))
            for lines in (first, second)
        ]

    def is_other(self, lines: Sequence[str], side: int) -> bool:
        """Whether nearly all the lines are far likelier on the other side."""
        own, other = self._counts[side], self._counts[1 - side]
        odds = [
            math.fsum(math.log((other[found] + 2) / (own[found] + 2)) for found in _features(line))
            for line in lines[:_LINES_TO_JUDGE]
        ]
        return self._is_trained and sum(value > 4 for value in odds) > max(0.8 * len(odds), 4)


def _features(line: str) -> set[str]:
    return {*line.split(), *filter(str.isalpha, set(line))}


def _sample(column: Column) -> list[str]:
    lines = next(column.texts(), "").split("\n", SAMPLE_LINES)[:-1]
    return [line[:300].casefold() for line in lines if line.strip()]


def _share(sign: re.Pattern[str], lines: Sequence[str]) -> float:
    return sum(bool(sign.search(line)) for line in lines) / max(len(lines), 1)

"""Hypotheses in a language model's form: in its units, with its escapes and in its case.

A model does not say how its text was written, so that is judged from the words that it knows.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from workbench_mt.evaluate.escapes import ESCAPES, unescape
from workbench_mt.ngram.backoff import LanguageModel
from workbench_mt.rerank.moses import Lists

_SAMPLE = 2000
_CLEARLY = 4
"""Words are respelt if the model then knows over this many times as many of those that change."""

WordModel = Callable[[list[str]], LanguageModel]
"""Gives a model that has the counts of at least these words."""


def in_form_of(model: LanguageModel, lists: Lists) -> list[str]:
    """Each hypothesis as the model's own text would have it."""
    pieces = _words(unescape(_sample(lists.written))) - _words(unescape(_sample(lists.texts)))
    marked = [piece for piece in pieces if "@@" in piece or "▁" in piece]
    has_subwords = 2 * _known(model, marked) > len(marked)
    lines = unescape(lists.written if has_subwords else lists.texts)
    for respell in (_escape, str.lower):
        changing = [word for word in _words(_sample(lines)) if respell(word) != word]
        if _known(model, list(map(respell, changing))) > _CLEARLY * _known(model, changing):
            lines = respell("\n".join(lines)).split("\n")
    if is_lower_case(lists.texts) and not model.header.lowercase:
        return _recase(lines, lambda words: model)
    return lines


def all_forms(lists: Lists, word_model: WordModel | None) -> Iterator[str]:
    """Strings of lines that hold all that `in_form_of` could give or look up, for any model.

    `word_model` stands in for the model, unless that lowers the case of all that it is given.
    """
    lines = dict.fromkeys(unescape(lists.texts) + unescape(lists.written))
    for respell in (_escape, str.lower) if word_model else (_escape,):
        lines |= dict.fromkeys(respell("\n".join(lines)).split("\n"))
    yield "\n".join([*lines, ""])
    if word_model and is_lower_case(lists.texts):
        yield "\n".join([*_cases(_words(list(lines))), ""])
        yield "\n".join([*_recase(list(lines), word_model), ""])


def is_lower_case(lines: Sequence[str]) -> bool:
    """Whether some text has letters with case, and no capitals."""
    return "\n".join(_sample(lines)).islower()


def _recase(lines: list[str], word_model: WordModel) -> list[str]:
    """Give lower-case text the case that each word most often has, and an opening capital."""
    words = list(_words(lines))
    cases = _cases(words)
    counts = word_model(cases).word_counts(cases).reshape(-1, 3)
    usual = {words[w]: cases[3 * w + k] for w, k in enumerate(counts.argmax(1).tolist()) if k}
    opening = {words[w]: cases[3 * w + 1] for w in counts[:, 1].nonzero()[0].tolist()} | usual
    if all(word == respelt for word, respelt in opening.items()):
        return lines
    return [
        " ".join(
            [
                *map(opening.get, row[:1], row[:1], strict=True),
                *map(usual.get, row[1:], row[1:], strict=True),
            ]
        )
        for row in map(str.split, lines)
    ]


def _cases(words: Iterable[str]) -> list[str]:
    return [case for word in words for case in (word, word.capitalize(), word.upper())]


def _escape(text: str) -> str:
    for escape, char in ESCAPES.items():  # the ampersand comes first
        text = text.replace(char, escape)
    return text


def _sample(lines: Sequence[str]) -> Sequence[str]:
    return lines[:: 1 + len(lines) // _SAMPLE]


def _words(lines: Sequence[str]) -> set[str]:
    words: set[str] = set()
    for at in range(0, len(lines), _SAMPLE):
        words.update(" ".join(lines[at : at + _SAMPLE]).split())
    return words


def _known(model: LanguageModel, words: list[str]) -> int:
    return int((model.word_counts(words) > 0).sum())

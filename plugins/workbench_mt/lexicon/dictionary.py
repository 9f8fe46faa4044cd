"""A user's own dictionary, matched to a corpus's words."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from workbench_mt.lexicon.store import read_lexicon, swapped_columns


def match_dictionary(
    path: Path, encoding: str, languages: Sequence[str], words: list[str], running: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (entries, 2) word ids and chances of a dictionary, as in `rules`.

    `running` is (2, words): how often each occurs in each language. `words` gains those it lacks.
    """
    lexicon = read_lexicon(path, languages, encoding)
    chances: dict[tuple[str, str], list[float]] = {}
    for side, language in enumerate(languages):
        for word, translations in lexicon[language].items():
            for translation, chance in translations:
                pair = (translation, word) if side else (word, translation)
                chances.setdefault(pair, [0.0, 0.0])[side] = chance
    columns = list(zip(*chances, strict=True))
    forms = [_commonest_forms(words, counts) for counts in running]
    _check_order(columns, forms, path, languages)

    ids = {word: number for number, word in enumerate(words)}
    pairs = np.empty((len(chances), 2), np.int64)
    for side, column in enumerate(columns):
        # MUSE's dictionaries are all in lower case, even where a word never is.
        recase = forms[side] if all(word == word.lower() for word in column) else {}
        pairs[:, side] = [ids.setdefault(recase.get(word, word), len(ids)) for word in column]
    words[:] = ids
    return pairs, np.array(list(chances.values()))


def _commonest_forms(words: Sequence[str], counts: np.ndarray) -> dict[str, str]:
    """Each of one language's words in lower case, and how it is mostly written."""
    used = np.flatnonzero(counts)[::-1]
    rarest_first = used[np.argsort(counts[used], kind="stable")]
    return {words[word].lower(): words[word] for word in rarest_first.tolist()}


def _check_order(
    columns: Sequence[Sequence[str]],
    forms: Sequence[dict[str, str]],
    path: Path,
    languages: Sequence[str],
) -> None:
    """Words that only one of the corpus's languages has show which column is which."""
    right = wrong = 0
    for side, column in enumerate(columns):
        for word in set(map(str.lower, column)):
            right += word in forms[side] and word not in forms[1 - side]
            wrong += word in forms[1 - side] and word not in forms[side]
    if wrong > 3 * right + 1:
        raise swapped_columns(path, languages)

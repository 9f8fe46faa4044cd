"""Uyghur in its Latin script (ULY), which terminals show in the right order."""

import re

_LETTERS = dict(
    zip(
        "اەبپتجچخدرزژسشغفقكگڭلمنھوۇۆۈۋېىي",
        "a e b p t j ch x d r z zh s sh gh f q k g ng l m n h o u ö ü w ë i y".split(),  # noqa: SIM905
        strict=True,
    )
)
_HAMZA = "ئ"
_TABLE = str.maketrans({**_LETTERS, _HAMZA: "'", "ه": "h", "،": ",", "؛": ";", "؟": "?"})
_LEADING_HAMZA = re.compile(rf"(?<!\w){_HAMZA}(?=\w)")
# An apostrophe keeps two letters from being read as the digraph ng, gh, sh or zh.
_FALSE_DIGRAPH = re.compile("(?<=ن)(?=[گغ])|(?<=[گڭسز])(?=ھ)")


def in_latin(text: str) -> str:
    """The text with its Uyghur letters and punctuation in ULY, and the rest as it is."""
    return _FALSE_DIGRAPH.sub("'", _LEADING_HAMZA.sub("", text)).translate(_TABLE)


def second_spelling(word: str) -> str | None:
    """The ULY spelling of a word in Uyghur Arabic script; `None` for any other word."""
    latin = in_latin(word)
    is_foreign = any("\u0600" <= char <= "\u06ff" for char in latin if char.isalpha())
    return None if is_foreign or latin == word else latin

"""One spelling for text that reads the same, by language.

Plain NFKC is wrong for both Uyghur and Chinese, so each language folds only what is safe for it,
and all end in NFC.
"""

import re
import unicodedata
from functools import cache

from workbench_mt.corpus.lines import clean_line, clean_text

ALLAH = "الله"
ALLAH_LIGATURE = "\ufdf2"
ARABIC_SCRIPT = {"ug", "ar", "fa", "ur", "ps", "ckb", "sd"}

_TWO_LETTERS = {"uig": "ug", "zho": "zh", "cmn": "zh", "ara": "ar", "fas": "fa", "urd": "ur"}
_TWO_LETTERS |= {"pus": "ps", "eng": "en", "deu": "de", "fra": "fr", "ita": "it"}
_TWO_LETTERS |= {"jpn": "ja", "kor": "ko", "khm": "km", "lao": "lo", "mya": "my", "tha": "th"}

# Controls, the soft hyphen, zero-width spaces and direction marks: tokenisers split words there.
_INVISIBLE = [
    *range(0x09),
    *range(0x0E, 0x1C),
    *range(0x7F, 0x85),
    *range(0x86, 0xA0),
    *(0xAD, 0x61C, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF),
    *range(0x202A, 0x202F),
    *range(0x2066, 0x206A),
]
_JOINERS = (0x200C, 0x200D)  # They are part of the spelling in Persian and Indic scripts.
_TATWEEL = 0x640
# In Uyghur the ligature often follows an alef that it already contains.
_ALEF_AND_LIGATURE = re.compile(f"[\u0627\ufe8d\ufe8e]{ALLAH_LIGATURE}")


def base_language(language: str) -> str:
    """`zh` for `zh_Hant`, `zh-CN` or `zho_Hans`."""
    code = re.split("[-_]", language.lower())[0]
    return _TWO_LETTERS.get(code, code)


def normalize(line: str, language: str) -> str:
    """The line in its language's standard characters, with single spaces."""
    return unicodedata.normalize("NFC", clean_line(_fold(line, language)))


def normalize_text(text: str, language: str) -> str:
    """`normalize` for many lines at once, each ending in LF."""
    lines = clean_text(_fold(text, language)).split("\n")
    # Line by line, because one doubtful character makes NFC slow for the whole of its string.
    return "\n".join([unicodedata.normalize("NFC", line) for line in lines])


def _fold(text: str, language: str) -> str:
    if ALLAH_LIGATURE in text and base_language(language) == "ug":
        text = _ALEF_AND_LIGATURE.sub(ALLAH_LIGATURE, text)
    foldable, table = _folding(language)
    return foldable.sub(lambda found: found[0].translate(table), text)


@cache
def _folding(language: str) -> tuple[re.Pattern[str], dict[int, str]]:
    table = dict.fromkeys(_INVISIBLE, "")
    if base_language(language) == "ug":
        table |= _uyghur()
    elif base_language(language) == "zh":
        table |= _chinese()
    foldable = f"[{re.escape(''.join(map(chr, table)))}]"
    return re.compile(f"{foldable}{foldable}*"), table  # With + the search is three times slower.


def _compatible(code: int) -> str:
    return unicodedata.normalize("NFKC", chr(code))


def _uyghur() -> dict[int, str]:
    forms = [*range(0xFB50, 0xFE00), *range(0xFE70, 0xFEFD)]
    table = {
        code: _compatible(code).lstrip().replace(chr(_TATWEEL), "")
        for code in forms
        if _compatible(code) != chr(code)
    }
    # ە has no presentation forms and borrows those of ه that do not join to the left. The two
    # that do join can only be the consonant ھ.
    table |= {0xFEE9: "\u06d5", 0xFEEA: "\u06d5", 0xFEEB: "\u06be", 0xFEEC: "\u06be"}
    return table | dict.fromkeys((_TATWEEL, *_JOINERS), "")


def _chinese() -> dict[int, str]:
    """Full-width digits and letters fold, with the signs inside numbers. Punctuation stays."""
    wide = [code for code in range(0xFF01, 0xFF5F) if chr(code).isalnum() or chr(code) in "．％"]
    return {code: _compatible(code) for code in wide} | dict.fromkeys(_JOINERS, "")

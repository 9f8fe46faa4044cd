"""Raw lines to words: jieba for Chinese and the Moses rules for every other language.

Tokenising only inserts and removes spaces. Nothing is escaped, so text that looks like syntax
stays text.
"""

import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from workbench_mt.corpus.normalize import base_language, normalize

# jieba segments each run of these characters by itself, and gives any other character alone.
_JIEBA_RUN = re.compile(
    r"([\u4e00-\u9fd5]+(?![\u4e00-\u9fd5a-zA-Z0-9+#&._%-]))|"
    r"([\u4e00-\u9fd5a-zA-Z0-9+#&._%-]+)|(\S)"
)


def tokenize(line: str, language: str) -> list[str]:
    """Normalise a raw line and split it into words."""
    return _splitter(language)(normalize(line, language))


@cache
def _splitter(language: str) -> Callable[[str], list[str]]:
    if base_language(language) == "zh":
        return _split_chinese
    from sacremoses import MosesTokenizer

    moses = MosesTokenizer(lang=base_language(language))

    def split(line: str) -> list[str]:
        # Moses stands the word DOTMULTI in for a row of dots, so the word itself has to hide.
        spaced = moses.tokenize(line.replace("MULT", "MULTX"), escape=False, return_str=True)
        return spaced.replace("MULTX", "MULT").split()

    return split


def _split_chinese(line: str) -> list[str]:
    """jieba's segmentation. Runs of Han characters alone go to rjieba, its much faster port."""
    import rjieba

    words = []
    for han, mixed, other in _JIEBA_RUN.findall(line):
        if han:
            words += rjieba.cut(han)
        elif mixed:
            words += _jieba().cut(mixed)
        else:
            words.append(other)
    return words


@cache
def _jieba() -> Any:
    with warnings.catch_warnings(action="ignore"):  # Its regular expressions predate Python 3.12.
        import jieba

    # Its own start-up keeps a cache in the shared temporary folder, which breaks a second user.
    segmenter = jieba.Tokenizer()
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter

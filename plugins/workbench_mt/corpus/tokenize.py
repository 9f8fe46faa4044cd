"""Raw lines to words: jieba for Chinese and the Moses rules for every other language.

Tokenising only inserts and removes spaces. Nothing is escaped, so text that looks like syntax
stays text.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from workbench_mt.corpus.normalize import base_language, normalize_text
from workbench_mt.corpus.numbering import Numbered, number_words


@dataclass(frozen=True)
class Tokenizer:
    """How one language of a corpus becomes words. It is small enough to send to a process."""

    language: str
    is_tokenized: bool = False
    """The text has its spaces already, and is only normalised."""
    user_words: tuple[tuple[str, int], ...] = ()
    """For Chinese: more words for jieba, with their frequencies."""

    def split_text(self, text: str) -> Numbered:
        """Normalise and split whole lines, each ending in LF."""
        return _splitter(self)(normalize_text(text, self.language))

    def split_lines(self, lines: Iterable[str]) -> list[list[str]]:
        text = "".join([line.replace("\n", " ") + "\n" for line in lines])
        return self.split_text(text).sentences() if text else []


@lru_cache(maxsize=8)
def _splitter(tokenizer: Tokenizer) -> Callable[[str], Numbered]:
    if tokenizer.is_tokenized:
        return number_words
    if base_language(tokenizer.language) == "zh":
        from workbench_mt.corpus.chinese import Segmenter

        return Segmenter(tokenizer.user_words).split
    from workbench_mt.corpus.moses import Moses

    return Moses(base_language(tokenizer.language)).split

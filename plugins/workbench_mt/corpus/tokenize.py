"""Raw lines to words: jieba for Chinese and the Moses rules for every other language.

Tokenising only inserts and removes spaces. Nothing is escaped, so text that looks like syntax
stays text.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from workbench_mt.corpus.normalize import base_language, normalize_text
from workbench_mt.corpus.numbering import Numbered, Vocabulary
from workbench_mt.corpus.ragged import Ragged

if TYPE_CHECKING:
    from workbench_mt.corpus.chinese import Segmenter


@dataclass(frozen=True)
class Tokenizer:
    """How one language of a corpus becomes words. It is small enough to send to a process."""

    language: str
    is_tokenized: bool = False
    """The text has its spaces already, and is only normalised."""
    user_words: tuple[tuple[str, int], ...] = ()
    """For Chinese: more words for jieba, with their frequencies."""

    def splitter(self, words: Vocabulary) -> Callable[[str], Ragged]:
        """A function that normalises whole lines, each ending in LF, and gives ids in `words`."""
        split: Callable[[str], Ragged]
        if self.is_tokenized:
            split = words.number_words
        elif base_language(self.language) == "zh":
            split = partial(_segmenter(self.user_words).split, words)
        else:
            from workbench_mt.corpus.moses import Moses

            split = Moses(base_language(self.language), words).split
        return lambda text: split(normalize_text(text, self.language))

    def split_lines(self, lines: Iterable[str]) -> list[list[str]]:
        text = "".join([line.replace("\n", " ") + "\n" for line in lines])
        if not text:
            return []
        words = Vocabulary()
        ids = self.splitter(words)(text)
        return Numbered(words.words(), ids).sentences()


@lru_cache(maxsize=2)
def _segmenter(user_words: tuple[tuple[str, int], ...]) -> "Segmenter":
    from workbench_mt.corpus.chinese import Segmenter

    return Segmenter(user_words)

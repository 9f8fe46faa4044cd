"""Joint byte-pair encoding (Sennrich et al., 2016), learned and applied by sentencepiece.

Both work on distinct words, never on running text. A rare or unseen character is spelt in
bytes, so every word survives the round trip.
"""

import hashlib
import io
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from workbench_mt.corpus.lines import clean_line
from workbench_mt.corpus.ragged import Ragged

BOS, PAD, EOS, UNK, MASK = range(5)
SPECIALS = 5
"""Ids below this are not text. The first four are fairseq's."""
WORD_START = "▁"

_BYTES = 256
_RESERVED = [ord(WORD_START), ord("▅")]  # sentencepiece's own marks
_LONGEST_LEARNED_WORD = 200
_LONGEST_SUBWORD = 48
_MOST_LEARNED_WORDS = 1_000_000
"""sentencepiece needs about a kilobyte for each, and rarer words hardly sway a merge."""
_COMMON_CHARACTERS = 1000
_BATCH = 1 << 16


class Subwords:
    """A learned vocabulary, from the bytes of a sentencepiece model."""

    def __init__(self, model: bytes) -> None:
        from sentencepiece import SentencePieceProcessor

        self.model = model
        self._processor = SentencePieceProcessor(model_proto=model)
        self.pieces: list[str] = self._processor.id_to_piece(list(range(len(self._processor))))

    @classmethod
    def learn(
        cls, words: Sequence[str], counts: np.ndarray, merges: int, min_character_count: int = 1
    ) -> "Subwords":
        """Learn from words and their counts, commonest first. Small text may have fewer merges."""
        from sentencepiece import SentencePieceTrainer

        words, counts = words[:_MOST_LEARNED_WORDS], counts[:_MOST_LEARNED_WORDS]
        is_usable, alphabet = _choose_words(words, counts, min_character_count)
        entries = compress(zip(words, counts.tolist(), strict=True), is_usable.tolist())
        usable = entries if alphabet else [(".", 1)]
        model = io.BytesIO()
        SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in usable),
            input_format="tsv",
            model_writer=model,
            model_type="bpe",
            vocab_size=SPECIALS + _BYTES + len(WORD_START) + (alphabet or 1) + merges,
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=True,
            normalization_rule_name="identity",
            split_by_unicode_script=False,
            split_by_number=False,
            max_sentencepiece_length=_LONGEST_SUBWORD,
            bos_id=BOS,
            pad_id=PAD,
            eos_id=EOS,
            unk_id=UNK,
            control_symbols=["<mask>"],
            num_threads=1,  # The number is written into the model, which must not vary with it.
            minloglevel=2,
        )
        return cls(model.getvalue())

    @property
    def content_hash(self) -> str:
        return hashlib.sha256("\n".join(self.pieces).encode()).hexdigest()

    def encode(self, words: Sequence[str], threads: int = 1) -> Ragged:
        """The subword ids of each word."""
        batches = (words[start : start + _BATCH] for start in range(0, len(words) or 1, _BATCH))
        return Ragged.join([self._encode_batch(list(batch), threads) for batch in batches])

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The words that subwords spell. Specials, and bytes that form no character, vanish."""
        spelt = b"".join([self._bytes[index] for index in ids])
        return clean_line(spelt.decode(errors="ignore")).split()

    def _encode_batch(self, words: list[str], threads: int) -> Ragged:
        rows = self._processor.encode(words, num_threads=threads)
        for index, word in enumerate(words):
            if WORD_START in word:
                in_bytes = (SPECIALS + byte for byte in word.encode())
                rows[index] = [self._processor.piece_to_id(WORD_START), *in_bytes]
        return Ragged.from_rows(rows)

    @cached_property
    def _bytes(self) -> list[bytes]:
        learned = self.pieces[SPECIALS + _BYTES :]
        return [
            *[b""] * SPECIALS,
            *(bytes([byte]) for byte in range(_BYTES)),
            *(piece.replace(WORD_START, " ").encode() for piece in learned),
        ]


def _choose_words(
    words: Sequence[str], counts: np.ndarray, min_count: int
) -> tuple[np.ndarray, int]:
    """Which words are short and have no character to be spelt in bytes; their alphabet's size."""
    codes = np.frombuffer("\n".join([*words, ""]).encode("utf-32-le"), np.uint32)
    is_end = codes == ord("\n")
    lengths = np.diff(np.flatnonzero(is_end), prepend=-1) - 1
    codes, is_short = codes[~is_end], lengths <= _LONGEST_LEARNED_WORD
    seen = np.bincount(codes, np.repeat(counts * is_short, lengths), 1 + max(_RESERVED))
    in_bytes = seen < min_count
    in_bytes[np.argsort(-seen, kind="stable")[:_COMMON_CHARACTERS]] = False
    in_bytes[_RESERVED] = True
    is_usable = is_short & (Ragged.from_lengths(codes, lengths).sum_rows(in_bytes) == 0)
    return is_usable, int(np.count_nonzero(np.bincount(codes[np.repeat(is_usable, lengths)])))

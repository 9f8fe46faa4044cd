"""Reading `n-gram TAB count` lines."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.errors import DataError
from workbench_mt.kernel import kernel
from workbench_mt.ngram.keys import BOS, EOS, NEWLINE, UNK, Ints, Keys, as_text, word_id, word_ids
from workbench_mt.ngram.sources import Block

_MAX_DIGITS = 15
_MARKS = {"<s>": BOS, "<S>": BOS, "</s>": EOS, "</S>": EOS, "<unk>": UNK, "<UNK>": UNK}
_TAB, _ZERO, _NINE = b"\t09"


class Entries(NamedTuple):
    """The ids of all the lines' words, and each line's order and count; 0 for a blank one."""

    ids: Keys
    orders: Ints
    counts: Ints


@cache
def _marks() -> Keys:
    return np.array([word_ids(list(_MARKS)), list(_MARKS.values())], np.uint64)


def read_entries(block: Block, lowercase: bool) -> Entries:
    text = as_text(block.text, lowercase)
    ids, (orders, counts) = np.empty(len(text.gaps), np.uint64), np.zeros((2, text.lines), np.int64)
    good = _read(text.chars, text.eights, text.gaps, _marks(), ids, orders, counts)
    if good < text.lines:
        line = block.text.split("\n")[good].strip()
        raise DataError(
            f"{block.name}, line {block.first_line + good}: {line[:60]!r} is not an n-gram and its "
            f"count; write the words, one tab and a whole number of up to {_MAX_DIGITS} digits."
        )
    return Entries(ids[: orders.sum()], orders, counts)


@kernel
def _read(
    chars: NDArray[np.uint8],
    eights: Keys,
    gaps: NDArray[np.uint32],
    marks: Keys,
    ids: Keys,
    orders: Ints,
    counts: Ints,
) -> int:
    """Fill in the entries, and return how many lines precede the first malformed one."""
    start = size = line = 0
    is_after_tab = has_count = False
    for end in gaps:
        if end > start and is_after_tab:
            if has_count or end - start > _MAX_DIGITS:
                return line
            count, has_count = 0, True
            for at in range(start, end):
                if not _ZERO <= chars[at] <= _NINE:
                    return line
                count = count * 10 + (chars[at] - _ZERO)
            counts[line] = count
        elif end > start:
            word = word_id(eights, start, end)
            for mark in range(marks.shape[1]):
                word = marks[1, mark] if word == marks[0, mark] else word
            ids[size] = word
            size += 1
            orders[line] += 1
        if chars[end] == NEWLINE:
            if orders[line] and not has_count:
                return line
            line, is_after_tab, has_count = line + 1, False, False
        elif chars[end] == _TAB and orders[line]:
            is_after_tab = True
        start = end + 1
    return line

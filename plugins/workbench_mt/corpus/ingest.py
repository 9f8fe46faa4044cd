"""Files to word ids, a block at a time and on all cores.

Workers tokenise blocks; the ids go straight to disk. Memory holds the distinct words and a few
numbers for each line.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit

from workbench.errors import DataError
from workbench_mt.corpus.numbering import NEWLINE, Numbered, code_points
from workbench_mt.corpus.parallel import map_ahead
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.tokenize import Tokenizer

EXACT, CASELESS = range(2)

_TASK_CHARACTERS = 1 << 20


class Block(NamedTuple):
    """Tokenised lines, with the keys of `Side`."""

    lines: Numbered
    keys: np.ndarray


class Side(NamedTuple):
    """One language of some tokenised files, with a row for each of their lines."""

    text: Ragged
    keys: np.ndarray
    """(lines, 2) hashes of the normalised line without its spaces: `EXACT` and `CASELESS`."""


Task = tuple[Tokenizer, str]


def tokenize_block(task: Task) -> Block:
    tokenizer, text = task
    lines = tokenizer.split_text(text)
    keys, words = np.empty((lines.text.rows, 2), np.uint64), "\n".join([*lines.words, ""])
    for column, spelt in ((EXACT, words), (CASELESS, words.casefold())):
        codes = code_points(spelt)
        starts = np.append(0, np.flatnonzero(codes == NEWLINE) + 1)
        _hash_lines(*lines.text, codes, starts, keys, column)
    return Block(lines, keys)


def tasks(tokenizer: Tokenizer, texts: Iterable[str]) -> Iterator[Task]:
    """Texts of whole lines, joined to a size at which most words repeat."""
    waiting: list[str] = []
    for text in texts:
        waiting.append(text)
        if sum(map(len, waiting)) >= _TASK_CHARACTERS:
            yield tokenizer, "".join(waiting)
            waiting.clear()
    if waiting:
        yield tokenizer, "".join(waiting)


@contextmanager
def workers(processes: int) -> Iterator[Callable[[Iterable[Task]], Iterator[Block]]]:
    """A function from tasks to their blocks, in order."""
    if processes == 1:
        yield lambda work: map(tokenize_block, work)
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield lambda work: map_ahead(pool, tokenize_block, work, 2 * processes)
    finally:
        pool.shutdown(cancel_futures=True)


def gather(blocks: Iterator[Block], lines: int, ids: dict[str, int], scratch: Path) -> Side:
    """Join the next blocks, up to so many lines. `ids` numbers their words, and grows.

    The values lie in the file `scratch`.
    """
    keys, lengths, done = np.empty((lines, 2), np.uint64), np.empty(lines, np.int32), 0
    with scratch.open("wb") as file:
        while done < lines:
            block = next(blocks, None)
            if block is None or done + len(block.keys) > lines:
                raise DataError("an input file changed while it was read; run again.")
            file.write(block.lines.values_in(ids).data)
            keys[done : done + len(block.keys)] = block.keys
            lengths[done : done + len(block.keys)] = block.lines.text.lengths
            done += len(block.keys)
    values = np.memmap(scratch, np.int32, "r") if lengths.any() else np.empty(0, np.int32)
    return Side(Ragged.from_lengths(np.asarray(values), lengths), keys)


@njit(cache=True, nogil=True)
def _hash_lines(
    words: np.ndarray,
    offsets: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    column: int,
) -> None:
    for line in range(len(keys)):
        key = np.uint64(0)
        for token in range(offsets[line], offsets[line + 1]):
            for at in range(starts[words[token]], starts[words[token] + 1] - 1):
                key = (key ^ codes[np.uint64(at)]) * np.uint64(0x9E3779B97F4A7C15)
                key ^= key >> np.uint64(32)
        keys[line, column] = key


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()

"""Files to word ids, a block at a time and on all cores.

Each worker numbers words for itself, and sends a word's spelling only the first time. The ids go
straight to disk. Memory holds the distinct words and a few numbers for each line.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workbench.errors import DataError
from workbench_mt.corpus.keys import Hasher
from workbench_mt.corpus.numbering import Vocabulary
from workbench_mt.corpus.parallel import map_ahead
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.tokenize import Tokenizer

_TASK_CHARACTERS = 1 << 20
_WORDS_A_SESSION = 500_000
"""Then a worker starts afresh, which bounds its memory."""


class Side(NamedTuple):
    """One language of some tokenised files, with a row for each of their lines."""

    text: Ragged
    keys: np.ndarray
    """(lines, 2), from `Hasher`."""


class _Block(NamedTuple):
    """Tokenised lines in one worker's ids, of which those from `known` on are new."""

    worker: tuple[int, str]
    known: int
    new_words: str
    lines: Side


Task = tuple[Tokenizer, str]


class _Session:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.words, self._hasher, self._language = Vocabulary(), Hasher(), tokenizer.language
        self._split = tokenizer.splitter(self.words)

    def tokenize(self, text: str) -> _Block:
        known = self.words.size
        ids = self._split(text)
        self._hasher.add(new_words := self.words.spelt(known))
        lines = Side(ids, self._hasher.keys(ids))
        return _Block((os.getpid(), self._language), known, new_words, lines)


_Sessions = dict[Tokenizer, _Session]
_WORKER_SESSIONS: _Sessions = {}


def _tokenize(task: Task, sessions: _Sessions = _WORKER_SESSIONS) -> _Block:
    tokenizer, text = task
    if tokenizer not in sessions or sessions[tokenizer].words.size > _WORDS_A_SESSION:
        sessions[tokenizer] = _Session(tokenizer)
    return sessions[tokenizer].tokenize(text)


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
def tokenizing(work: Iterable[Task], words: Vocabulary, processes: int) -> Iterator[Iterator[Side]]:
    """The lines of each task, in order, as ids in `words`."""
    if processes == 1:
        yield _renumber(map(partial(_tokenize, sessions={}), work), words)
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield _renumber(map_ahead(pool, _tokenize, work, 3 * processes), words)
    finally:
        pool.shutdown(cancel_futures=True)


def gather(blocks: Iterator[Side], lines: int, scratch: Path) -> Side:
    """Join the next blocks, up to so many lines. The values lie in the file `scratch`."""
    keys, lengths, done = np.empty((lines, 2), np.uint64), np.empty(lines, np.int32), 0
    with scratch.open("wb") as file:
        while done < lines:
            block = next(blocks, None)
            if block is None or done + block.text.rows > lines:
                raise DataError("an input file changed while it was read; run again.")
            file.write(block.text.values.data)
            rows = slice(done, done := done + block.text.rows)
            keys[rows], lengths[rows] = block.keys, block.text.lengths
    values = np.memmap(scratch, np.int32, "r") if lengths.any() else np.empty(0, np.int32)
    return Side(Ragged.from_lengths(np.asarray(values), lengths), keys)


def _renumber(blocks: Iterable[_Block], words: Vocabulary) -> Iterator[Side]:
    tables: dict[tuple[int, str], np.ndarray] = {}
    for worker, known, new_words, (text, keys) in blocks:
        new = words.number_words(new_words).values
        tables[worker] = np.concatenate([tables[worker][:known], new]) if known else new
        yield Side(Ragged(tables[worker].take(text.values), text.offsets), keys)


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()

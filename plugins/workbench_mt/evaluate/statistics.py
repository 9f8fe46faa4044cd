"""sacreBLEU's statistics and score for whole n-best lists, as arrays.

A row of BLEU's is a hypothesis's length, its closest reference length, four match counts and four
totals. The tests hold both the rows and the score to sacreBLEU's own.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from workbench_mt.corpus.ragged import Ragged
from workbench_mt.interning import Pieces, number_of
from workbench_mt.kernel import kernel

Ints = NDArray[np.int64]

ORDER = 4
_END = -1
_BATCH = 2000


class _Tokens(dict[str, list[int]]):
    """Token ids by chunk of text, so that sacreBLEU's tokeniser sees each distinct chunk once.

    Its rules never reach across a space or, for `zh`, a Han character. Some do differ at the ends
    of a line, so a line's first chunk starts with NUL and its last ends with a newline.
    """

    def __init__(self, metric: BLEU) -> None:
        self._metric = metric
        self.ids: defaultdict[str, int] = defaultdict(count().__next__)

    def __missing__(self, chunk: str) -> list[int]:
        is_first, is_last = chunk.startswith("\0"), chunk.endswith("\n")
        padded = ("" if is_first else "a ") + chunk.strip("\0\n") + ("" if is_last else " a")
        tokens = [chunk.strip("\0\n")]
        is_one_word = tokens[0].isascii() and tokens[0].isalpha()
        if not is_one_word or self._metric.tokenizer_signature == "char":
            tokens = self._metric.tokenizer(padded).split()[not is_first : None if is_last else -1]
        self[chunk] = [self.ids[token] for token in tokens] + [_END] * is_last
        return self[chunk]

    def of_lines(self, lines: Sequence[str]) -> NDArray[np.int32]:
        """The ids of each line, then `_END`."""
        text = "\0" + "\n \0".join(map(str.rstrip, lines)) + "\n "
        if self._metric.lowercase:
            text = text.lower()
        if is_chinese := self._metric.tokenizer_signature == "zh":
            text = re.sub(r"\0[^\S\n]+", "\0", text)
        codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        numbers, distinct = np.empty(len(codes), np.int64), Pieces.with_room(len(codes))
        size = _number_chunks(codes, is_chinese, distinct, numbers)
        chunks = [self[text[start:end]] for start, end in distinct.first_spans()]
        return Ragged.from_rows(chunks).take(numbers[:size]).values


@kernel
def _number_chunks(
    codes: NDArray[np.uint32], is_chinese: bool, distinct: Pieces, numbers: Ints
) -> int:
    """Number each chunk by its text, and count them."""
    size = start = key = 0
    was_han = False
    for at in range(len(codes)):
        is_han, is_space = is_chinese and 0x4E00 <= codes[at] <= 0x9FA5, codes[at] == 0x20
        if (is_space or is_han or was_han) and at > start:
            numbers[size] = number_of(distinct, key, start, at)
            size, start, key = size + 1, at, 0
        if is_space:
            start = at + 1
        else:
            key = ((key ^ key >> 29 & 0x7FFFFFFFF) + codes[at] + 1) * 0x2545F4914F6CDD1D
        was_han = is_han
    return size


def list_statistics(
    metric: BLEU, hypotheses: Sequence[str], offsets: Ints, references: Sequence[Sequence[str]]
) -> Ints:
    """A row for each hypothesis. Those of sentence `s` are `offsets[s]` up to `offsets[s + 1]`."""
    lines = [line for same in zip(*references, strict=True) for line in same]
    first_hypothesis = len(lines)
    lines += hypotheses
    tokens = _Tokens(metric)
    batches = (tokens.of_lines(lines[at : at + _BATCH]) for at in range(0, len(lines), _BATCH))
    ids = np.concatenate(list(batches))
    starts = np.append(0, np.flatnonzero(ids == _END) + 1)
    reference_lengths, lengths = np.split(np.diff(starts) - 1, [first_hypothesis])
    reference_lengths = np.sort(reference_lengths.reshape(-1, len(references)))

    rows = np.zeros((len(hypotheses), 2 + 2 * ORDER), np.int64)
    candidates = np.repeat(reference_lengths, np.diff(offsets), axis=0)
    closest = np.abs(candidates - lengths[:, None]).argmin(1)  # the shorter, on a tie
    rows[:, 0], rows[:, 1] = lengths, candidates[np.arange(len(rows)), closest]
    rows[:, 2 + ORDER :] = np.maximum(lengths[:, None] - np.arange(ORDER), 0)
    rows[:, 2 : 2 + ORDER] = _matches(ids, starts, offsets, len(references), ORDER)
    return rows


def sentence_statistics(
    metric: BLEU | CHRF, hypotheses: Sequence[str], references: Sequence[Sequence[str]]
) -> list[list[int]]:
    """A row for each of one output's lines."""
    if isinstance(metric, CHRF):
        return _chrf_statistics(metric, hypotheses, references)
    return list_statistics(metric, hypotheses, np.arange(len(hypotheses) + 1), references).tolist()


def _chrf_statistics(
    metric: CHRF, hypotheses: Sequence[str], references: Sequence[Sequence[str]]
) -> list[list[int]]:
    """The row of each hypothesis against the reference that suits it best, without word n-grams."""
    size, orders, by_file = len(hypotheses), np.arange(metric.char_order), []
    for lines in references:
        cased = map(metric._preprocess_segment, (*lines, *hypotheses))
        text = "".join("".join(line.split()) + "\n" for line in cased)
        codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        ids = np.where(codes == ord("\n"), _END, codes.astype(np.int32))
        starts = np.append(0, np.flatnonzero(ids == _END) + 1)
        wanted, given = np.split(np.maximum(np.diff(starts)[:, None] - 1 - orders, 0), 2)
        matches = _matches(ids, starts, np.arange(size + 1), 1, len(orders))
        rows = np.dstack([given * (wanted > 0), wanted, matches])
        by_file.append(rows.reshape(size, -1).tolist())
    return [max(rows, key=metric._compute_f_score) for rows in zip(*by_file, strict=True)]


def _matches(ids: NDArray[np.int32], starts: Ints, offsets: Ints, files: int, order: int) -> Ints:
    """Clipped matches by hypothesis and order. The lines of `ids` begin with the references."""
    types, longest = max(int(ids.max()), 0) + 1, np.diff(starts).max()
    trie = np.zeros((types + order * files * longest, 6), np.int64)
    matches = np.zeros((offsets[-1], order), np.int64)
    _match(ids, starts, offsets, files, types, trie, matches)
    return matches


_TOKEN, _CHILD, _SIBLING, _ALLOWED, _SEEN, _SEEN_IN = range(6)


@kernel
def _match(
    ids: NDArray[np.int32],
    starts: Ints,
    offsets: Ints,
    files: int,
    types: int,
    trie: Ints,
    matches: Ints,
) -> None:
    """Count clipped matches by walking a trie of each sentence's reference n-grams.

    Nodes below `types` are the unigrams, by token id; so 0 is nobody's child, and means none.
    """
    sentences = len(offsets) - 1
    for sentence in range(sentences):
        free = types
        for k in range(files + offsets[sentence + 1] - offsets[sentence]):
            row = offsets[sentence] + k - files
            line = sentence * files + k if k < files else sentences * files + row
            end = starts[line + 1] - 1
            for start in range(starts[line], end):
                node = int(ids[start])
                for n in range(min(matches.shape[1], end - start)):
                    if n:
                        parent, node = node, trie[node, _CHILD]
                        while node and trie[node, _TOKEN] != ids[start + n]:
                            node = trie[node, _SIBLING]
                        if not node:
                            if k >= files:
                                break
                            node, free = free, free + 1
                            trie[node, _TOKEN] = ids[start + n]
                            trie[node, _CHILD] = trie[node, _ALLOWED] = trie[node, _SEEN] = 0
                            trie[node, _SIBLING], trie[parent, _CHILD] = trie[parent, _CHILD], node
                    seen = trie[node, _SEEN] + 1 if trie[node, _SEEN_IN] == line else 1
                    trie[node, _SEEN], trie[node, _SEEN_IN] = seen, line
                    if k < files:
                        trie[node, _ALLOWED] = max(trie[node, _ALLOWED], seen)
                    elif seen <= trie[node, _ALLOWED]:
                        matches[row, n] += 1
        for at in range(starts[sentence * files], starts[(sentence + 1) * files]):
            if ids[at] != _END:
                trie[ids[at], _CHILD] = trie[ids[at], _ALLOWED] = 0


def bleu_of(sums: Ints) -> NDArray[np.float64]:
    """BLEU with sacreBLEU's default smoothing, for each row of summed statistics."""
    length, reference_length, *rest = np.ascontiguousarray(sums.T, np.float64)
    matches, totals = rest[:ORDER], rest[ORDER:]
    product = share = np.ones_like(length)
    for matched, total in zip(matches, totals, strict=True):
        share = np.where(matched > 0, share, share / 2)
        product = product * np.where(matched > 0, matched, share) / np.maximum(total, 1)
    brevity = np.exp(np.minimum(1 - reference_length / np.maximum(length, 1), 0))
    return np.where((matches[0] > 0) & (totals[-1] > 0), 100 * brevity * product ** (1 / ORDER), 0)

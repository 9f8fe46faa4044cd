"""From counts of linked word pairs to translation probabilities.

`pairs` is (entries, 2) word ids and `counts` says how often each was linked. A rule returns
(entries, 2) probabilities: column `d` is the chance of drawing that entry for the word in column
`d` of `pairs`, and 0 where that direction dropped it.
"""

import numpy as np

from workbench_mt.corpus.ragged import Ragged


def count_links(
    source: Ragged, target: Ragged, links: Ragged
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The linked word pairs, their counts, and for each the shortest sentence that links it."""
    shortest_first = np.argsort(source.lengths + target.lengths, kind="stable")
    links = links.take(shortest_first)
    sentences = np.repeat(shortest_first, links.lengths)
    first = source.values[source.offsets[sentences] + links.values[:, 0]].astype(np.int64)
    second = target.values[target.offsets[sentences] + links.values[:, 1]]
    keys, earliest, counts = np.unique(first << 32 | second, return_index=True, return_counts=True)
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1), counts, sentences[earliest]


def paper(
    pairs: np.ndarray, counts: np.ndarray, min_count: int, max_translations: int
) -> np.ndarray:
    """Drop rare pairs, then words left with too many translations; draw uniformly."""
    is_frequent = (counts >= min_count)[:, None]
    is_kept = is_frequent & (_sum_by_word(pairs, is_frequent) <= max_translations)
    return _shares(pairs, is_kept)


def weighted(pairs: np.ndarray, counts: np.ndarray, min_count: int, min_share: float) -> np.ndarray:
    """Drop rare pairs and those with a small share of all the word's links; draw in proportion."""
    is_kept = (counts >= min_count)[:, None] & (_shares(pairs, counts[:, None]) >= min_share)
    return _shares(pairs, is_kept * counts[:, None])


def extend(pairs: np.ndarray, learned: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Add a user's chances to a rule's. A word's likeliest translation in each weighs the same."""
    return _shares(pairs, np.maximum(*(_over_likeliest(pairs, side) for side in (learned, own))))


def rescale(pairs: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Make each word's chances add up to 1 again, after some of its pairs have gone."""
    return _shares(pairs, _over_likeliest(pairs, chances))


def _over_likeliest(pairs: np.ndarray, chances: np.ndarray) -> np.ndarray:
    highest = np.full((pairs.max(initial=0) + 1, 2), np.finfo(float).tiny)
    for side in range(2):
        np.maximum.at(highest[:, side], pairs[:, side], chances[:, side])
    return chances / highest[pairs, [0, 1]]


def _sum_by_word(pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each entry and direction, the sum of the weights of all its word's entries."""
    columns = zip(pairs.T, np.broadcast_to(weights, pairs.shape).T, strict=True)
    return np.stack([np.bincount(words, weight)[words] for words, weight in columns], axis=1)


def _shares(pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights / np.maximum(_sum_by_word(pairs, weights), 1)

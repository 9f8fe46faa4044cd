"""Stupid Backoff written straight from its definition, to hold the real one to."""

import math
from collections import Counter

# Not strings, because in text "<s>" is a word like any other.
START, END = 0, 1


def ngrams(lines, order):
    counts = Counter()
    for line in lines:
        tokens = (START, *line.split(), END)
        for n in range(1, order + 1):
            counts.update(tokens[at : at + n] for at in range(len(tokens) - n + 1))
    return counts


def count(lines, order):
    return ngrams(filter(str.split, lines), order)


def cut_off(counts, min_counts):
    """Without rare n-grams and, if unigrams are cut too, without any that has a rare word."""

    def is_kept(ngram):
        is_known = min_counts[0] == 1 or all(counts[(word,)] >= min_counts[0] for word in ngram)
        return is_known and counts[ngram] >= min_counts[min(len(ngram), len(min_counts)) - 1]

    return Counter({ngram: counts[ngram] for ngram in filter(is_kept, counts)})


def hit_rates(counts, order, lines):
    asked = [ngram for ngram in ngrams(lines, order).elements() if ngram != (START,)]
    hits = sizes([ngram for ngram in asked if counts[ngram]], order)
    return [hit / max(size, 1) for hit, size in zip(hits, sizes(asked, order), strict=True)]


def sizes(counts, order):
    return [sum(len(ngram) == n for ngram in counts) for n in range(1, order + 1)]


def scores(counts, order, lines, min_counts=(1,)):
    total = sum(c for ngram, c in counts.items() if len(ngram) == 1 and ngram != (START,))
    counts = cut_off(counts, min_counts)

    def backoff(history, word):
        if not history:
            return max(counts[(word,)], 1) / total
        if counts[(*history, word)] and counts[history]:
            return counts[(*history, word)] / counts[history]
        return 0.4 * backoff(history[1:], word)

    def sentence(tokens):
        return sum(
            math.log10(backoff(tokens[max(0, at - order + 1) : at], tokens[at]))
            for at in range(1, len(tokens))
        )

    return [sentence((START, *line.split(), END)) for line in lines]

"""Stupid Backoff written straight from its definition, to hold the real one to."""

import math
from collections import Counter

# Not strings, because in text "<s>" is a word like any other.
START, END = 0, 1


def count(lines, order):
    counts = Counter()
    for words in filter(None, map(str.split, lines)):
        tokens = (START, *words, END)
        for n in range(1, order + 1):
            counts.update(tokens[at : at + n] for at in range(len(tokens) - n + 1))
    return counts


def sizes(counts, order):
    return [sum(len(ngram) == n for ngram in counts) for n in range(1, order + 1)]


def scores(counts, order, lines):
    total = sum(c for ngram, c in counts.items() if len(ngram) == 1 and ngram != (START,))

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

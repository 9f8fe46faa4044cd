"""Text and counts for the tests of language models, and models built from them."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st

import naive_lm
from workbench_mt.ngram.backoff import LanguageModel
from workbench_mt.ngram.build import build_model
from workbench_mt.ngram.counting import Job
from workbench_mt.ngram.sources import Input

WORDS = ["a", "b", "A", "<s>", "</s>", "مەن", "我", "eightchr", "eightchrs", "x" * 16, "İ", "7"]
LINES = st.lists(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join), max_size=25)
TOKENS = st.sampled_from(["a", "b", "7", "<s>", "<S>", "</s>", "</S>"])
COUNTS = st.one_of(st.integers(0, 3), st.integers(254, 257), st.integers(0, 10**13))
ENTRIES = st.lists(st.tuples(st.lists(TOKENS, min_size=1, max_size=4), COUNTS), max_size=60)
CUT_OFFS = st.sampled_from([(1,), (1,), (1, 2), (3, 1), (2, 3, 1)])
QUICK = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def zipf_lines(seed, count):
    rng = np.random.default_rng(seed)
    return [" ".join(f"w{w}" for w in rng.zipf(1.3, rng.integers(30))) for _ in range(count)]


def joined(lines):
    return ["".join(f"{line}\n" for line in lines)]


def build(path, lines, driver, only=None, **job):
    """The model, and its number of n-grams of each order."""
    given = Input("lines", 0, partial(list, joined(lines)))
    _, sizes = build_model(path, [given], Job(**job), driver, only and joined(only))
    return LanguageModel(path), sizes


def check_text(path, driver, text, queries, order, min_counts, lowercase, is_filtered):
    """Hold a model of some text to the naive count."""
    text, fold = [*text, "a b"], str.lower if lowercase else str
    queries = [*queries, *text[:3], "unseen a b unseen"]
    job = {"order": order, "min_counts": min_counts, "lowercase": lowercase}
    model, sizes = build(path, text, driver, queries if is_filtered else None, **job)
    _check(model, sizes, naive_lm.count(map(fold, text), order), queries, fold, min_counts)


def check_counts(path, driver, entries, order, min_counts, is_filtered):
    """Hold a model of a count file, with its gaps and repeats, to the naive count."""
    entries = [*entries, (["a"], 3)]
    queries = ["", "a", "a b a 7", "b b a a b", "7 c a b", "<s> a </s>"]
    lines = [f"{' '.join(words)}\t{count}" for words, count in entries]
    job = {"order": order, "min_counts": min_counts, "from_counts": True}
    model, sizes = build(path, lines, driver, queries if is_filtered else None, **job)
    marks, counts = {"<s>": naive_lm.START, "</s>": naive_lm.END}, Counter()
    for words, count in entries:
        counts[tuple(marks.get(word.lower(), word) for word in words)] += count
    _check(model, sizes, counts, queries, str, min_counts)


def _check(model, sizes, counts, queries, fold, min_counts):
    order, scores, queries = len(sizes), model.score(queries), list(map(fold, queries))
    expected = naive_lm.scores(counts, order, queries, min_counts)
    assert scores.log10 == pytest.approx(expected, abs=1e-9)
    kept = naive_lm.cut_off(counts, min_counts)
    assert scores.hit_rates == pytest.approx(naive_lm.hit_rates(kept, order, queries), abs=1e-4)
    assert scores.unknown.tolist() == [sum(not kept[(w,)] for w in q.split()) for q in queries]
    if model.header.is_filtered:
        kept &= naive_lm.ngrams(queries, order)
    assert sizes == naive_lm.sizes(kept, order)

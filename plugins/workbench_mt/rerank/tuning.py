"""Weights from MERT that hold up on sentences they were not tuned on, and the oracle.

MERT alone fits a small development set's noise. So it runs once for each fold of a
cross-validation, the held-out folds decide between few features, all features and no change, and
the folds' weights are averaged.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from workbench_mt.evaluate.statistics import Ints, bleu_of
from workbench_mt.kernel import kernel
from workbench_mt.rerank.mert import Floats, Search, choose, climb, merit, swap, weigh

FOLDS = 5
_RANDOM_DIRECTIONS = 4
"""The axes alone zigzag, because scores and length rise and fall together."""

Weights = dict[str, float]


class Tuned(NamedTuple):
    """Weights, and BLEU on the development set: the decoder's, theirs, and theirs when held out."""

    weights: Weights
    before: float
    after: float
    held_out: float


def total(features: Mapping[str, Floats], weights: Weights) -> Floats:
    """Each hypothesis's weighted sum."""
    columns = np.array([features[name] for name in weights], np.float64)
    return weigh(columns, np.array([*weights.values()], np.float64))


def tune(
    features: Mapping[str, Floats],
    offsets: Ints,
    statistics: Ints,
    baseline: Weights,
    feature_sets: Sequence[Sequence[str]],
    restarts: int,
    rng: np.random.Generator,
    threads: int = 1,
) -> Tuned:
    """Tune growing sets of features, and keep the best weights that beat `baseline`, or else it."""

    def bleu(rows: Ints) -> float:
        return float(bleu_of(statistics[rows].sum(0)))

    before = bleu(choose(total(features, baseline), offsets))
    best, tried = Tuned(baseline, before, before, before), []
    sentences = np.arange(len(offsets) - 1)
    if len(sentences) < 2:
        return best
    folds = rng.permutation(sentences) % FOLDS
    parts = [folds == fold for fold in np.unique(folds)]
    earlier: list[Weights] = []
    for names in feature_sets:
        spreads = _spreads(features, names, offsets)
        if not spreads or spreads in tried:
            continue
        tried.append(spreads)
        scaled = np.array([features[name] / spread for name, spread in spreads.items()])
        origin = np.array([np.sign(baseline.get(name, 0.0)) for name in spreads])
        directions = np.vstack([np.eye(len(scaled)), _units(rng, _RANDOM_DIRECTIONS, len(scaled))])
        search = Search.along(scaled, offsets, statistics, directions)
        starts = [[origin, *_units(rng, restarts, len(scaled))] for _ in parts]
        if earlier:  # Among many features, a random start is never as good as one that has few.
            starts = [[np.array([e.get(name, 0.0) for name in spreads]), origin] for e in earlier]
        with ThreadPoolExecutor(threads) as pool:
            others = [sentences[~is_held_out] for is_held_out in parts]
            optima = list(pool.map(partial(_best_optimum, search), starts, others))
        earlier = [dict(zip(spreads, optimum.tolist(), strict=True)) for optimum in optima]
        held_out = offsets[:-1].copy()
        for is_held_out, optimum in zip(parts, optima, strict=True):
            held_out[is_held_out] = choose(weigh(scaled, optimum), offsets)[is_held_out]
        average = np.mean(optima, axis=0) / np.array([*spreads.values()])
        weights = _tidy(dict(zip(spreads, average.tolist(), strict=True)))
        after = bleu(choose(total(features, weights), offsets))
        if after > before and bleu(held_out) > best.held_out:
            best = Tuned(weights, before, after, bleu(held_out))
    return best


def _best_optimum(search: Search, starts: Sequence[Floats], sentences: Ints) -> Floats:
    best = -1.0, starts[0]
    for start in starts:
        best = max(best, climb(search, start, sentences, best[0]), key=lambda found: found[0])
    return best[1]


def _spreads(features: Mapping[str, Floats], names: Sequence[str], offsets: Ints) -> Weights:
    """How much each feature varies within a list, without those that never do or repeat another."""
    spreads, seen = {}, set()
    firsts = np.repeat(offsets[:-1], np.diff(offsets))
    for name in names:
        differences = features[name] - features[name][firsts]
        if differences.any() and (key := differences.tobytes()) not in seen:
            seen.add(key)
            spreads[name] = float(np.sqrt(np.mean(differences**2)))
    return spreads


def _units(rng: np.random.Generator, count: int, size: int) -> Floats:
    vectors = rng.normal(size=(count, size))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _tidy(weights: Weights) -> Weights:
    """Scale and round, so that the weights as printed are exactly the weights as used."""
    unit = abs(weights.get("decoder", 0.0)) or max(map(abs, weights.values())) or 1.0
    return {"decoder": 0.0} | {name: float(f"{w / unit:.6g}") for name, w in weights.items()}


def oracle(offsets: Ints, statistics: Ints, chosen: Ints) -> float:
    """The BLEU of choosing with the references in hand, a sentence at a time until none gains."""
    sums = statistics[chosen].sum(0)
    _improve(offsets, statistics, chosen.copy(), sums)
    return float(bleu_of(sums))


@kernel
def _improve(offsets: Ints, statistics: Ints, chosen: Ints, sums: Ints) -> None:
    best, improved = merit(sums), True
    while improved:
        improved = False
        for sentence in range(len(chosen)):
            current = chosen[sentence]
            for option in range(offsets[sentence], offsets[sentence + 1]):
                swap(sums, statistics, current, option)
                current, value = option, merit(sums)
                if value > best:
                    chosen[sentence], best, improved = option, value, True
            swap(sums, statistics, current, chosen[sentence])

from itertools import combinations, pairwise, product

import numpy as np
import pytest

from workbench_mt.evaluate.statistics import bleu_of
from workbench_mt.rerank.mert import Room, Search, choose, line
from workbench_mt.rerank.tuning import oracle, total, tune


def lists_of(rng, sentences, longest):
    """Offsets, a quality from 0 to 1 for each hypothesis, and BLEU statistics that follow it."""
    offsets = np.cumsum([0, *rng.integers(1, longest + 1, sentences)])
    quality = rng.random(offsets[-1])
    totals = rng.integers(15, 25, (offsets[-1], 1)) - np.arange(4)
    matches = (totals * quality[:, None] ** np.arange(1, 5)).astype(np.int64)
    lengths = [totals[:, 0], np.full(len(quality), 20)]
    return offsets, quality, np.column_stack([*lengths, matches, totals])


def bleu(statistics, scores, offsets):
    return float(bleu_of(statistics[choose(scores, offsets)].sum(0)))


def tuned(features, offsets, statistics, threads=1):
    arguments = {"decoder": 1.0}, [list(features)], 2, np.random.default_rng(0), threads
    return tune(features, offsets, statistics, *arguments)


def test_ties_go_to_the_first():
    assert choose(np.array([1.0, 3, 3, 0, 2, 2]), np.array([0, 3, 4, 6])).tolist() == [1, 3, 4]


@pytest.mark.parametrize("seed", range(40))
def test_the_line_search_finds_the_best_of_all_intervals(seed):
    rng = np.random.default_rng(seed)
    offsets, _, statistics = lists_of(rng, 5, 6)
    # Small whole numbers make parallel, equal and concurrent lines common.
    features = rng.integers(-3, 4, (2, offsets[-1])).astype(float)
    scores, slopes = features
    search = Search.along(features, offsets, statistics, np.eye(2))
    reached, step = line(search, scores, 1, np.arange(5), Room.for_lists(offsets))

    pairs = [(a, b) for a, b in combinations(range(len(scores)), 2) if slopes[a] != slopes[b]]
    crossings = {(scores[a] - scores[b]) / (slopes[b] - slopes[a]) for a, b in pairs}
    steps = [(a + b) / 2 for a, b in pairwise(sorted({-99, *crossings, 99}))]
    assert reached == pytest.approx(
        max(bleu(statistics, scores + s * slopes, offsets) for s in steps)
    )
    assert reached == pytest.approx(bleu(statistics, scores + step * slopes, offsets))


def test_the_line_search_orders_breakpoints_of_any_size_and_agrees_with_sacrebleus_formula():
    rng = np.random.default_rng(0)
    offsets, _, statistics = lists_of(rng, 400, 30)
    scales = np.repeat(10.0 ** rng.integers(-3, 4, 400), np.diff(offsets))
    scores, slopes = features = rng.normal(size=(2, offsets[-1])) * [scales, scales**0]
    search = Search.along(features, offsets, statistics, np.eye(2))
    reached, step = line(search, scores, 1, np.arange(400), Room.for_lists(offsets))
    assert reached == pytest.approx(bleu(statistics, scores + step * slopes, offsets))
    tried = rng.normal(size=300) * 10.0 ** rng.integers(-3, 4, 300)
    assert all(bleu(statistics, scores + s * slopes, offsets) <= reached + 1e-9 for s in tried)


def test_a_telling_feature_is_found_and_helps_on_other_sentences():
    def sample(seed):
        rng = np.random.default_rng(seed)
        offsets, quality, statistics = lists_of(rng, 200, 20)
        noise = rng.normal(size=(3, len(quality)))
        features = {"decoder": quality + noise[0], "cost": 50 * (noise[1] / 10 - quality)}
        return features | {"noise": noise[2], "constant": 0 * quality}, offsets, statistics

    result = tuned(*sample(0))
    features, offsets, statistics = sample(1)
    assert result.weights["cost"] < 0
    assert "constant" not in result.weights
    after = bleu(statistics, total(features, result.weights), offsets)
    assert after > bleu(statistics, features["decoder"], offsets) + 15
    assert result == tuned(*sample(0), threads=3)


@pytest.mark.parametrize("seed", range(10))
def test_noise_on_a_small_set_does_not_cost_bleu_elsewhere(seed):
    def sample(sentences):
        offsets, quality, statistics = lists_of(rng, sentences, 20)
        noise = rng.normal(size=(13, len(quality)))
        features = {"decoder": quality + noise[0] / 10}
        return features | {f"noise{k}": noise[k] for k in range(1, 13)}, offsets, statistics

    rng = np.random.default_rng(seed)
    result = tuned(*sample(20))
    assert result.after >= result.before
    features, offsets, statistics = sample(1000)
    after = bleu(statistics, total(features, result.weights), offsets)
    assert after > bleu(statistics, features["decoder"], offsets) - 1


@pytest.mark.parametrize("sentences", [1, 2, 3, 7])
def test_tiny_sets_never_fall_below_the_decoder(sentences):
    rng = np.random.default_rng(sentences)
    offsets, quality, statistics = lists_of(rng, sentences, 5)
    features = dict(zip(("decoder", "lm"), rng.normal(size=(2, len(quality))), strict=True))
    after = bleu(statistics, total(features, tuned(features, offsets, statistics).weights), offsets)
    assert after >= bleu(statistics, features["decoder"], offsets)


@pytest.mark.parametrize("seed", range(5))
def test_the_oracle_is_close_to_the_best_of_all_choices(seed):
    offsets, _, statistics = lists_of(np.random.default_rng(seed), 5, 4)
    choices = np.array(list(product(*(range(a, b) for a, b in pairwise(offsets)))))
    best = bleu_of(statistics[choices].sum(1)).max()
    assert best - 0.5 < oracle(offsets, statistics, offsets[:-1]) <= best + 1e-9

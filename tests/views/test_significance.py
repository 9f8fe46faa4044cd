import numpy as np
import pytest
from sacrebleu.metrics.bleu import BLEU

from staged import noisy_translations
from workbench import significance


def statistics(count, error_rate, seed):
    references, lines = noisy_translations(count, error_rate, seed)
    return BLEU(tokenize="zh")._extract_corpus_statistics(lines, [references])


def p_value(first, second):
    return significance.p_value(significance.gain(first, second))


@pytest.mark.parametrize("error_rate", [0, 0.2, 0.8, 1])
def test_bleu_is_sacrebleus_for_a_corpus_and_for_a_sentence(error_rate):
    references, lines = noisy_translations(30, error_rate, 1)
    lines[:3] = "", lines[1][:2], lines[2][:7]
    metric, by_sentence = BLEU(tokenize="zh"), BLEU(tokenize="zh", effective_order=True)
    rows = metric._extract_corpus_statistics(lines, [references])
    expected = metric.corpus_score(lines, [references]).score
    assert significance.estimate(rows).value == pytest.approx(expected)
    each = [
        by_sentence.sentence_score(h, [r]).score for h, r in zip(lines, references, strict=True)
    ]
    assert significance.bleu(np.array(rows), effective_order=True) == pytest.approx(each)


def test_the_interval_is_as_wide_as_sacrebleus():
    references, lines = noisy_translations(300, 0.2, 1)
    theirs = BLEU(tokenize="zh").corpus_score(lines, [references], n_bootstrap=1000)
    low, high = significance.estimate(statistics(300, 0.2, 1)).interval
    assert low < theirs.score < high
    assert (high - low) / 2 == pytest.approx(theirs._ci, rel=0.15)


def test_identical_outputs_are_never_significant():
    seeds = [significance.estimate(statistics(50, 0.2, seed)) for seed in range(3)]
    assert p_value(seeds[0], significance.estimate(statistics(50, 0.2, 0))) == 1
    assert p_value(significance.over_seeds(seeds), significance.over_seeds(seeds[::-1])) == 1


def test_a_real_gain_is_found_and_chance_is_not():
    worse, better = (significance.estimate(statistics(200, rate, 1)) for rate in (0.2, 0.17))
    assert p_value(better, worse) == p_value(worse, better) < 0.01
    alike = [significance.estimate(statistics(60, 0.2, seed)) for seed in range(120)]
    false_alarms = sum(p_value(*alike[i : i + 2]) < 0.05 for i in range(0, 120, 2))
    assert false_alarms <= 8  # 3 are expected of 60


def test_seeds_that_disagree_widen_the_doubt():
    base = significance.estimate(statistics(200, 0.2, 1))
    seeds = [significance.estimate(statistics(200, rate, 1)) for rate in (0.1, 0.17, 0.26)]
    assert p_value(seeds[1], base) < 0.01 < 0.05 < p_value(significance.over_seeds(seeds), base)


def imagined_seeds(generator, luck, lead=0.0):
    """Three seeds each of two systems, on a new test set. The second is `lead` better.

    Sentences differ in difficulty, each system has its own good and bad ones, and a seed is better
    or worse on all of them, by a deviation of `luck`. All are in log odds of a match.
    """
    lengths = generator.integers(8, 30, 50)
    totals = lengths[:, None] - np.arange(4)
    difficulty = generator.normal(0.5, 0.7, 50)

    def seed(odds):
        odds = odds + generator.normal(0, luck) + generator.normal(0, 0.3, 50)
        matches = generator.binomial(totals, (1 / (1 + np.exp(-odds)))[:, None] ** np.arange(1, 5))
        return significance.estimate(np.column_stack([lengths, lengths, matches, totals]))

    systems = [difficulty + own + generator.normal(0, 0.3, 50) for own in (0, lead)]
    return [[seed(odds) for _ in range(3)] for odds in systems]


def share_significant(trials, ours, theirs):
    leads = (significance.lead(first[:ours], second[:theirs]) for first, second in trials)
    return np.mean([significance.p_value(lead) < 0.05 for lead in leads])


@pytest.mark.parametrize("luck", [0, 0.1, 0.4])
def test_equal_systems_differ_about_one_time_in_twenty(luck):
    generator = np.random.default_rng(1)
    trials = [imagined_seeds(generator, luck) for _ in range(400)]
    rates = {seeds: share_significant(trials, *seeds) for seeds in ((3, 3), (2, 2), (1, 3), (1, 1))}
    assert (rates.pop((1, 1)) > 0.15) == bool(luck)  # as the tables warn
    assert rates.pop((1, 3)) < 0.1  # a lone seed's spread is borrowed
    assert all(0.01 < rate < 0.08 for rate in rates.values())  # 5%, give or take 3 errors


def test_three_seeds_find_a_real_gain():
    generator = np.random.default_rng(1)
    assert share_significant([imagined_seeds(generator, 0.1, 0.5) for _ in range(60)], 3, 3) > 0.8

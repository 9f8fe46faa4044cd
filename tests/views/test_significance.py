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

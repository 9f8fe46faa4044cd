import numpy as np
import pytest

from workbench_mt.corpus.store import EOS, MASK, SPECIALS, Ragged
from workbench_mt.neural.noise import (
    KEPT,
    MASKED,
    PLAIN,
    RANDOM,
    SUBSTITUTED,
    Noise,
    Rates,
    index_lexicon,
    sentence_seeds,
)

XLM, MASS = Rates(False, 0.15), Rates(True, 0.5)
VOCABULARY = 500
WORDS = [str(number) for number in range(100)]
# Language 0 has entries for the even words. One of each word's translations is two words long.
LEXICON = [{w: [(f"{int(w) + 1}", 0.75), ("7 8", 0.25)] for w in WORDS[::2]}, {}]
both_objectives = pytest.mark.parametrize("rates", [XLM, MASS], ids=["xlm", "mass"])


def spell(words):
    """One to three subwords that no other word has."""
    return Ragged.from_rows(
        [[SPECIALS + 3 * int(w) + i for i in range(int(w) % 3 + 1)] for w in words]
    )


def draw(count=3000, shortest=7, longest=20):
    rng = np.random.default_rng(0)
    return Ragged.from_rows(
        [rng.integers(100, size=rng.integers(shortest, longest + 1)) for _ in range(count)]
    )


def corrupt(rates, text, lexicon=({}, {}), limit=128, language=0, visit=0, numbers=None):
    noise = Noise(rates, spell(WORDS), VOCABULARY, limit, index_lexicon(lexicon, WORDS, spell))
    languages = np.full(text.rows, language)
    numbers = np.arange(text.rows) if numbers is None else numbers
    return noise(text, languages, sentence_seeds(1, languages, np.full(text.rows, visit), numbers))


@both_objectives
def test_masking_rates(rates):
    noised = corrupt(rates, draw())
    predicted = noised.target_lengths.sum()
    assert predicted / (noised.source_lengths - 1).sum() == pytest.approx(
        rates.mask_rate, abs=0.003
    )
    shares = [(noised.tags == tag).sum() / predicted for tag in (MASKED, RANDOM, KEPT)]
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.015)
    assert ((noised.source == MASK) == (noised.tags == MASKED)).all()
    drawn = noised.source[noised.tags == RANDOM]
    assert SPECIALS <= drawn.min() < 20 and VOCABULARY - 20 < drawn.max() < VOCABULARY


def test_xlm_selects_every_position_equally():
    noised = corrupt(XLM, Ragged.from_rows([[0] * 10] * 5000))
    assert (noised.tags[:, :10] != PLAIN).mean(0) == pytest.approx([0.15] * 10, abs=0.02)


def test_mass_span_starts_ends_or_lies_within():
    noised = corrupt(MASS, draw(), LEXICON)
    first = noised.positions[:, 0]
    last = noised.positions[np.arange(len(first)), noised.target_lengths - 1]
    assert (last - first + 1 == noised.target_lengths).all()
    assert (first == 0).mean() == pytest.approx(0.2, abs=0.025)
    assert (last == noised.source_lengths - 2).mean() == pytest.approx(0.2, abs=0.025)


@both_objectives
def test_short_sentences_predict_something_and_empty_ones_nothing(rates):
    noised = corrupt(rates, Ragged.from_rows([[0]] * 50 + [[]]))
    assert noised.target_lengths.tolist() == [1] * 50 + [0]
    assert noised.source_lengths.tolist() == [2] * 50 + [1]


def test_substitution_rates():
    text = draw(shortest=40, longest=50)
    noised = corrupt(XLM, text, LEXICON, limit=300)
    replaced = eligible = changed = 0
    for n, choices in enumerate(np.split(noised.choices, text.offsets[1:-1])):
        if (choices >= 0).any():
            is_eligible = text.row(n) % 2 == 0
            is_eligible[noised.origins[n, noised.positions[n, : noised.target_lengths[n]]]] = False
            assert is_eligible[choices >= 0].all()
            replaced += (choices >= 0).sum()
            eligible += is_eligible.sum()
            changed += 1
    assert changed / text.rows == pytest.approx(0.5, abs=0.03)
    assert replaced / eligible == pytest.approx(0.8, abs=0.01)
    assert (noised.choices == 1).sum() / replaced == pytest.approx(0.25, abs=0.01)
    assert (corrupt(XLM, text, LEXICON, limit=300, language=1).choices < 0).all()


@both_objectives
def test_no_predicted_word_is_substituted_and_the_rest_read_as_traced(rates):
    text = draw(300)
    noised = corrupt(rates._replace(substitute_sentences=1, substitute_words=1), text, LEXICON)
    for n in range(text.rows):
        length, count = noised.source_lengths[n], noised.target_lengths[n]
        positions = noised.positions[n, :count]
        predicted_words = set(noised.origins[n, positions].tolist())
        expected = []
        for index, word in enumerate(text.row(n)):
            choice = noised.choices[text.offsets[n] + index]
            assert (choice >= 0) == (word % 2 == 0 and index not in predicted_words)
            expected += (LEXICON[0][str(word)][choice][0] if choice >= 0 else str(word)).split()
        restored = noised.source[n, :length].copy()
        restored[positions] = noised.labels[n, :count]
        assert restored.tolist() == [*spell(expected).values, EOS]
        assert noised.source[n, length - 1] == EOS


@both_objectives
def test_targets_are_the_same_with_and_without_substitution(rates):
    text = draw(500)
    plain, mixed = corrupt(rates, text), corrupt(rates, text, LEXICON)
    assert (mixed.tags == SUBSTITUTED).any() and (plain.positions != mixed.positions).any()
    assert (plain.labels == mixed.labels).all() and (plain.previous == mixed.previous).all()
    is_target = np.arange(128) < plain.target_lengths[:, None]
    shown = [np.take_along_axis(x.source, x.positions, 1)[is_target] for x in (plain, mixed)]
    assert (shown[0] == shown[1]).all()


def test_mass_decoder_reads_the_original_shifted_right():
    text = draw(200)
    plain, mixed = corrupt(MASS, text), corrupt(MASS, text, LEXICON)
    for n, count in enumerate(mixed.target_lengths):
        shifted, start = [EOS, *spell(text.row(n)).values], plain.positions[n, 0]
        assert mixed.previous[n, :count].tolist() == shifted[start : start + count]


@both_objectives
def test_noise_depends_on_the_sentence_and_its_seed_alone(rates):
    text, some = draw(100), np.array([71, 3, 40])
    together = corrupt(rates, text, LEXICON)
    apart = corrupt(rates, text.take(some), LEXICON, numbers=some)
    assert (apart.source == together.source[some]).all()
    next_pass = corrupt(rates, text, LEXICON, visit=1)
    assert (next_pass.source != together.source).any(1).mean() > 0.9


@both_objectives
@pytest.mark.parametrize("limit", [1, 2, 9, 24])
def test_inputs_stay_within_the_limit(rates, limit):
    text = draw(300, 1, 15)
    plain, mixed = corrupt(rates, text, limit=limit), corrupt(rates, text, LEXICON, limit)
    assert mixed.source_lengths.max() == limit
    assert (mixed.source[np.arange(text.rows), mixed.source_lengths - 1] == EOS).all()
    assert (plain.labels == mixed.labels).all()

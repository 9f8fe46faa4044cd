import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench_mt.corpus import ragged
from workbench_mt.corpus.lines import clean_line
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.corpus.subwords import BOS, EOS, MASK, PAD, SPECIALS, UNK, Subwords

COUNTS = [("lower", 5), ("lowest", 4), ("newer", 3), ("学校", 3), ("a▁b", 2), ("<s>", 9), ("▅", 1)]
SYNTAX = ["<s>", "</s>", "<unk>", "<mask>", "<0x41>", "[MASK]", "@@", "▁", "▅", "low", " "]


def learn(counts, *arguments, **given):
    words, numbers = zip(*counts, strict=True)
    return Subwords.learn(words, np.array(numbers), *arguments, **given)


@pytest.fixture(scope="module")
def subwords():
    return learn(COUNTS, merges=12)


def test_special_ids_are_fairseqs_and_then_the_mask(subwords):
    specials = [subwords.pieces[index] for index in (BOS, PAD, EOS, UNK, MASK)]
    assert specials == subwords.pieces[:SPECIALS] == ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def test_each_merge_adds_one_subword_until_words_are_whole():
    sizes = [len(learn(COUNTS, merges).pieces) for merges in (0, 5)]
    assert sizes[1] - sizes[0] == 5
    assert learn(COUNTS, 1000).encode(["lower", "学校"]).lengths.tolist() == [1, 1]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(max_size=3) | st.sampled_from(SYNTAX)).map("".join))
def test_any_words_survive_the_round_trip_and_are_never_special(subwords, line):
    words = clean_line(line).split()
    ids = subwords.encode(words).values
    assert (ids >= SPECIALS).all()
    assert subwords.decode(ids) == words


def test_whatever_a_model_emits_decodes_to_clean_words(subwords):
    for ids in np.random.default_rng(0).integers(len(subwords.pieces), size=(200, 30)):
        text = " ".join(subwords.decode(ids))
        assert text == clean_line(text)
        assert "\ufffd" not in text


def test_rare_characters_leave_the_vocabulary_but_can_still_be_spelt():
    counts = [(chr(0x4E00 + index), 9 if index < 1100 else 1) for index in range(1200)]
    subwords = learn(counts, merges=0, min_character_count=8)
    common, rare = counts[1099][0], counts[1100][0]
    assert common in subwords.pieces
    assert rare not in subwords.pieces
    assert subwords.decode(subwords.encode([rare]).values) == [rare]


@pytest.mark.parametrize("rows", [[], [[]], [[1, 2], [], [0], [2, 2, 1], []]])
def test_ragged_rows_behave_as_lists_do(monkeypatch, rows):
    monkeypatch.setattr(ragged, "_CHUNK_ROWS", 2)
    text, is_even = Ragged.from_rows(rows), np.arange(len(rows)) % 2 == 0
    backwards = text.take(np.arange(len(rows))[::-1])
    assert [backwards.row(index).tolist() for index in range(backwards.rows)] == rows[::-1]
    assert text.sum_rows(np.array([0, 10, 20])).tolist() == [10 * sum(row) for row in rows]
    selected = np.concatenate(list(text.selected_values(is_even)))
    assert selected.tolist() == [value for row in rows[::2] for value in row]

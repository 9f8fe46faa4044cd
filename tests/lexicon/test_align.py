import itertools
import math

import numpy as np
import pytest

from direct import run_stage
from gold_links import as_sets, error_rate, read_links
from workbench.errors import DataError
from workbench_mt.corpus.lines import read_untidy
from workbench_mt.corpus.numbering import Numbered
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon import hmm, ibm2, pairs, translation
from workbench_mt.lexicon.align import MAX_WORDS, align, read_words
from workbench_mt.lexicon.pairs import FORWARD, REVERSE, Pairs
from workbench_mt.lexicon.products import workspace
from workbench_mt.lexicon.spelling import fold_words
from workbench_mt.lexicon.stages import ALIGN
from workbench_mt.lexicon.symmetrize import grow_diag_final_and

both_models = pytest.mark.parametrize("model", ["ibm2", "hmm"])


def as_text(rows, letter=""):
    """Rows of numbers or words. With a `letter`, numbers are spelt unlike any other side's."""
    spelt = ([chr(ord(letter) + word) for word in row] if letter else row for row in rows)
    return read_words(" ".join(row) + "\n" for row in spelt)


def head(side, lines):
    return Numbered(side.words, side.text.take(np.arange(lines)))


def cipher(sentences=400):
    """Word for word translations in which the first two words change places."""
    rng = np.random.default_rng(0)
    source = [rng.choice(30, rng.integers(3, 9), replace=False).tolist() for _ in range(sentences)]
    return source, [[words[1], words[0], *words[2:]] for words in source]


@both_models
def test_a_cipher_is_recovered(model):
    source, target = cipher()
    links = as_sets(align(as_text(source, "一"), as_text(target, "가"), model))
    assert links == [
        {(i, t.index(word)) for i, word in enumerate(s)}
        for s, t in zip(source, target, strict=True)
    ]


@both_models
def test_links_do_not_depend_on_threads(monkeypatch, model):
    monkeypatch.setattr(hmm, "_BATCH_CELLS", 40)
    rng = np.random.default_rng(1)
    source, target = (
        as_text([rng.zipf(1.5, rng.integers(12)) % 50 for _ in range(150)], "一") for _ in range(2)
    )
    assert as_sets(align(source, target, model, 1)) == as_sets(align(source, target, model, 3))


@both_models
def test_an_empty_side_keeps_its_line_and_changes_no_other(tmp_path, model):
    def aligned(name, source, target):
        paths = {"source": tmp_path / f"{name}.a", "target": tmp_path / f"{name}.b"}
        for path, rows in zip(paths.values(), (source, target), strict=True):
            path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
        run = run_stage(ALIGN, tmp_path / name, model=model, **paths)
        return run.path.read_text().splitlines(), run.run.results

    source, target = cipher()
    whole, _ = aligned("whole", source, target)
    holed, results = aligned("holed", [[], *source, ["|||"]], [[1], *target, []])
    assert whole[0].startswith("0-1 1-0 2-2")
    assert holed == ["", *whole, ""]
    assert results["empty_pairs"] == 2

    joined = tmp_path / "joined"
    rows = zip([[], *source], [[1], *target], strict=True)
    joined.write_text("".join(" ".join(map(str, [*a, "|||", *b])) + "\n" for a, b in rows))
    run = run_stage(ALIGN, tmp_path / "one file", model=model, source=joined)
    assert run.path.read_text().splitlines() == ["", *whole]


@both_models
def test_the_longest_sentence_is_aligned_and_written(tmp_path, model):
    (tmp_path / "a").write_text(" ".join(map(str, range(MAX_WORDS))) + "\n" + "999\n" * 9)
    (tmp_path / "b").write_text("x y 999\n" + "999\n" * 9)
    run = run_stage(
        ALIGN, tmp_path / "run", model=model, source=tmp_path / "a", target=tmp_path / "b"
    )
    assert "999-2" in run.path.read_text().splitlines()[0].split()


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("g h prezidentul", "president k l"),
        ("g h hundes", "dogsled k l"),
        ("g h HUND", "Dogs k l"),
    ],
    ids=["spelt alike", "a known stem", "another case"],
)
def test_a_new_word_leans_on_its_spelling(source, target):
    filler = [[chr(0x4E00 + number)] for number in range(200)]
    sides = [[source.split(), *[["hund"]] * 9, *filler], [target.split(), *[["dogs"]] * 9, *filler]]
    texts, spellings = zip(*(fold_words(as_text(side)) for side in sides), strict=True)
    counts = translation.Counts(Pairs(*texts), spellings)
    counts.believe(0, 209, np.ones_like(counts.emissions(0, 209)), 0.0)
    counts.update()
    by_source_word = counts.emissions(209, 210)[FORWARD].reshape(4, 4)[1, 1:]
    assert by_source_word[2] > 5 * by_source_word[:2].max()


def test_text_too_large_for_the_hmm_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(pairs, "_MAX_ROW", 100)
    with pytest.raises(DataError, match="use ibm2"):
        align(*(as_text(side, "一") for side in cipher()))


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ("a\n", "a\nb\n", "has 1 lines but"),
        ("", "", "are empty"),
        ("a\n\n", "\nb\n", "nothing to align"),
        ("a\n" + "b " * (MAX_WORDS + 1), "a\nb\n", "line 2, has 1,001 words"),
    ],
    ids=["unequal", "empty", "no pair", "too long"],
)
def test_text_that_cannot_be_aligned_is_refused(tmp_path, source, target, message):
    (tmp_path / "a").write_text(source)
    (tmp_path / "b").write_text(target)
    with pytest.raises(DataError, match=message):
        run_stage(ALIGN, tmp_path / "run", source=tmp_path / "a", target=tmp_path / "b")


def random_counts():
    rng = np.random.default_rng(3)
    words = ["walk", "walks", "Walked", "talk", "talks", "a"]
    sides = [as_text(rng.choice(words, rng.integers(1, 5)) for _ in range(30)) for _ in range(2)]
    texts, spellings = zip(*map(fold_words, sides), strict=True)
    counts = translation.Counts(Pairs(*texts), spellings)
    return counts, spellings, rng.random(counts.emissions(0, 30).shape, np.float32)


def test_a_count_that_is_not_finite_fails_the_run():
    counts, _, posteriors = random_counts()
    counts.believe(0, 30, posteriors * np.nan, 0.0)
    with pytest.raises(FloatingPointError):
        counts.update()


def test_each_link_is_left_out_of_its_own_counts():
    counts, spellings, posteriors = random_counts()
    counts.believe(0, 30, posteriors, 0.0)
    counts.update()
    source, target = (Ragged(side.values, side.offsets) for side in counts.sides)
    words = np.array([(e, f) for n in range(30) for e in source.row(n) for f in target.row(n)])
    stems = np.stack([spellings[side].stems[words[:, side]] for side in range(2)], axis=1)
    assert len(np.unique(stems)) == 3
    own = counts.cells["posterior"]
    for column, keys in (("words", words), ("stems", stems)):
        is_same = (keys[:, None] == keys).all(axis=2)
        stored = (counts.cells[column].astype(np.uint32) << 16).view(np.float32)
        np.testing.assert_allclose(stored, is_same @ own - own, rtol=0.005, atol=1e-4)


@pytest.mark.parametrize("direction", [FORWARD, REVERSE])
def test_hmm_posteriors_equal_a_sum_over_every_alignment(direction):
    rng = np.random.default_rng(2)
    lengths = np.array([[3, 4]])
    given, generated = lengths[0, direction], lengths[0, 1 - direction]
    grid, jumps = rng.random((generated + 1, given + 1), np.float32), rng.random(hmm._JUMPS)
    emissions, jump_counts = grid.T.astype(float), np.zeros(hmm._JUMPS)
    work = workspace(hmm._MATRICES, 6)
    work[: hmm._ROWS] = np.nan
    hmm._forward_backward(lengths, direction, jumps, work, grid.reshape(-1), jump_counts)

    end, words = emissions.shape
    expected, expected_jumps, total = np.zeros(emissions.shape), np.zeros(hmm._JUMPS), 0
    for path in itertools.product(range(end), repeat=words - 1):
        moves = list(itertools.pairwise([0, *filter(None, path), end]))
        weight = emissions[path, range(1, words)].prod()
        weight *= hmm._NULL_ODDS ** path.count(0)
        for k, n in moves:
            weight *= jumps[hmm._REACH + n - k] / jumps[hmm._REACH + 1 - k :][:end].sum()
        expected[path, range(1, words)] += weight
        np.add.at(expected_jumps, [hmm._REACH + n - k for k, n in moves], weight)
        total += weight
    np.testing.assert_allclose(grid.T[1:, 1:], expected[1:, 1:] / total, rtol=1e-4)
    np.testing.assert_allclose(jump_counts, expected_jumps / total, rtol=1e-4)


def test_exp_digamma_matches_known_values():
    euler = 0.5772156649015329
    for x, digamma in ((0.5, -euler - 2 * math.log(2)), (1.0, -euler), (3.0, 1.5 - euler)):
        assert ibm2._exp_digamma(np.array([x])) == pytest.approx(math.exp(digamma), rel=1e-6)


def test_symmetrising_grows_from_agreement_and_then_links_only_free_words():
    text = Ragged.from_rows([range(5)])
    forward, reverse = np.array([[0, 0, -1, 4, 4], [0, -1, 0, -1, -1]], np.int16)
    links = grow_diag_final_and(Pairs(text, text), forward, reverse)
    assert links.values.tolist() == [[0, 0], [0, 1], [4, 3]]


@pytest.fixture(scope="module")
def hansards(shared_data):
    return [
        read_words(read_untidy(shared_data / f"hansards/train.{side}.xz")) for side in ("en", "fr")
    ]


def test_ibm2_gives_fast_aligns_links(shared_data, hansards):
    theirs = (shared_data / "hansards" / "fast_align.txt").read_text().splitlines()
    ours = as_sets(align(*hansards, "ibm2").take(np.arange(len(theirs))))
    assert ours == [read_links(line) for line in theirs]


def test_hmm_makes_far_fewer_errors_than_ibm2(shared_data, hansards):
    sample = [head(side, 10_000) for side in hansards]
    gold = shared_data / "hansards" / "gold.txt"
    errors = {model: error_rate(as_sets(align(*sample, model)), gold) for model in ("ibm2", "hmm")}
    assert errors["hmm"] < 0.4 * errors["ibm2"]


def test_hmm_holds_up_on_a_few_hundred_pairs(shared_data):
    sides = [
        read_words(read_untidy(shared_data / f"romanian/text.{side}")) for side in ("ro", "en")
    ]
    assert error_rate(as_sets(align(*sides)), shared_data / "romanian" / "gold.txt") < 35

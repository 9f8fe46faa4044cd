import itertools
import math

import numpy as np
import pytest

from direct import run_stage
from gold_links import as_sets, error_rate, read_links
from workbench.errors import DataError
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.lexicon import grid, hmm, ibm2
from workbench_mt.lexicon.align import MAX_WORDS, align, read_words
from workbench_mt.lexicon.grid import FORWARD, REVERSE, Batch, Grid
from workbench_mt.lexicon.stages import ALIGN
from workbench_mt.lexicon.symmetrize import grow_diag_final_and

both_models = pytest.mark.parametrize("model", ["ibm2", "hmm"])


def cipher(sentences=400):
    """Word for word translations in which the first two words change places."""
    rng = np.random.default_rng(0)
    source = [rng.choice(30, rng.integers(3, 9), replace=False).tolist() for _ in range(sentences)]
    return source, [[words[1], words[0], *words[2:]] for words in source]


@both_models
def test_a_cipher_is_recovered(model):
    source, target = cipher()
    links = as_sets(align(Ragged.from_rows(source), Ragged.from_rows(target), model))
    assert links == [
        {(i, t.index(word)) for i, word in enumerate(s)}
        for s, t in zip(source, target, strict=True)
    ]


@both_models
def test_links_do_not_depend_on_threads(monkeypatch, model):
    monkeypatch.setattr(grid, "_BATCH_CELLS", 40)
    rng = np.random.default_rng(1)
    source, target = (
        Ragged.from_rows([rng.zipf(1.5, rng.integers(12)) % 50 for _ in range(150)])
        for _ in range(2)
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


def test_a_count_that_is_not_finite_fails_the_run():
    text = Ragged.from_rows([[0, 1]])
    with pytest.raises(FloatingPointError):
        Grid(text, text).expect(lambda batch: (np.full((len(batch.cells), 2), np.nan), np.zeros(1)))


@pytest.mark.parametrize("direction", [FORWARD, REVERSE])
def test_hmm_posteriors_equal_a_sum_over_every_alignment(direction):
    rng = np.random.default_rng(2)
    lengths = np.array([[3, 4]])
    table, jumps = rng.random((20, 2)), rng.random(hmm._JUMPS)
    posteriors, jump_counts = np.zeros((20, 2)), np.zeros(hmm._JUMPS)
    batch = Batch(np.arange(20, dtype=np.int32), lengths)
    work = np.zeros((6, 6, 6))
    hmm._forward_backward(*batch, table, jumps, direction, work, posteriors, jump_counts)

    def given_first(cells):
        cells = cells[:, direction].reshape(4, 5)
        return cells if direction == FORWARD else cells.T

    emissions = given_first(table)
    end, words = emissions.shape
    expected, expected_jumps, total = np.zeros(emissions.shape), np.zeros(hmm._JUMPS), 0
    for path in itertools.product(range(end), repeat=words - 1):
        moves = list(itertools.pairwise([0, *filter(None, path), end]))
        weight = emissions[path, range(1, words)].prod()
        weight *= math.prod(1 - hmm._NULL_PROBABILITY if n else hmm._NULL_PROBABILITY for n in path)
        for k, n in moves:
            weight *= jumps[hmm._REACH + n - k] / jumps[hmm._REACH + 1 - k :][:end].sum()
        expected[path, range(1, words)] += weight
        np.add.at(expected_jumps, [hmm._REACH + n - k for k, n in moves], weight)
        total += weight
    np.testing.assert_allclose(given_first(posteriors), expected / total)
    np.testing.assert_allclose(jump_counts, expected_jumps / total)


def test_exp_digamma_matches_known_values():
    euler = 0.5772156649015329
    for x, digamma in ((0.5, -euler - 2 * math.log(2)), (1.0, -euler), (3.0, 1.5 - euler)):
        assert ibm2._exp_digamma(x) == pytest.approx(math.exp(digamma), rel=1e-6)


def test_symmetrising_grows_from_agreement_and_then_links_only_free_words():
    posteriors = np.zeros((6, 6, 2))
    for i, j in ((1, 1), (1, 2), (5, 4), (5, 5)):
        posteriors[i, j, FORWARD] = 1
    for i, j in ((1, 1), (3, 1)):
        posteriors[i, j, REVERSE] = 1
    is_linked = grow_diag_final_and(np.array([[5, 5]]), posteriors.reshape(-1, 2))
    assert np.argwhere(is_linked.reshape(6, 6)).tolist() == [[1, 1], [1, 2], [5, 4]]


@pytest.fixture(scope="module")
def hansards(shared_data):
    return [read_words(shared_data / "hansards" / f"train.{side}.xz") for side in ("en", "fr")]


def test_ibm2_gives_fast_aligns_links(shared_data, hansards):
    theirs = (shared_data / "hansards" / "fast_align.txt").read_text().splitlines()
    ours = as_sets(align(*hansards, "ibm2").take(np.arange(len(theirs))))
    assert ours == [read_links(line) for line in theirs]


def test_hmm_makes_far_fewer_errors_than_ibm2(shared_data, hansards):
    sample = [side.take(np.arange(10_000)) for side in hansards]
    gold = shared_data / "hansards" / "gold.txt"
    errors = {model: error_rate(as_sets(align(*sample, model)), gold) for model in ("ibm2", "hmm")}
    assert errors["hmm"] < min(10, 0.55 * errors["ibm2"])

"""The probe, on embeddings whose alignment is known, and the fastText baseline."""

import copy
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from direct import run_stage
from small_corpus import prepare_pairs
from workbench.errors import ConfigError, DataError
from workbench_mt.corpus.store import Corpus
from workbench_mt.lexicon.stages import LEXICON
from workbench_mt.neural import checkpoints
from workbench_mt.neural.stages import PRETRAIN
from workbench_mt.probe import model, pairs
from workbench_mt.probe.stages import FASTTEXT, PROBE, ProbeSettings

GERMAN = ["".join(letters) for letters in product("bcdfgh", "aeiou", "klmnp")]
ENGLISH = ["".join(letters) for letters in product("qrstvw", "aeiou", "xyzjr")]
WIDTH = 16


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Word for word, each one subword. A sentence keeps to one of ten topics."""
    rng = np.random.default_rng(0)
    rows = [15 * rng.integers(10) + rng.choice(15, 5, replace=False) for _ in range(900)]
    train = [[" ".join(words[i] for i in row) for words in (GERMAN, ENGLISH)] for row in rows]
    return prepare_pairs(tmp_path_factory.mktemp("probe"), train, merges=2000)


@pytest.fixture(scope="module")
def lexicon(corpus):
    return run_stage(LEXICON, corpus.folder.parent / "lexicon", corpus=corpus, withhold=0.2)


@pytest.fixture(scope="module")
def pretrained(corpus, lexicon):
    shape = {"layers": 1, "width": WIDTH, "heads": 2, "feed_forward": 16, "batch_tokens": 128}
    given = {"corpus": corpus, "lexicon": lexicon, "objective": "xlm", "steps": 2}
    return run_stage(PRETRAIN, corpus.folder.parent / "xlm", **given, **shape)


def ids(corpus, words):
    return torch.from_numpy(Corpus(corpus.folder).encode_words(words).values).long()


def probed(folder, corpus, pretrained, lexicon, *, aligned, scale=1.0):
    """With `aligned`, each English word is a rotation of its German one."""
    torch.manual_seed(0)
    embedding = torch.randn(len(Corpus(corpus.folder).subwords), WIDTH)
    embedding = torch.nn.functional.normalize(embedding)
    if aligned:
        rotation = torch.linalg.qr(torch.randn(WIDTH, WIDTH)).Q
        embedding[ids(corpus, ENGLISH)] = embedding[ids(corpus, GERMAN)] @ rotation
    folder.mkdir()
    checkpoints.write(folder / "weights", {"embedding": scale * embedding}, {})
    embeddings = replace(pretrained, path=folder / "weights")
    return run_stage(PROBE, folder, embeddings=embeddings, lexicon=lexicon, steps=120).run.results


def test_it_tells_aligned_embeddings_from_others(tmp_path, corpus, pretrained, lexicon):
    good = probed(tmp_path / "good", corpus, pretrained, lexicon, aligned=True)
    bad = probed(tmp_path / "bad", corpus, pretrained, lexicon, aligned=False)
    for part in ("test", "withheld"):
        assert good[f"{part}_ppl"] < 10 and good[f"{part}_precision_at_1"] > 0.9
        assert bad[f"{part}_ppl"] > 100 and bad[f"{part}_precision_at_5"] < 0.3
    assert good["pairs"] == bad["pairs"]
    assert sum(good["pairs"].values()) == len(GERMAN)
    assert good["pairs"]["withheld"] == lexicon.run.results["withheld"]
    assert probed(tmp_path / "again", corpus, pretrained, lexicon, aligned=True) == good
    for scale in (0.1, 3):
        scaled = probed(
            tmp_path / f"{scale}", corpus, pretrained, lexicon, aligned=True, scale=scale
        )
        assert scaled["test_ppl"] == pytest.approx(good["test_ppl"], rel=0.5)


def test_an_update_is_that_of_the_cross_entropy():
    torch.manual_seed(0)
    embedding, train = torch.randn(30, 8), torch.randint(30, (20, 2))
    ours = model.WordTranslator(embedding, train[:, 0], dropout=0)
    plain = copy.deepcopy(ours)
    settings = ProbeSettings(embeddings=None, lexicon=None, steps=5)
    model.fit(ours, train, train, settings, torch.float32, lambda *point: None)
    optimizer = torch.optim.SGD(plain.parameters(), 0.15)
    for _ in range(5):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(plain(train[:, 0]) @ embedding.T, train[:, 1]).backward()
        optimizer.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())


def test_a_uniform_guess_has_no_precision():
    every = torch.randint(30, (20, 2))
    untrained = model.WordTranslator(torch.randn(30, 8), every[:, 0], dropout=0.1)
    assert untrained.measure(every) == (pytest.approx(30), 0, 0)


def test_the_split_has_the_papers_sizes():
    every = np.arange(2 * 35_159).reshape(-1, 2)
    [parts] = pairs.splits(every, 1)
    assert [len(part) for part in parts.values()] == [30_000, 1_159, 4_000]
    assert np.array_equal(np.sort(np.concatenate([*parts.values()]), axis=0), every)
    assert all(len(part) for part in pairs.splits(every[:16], 1)[0].values())
    with pytest.raises(DataError, match="only 15 pairs"):
        pairs.splits(every[:15], 1)


def test_folds_test_no_pair_twice_and_none_that_they_learn():
    for count in range(16, 200):
        folds = pairs.splits(np.arange(2 * count).reshape(-1, 2), 8)
        tested = np.concatenate([parts["test"] for parts in folds])
        assert len(folds) >= 7 and len(np.unique(tested)) == tested.size
        for parts in folds:
            assert sorted(np.concatenate([*parts.values()]).ravel()) == [*range(2 * count)]


def test_folds_are_pooled_and_the_first_is_the_plain_probe(tmp_path, pretrained, lexicon):
    given = {"embeddings": pretrained, "lexicon": lexicon, "steps": 20}
    plain = run_stage(PROBE, tmp_path / "plain", **given).run.results
    pooled = run_stage(PROBE, tmp_path / "pooled", folds=3, **given).run.results
    each = pooled["fold_test_ppls"]
    assert each[0] == plain["test_ppl"] and len(set(each)) == 3
    assert pooled["test_ppl"] == pytest.approx(np.exp(np.log(each).mean()))
    assert pooled["pairs"] == plain["pairs"]


def test_only_single_entries_are_used(corpus):
    given = {(GERMAN[0], ENGLISH[0]), (GERMAN[1] * 2, ENGLISH[1]), (GERMAN[2], "ünknown")}
    kept = pairs.single_entries(given, Corpus(corpus.folder))
    assert kept == {(GERMAN[0], ENGLISH[0]): ids(corpus, [GERMAN[0], ENGLISH[0]]).tolist()}


def test_pairs_that_a_model_has_met_do_not_count_as_withheld(tmp_path, corpus, pretrained, capsys):
    other = run_stage(LEXICON, tmp_path / "other", corpus=corpus, withhold=0.2, seed=2)
    inputs = {"corpus": (corpus,), "init": (pretrained,)}
    child = replace(pretrained, run=replace(pretrained.run, inputs=inputs))
    results = run_stage(PROBE, tmp_path, embeddings=child, lexicon=other, steps=1).run.results
    assert "test_ppl" in results and "withheld_ppl" not in results
    assert "were substituted in pre-training" in capsys.readouterr().out


def test_refusals(tmp_path, pretrained, lexicon):
    with pytest.raises(ConfigError, match="diverged"):
        run_stage(PROBE, tmp_path, embeddings=pretrained, lexicon=lexicon, learning_rate=1e6)
    french = prepare_pairs(tmp_path, [("Der Hund", "Le chien")], languages=("de", "fr"))
    foreign = replace(lexicon, run=replace(lexicon.run, inputs={"corpus": (french,)}))
    with pytest.raises(ConfigError, match="is of de and fr"):
        run_stage(PROBE, tmp_path, embeddings=pretrained, lexicon=foreign)


def test_fasttext_learns_topics_and_can_be_probed(tmp_path, corpus, lexicon):
    given = {"corpus": corpus, "width": WIDTH, "subsample": 0, "epochs": 3}
    first, second = (run_stage(FASTTEXT, tmp_path / name, **given) for name in "ab")
    assert first.path.read_bytes() == second.path.read_bytes()
    embedding = checkpoints.read(first.path).tensors["embedding"]
    assert embedding.shape == (corpus.run.results["vocabulary_size"], WIDTH)
    words = embedding[ids(corpus, GERMAN)]
    nearest = torch.cdist(words, words).fill_diagonal_(torch.inf).argmin(1)
    assert (nearest // 15 == torch.arange(len(GERMAN)) // 15).float().mean() > 0.9
    probe = run_stage(PROBE, tmp_path, embeddings=first, lexicon=lexicon, steps=200)
    assert probe.run.results["test_ppl"] < len(embedding) / 4

import numpy as np
import pytest
import sacrebleu

from direct import run_stage
from workbench import records
from workbench.errors import ConfigError, DataError
from workbench_mt.ngram.stages import LM
from workbench_mt.rerank import run
from workbench_mt.rerank.stages import RERANK


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def fluent(rng):
    return [f"w{n}" for n in rng.integers(30) + np.arange(rng.integers(6, 10))]


def lists(folder, name, seed, sentences=30):
    """Each list has the reference and four shuffles of it, which the decoder ranks at random."""
    rng, entries, references = np.random.default_rng(seed), [], []
    for sentence in range(sentences):
        words = fluent(rng)
        references.append(" ".join(words))
        texts = rng.permutation(
            [references[-1], *(" ".join(rng.permutation(words)) for _ in "1234")]
        )
        entries += [f"{sentence} ||| {t} ||| tm= {-k} ||| {-k}" for k, t in enumerate(texts)]
    return write(folder / name, entries), write(folder / f"{name}.ref", references)


@pytest.fixture(scope="module")
def lm(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("lm"), np.random.default_rng(0)
    text = write(folder / "text", [*(" ".join(fluent(rng)) for _ in range(300)), "it 's &"])
    return [run_stage(LM, folder, text=[text], order=3)]


def test_tuning_sees_the_development_set_alone_and_its_weights_can_be_reused(lm, tmp_path):
    (dev, dev_references), (test, references) = (
        lists(tmp_path, "dev", 1),
        lists(tmp_path, "test", 2),
    )
    inputs = {"lm": lm, "nbest": test, "dev_nbest": dev, "dev_references": [dev_references]}
    tuned = run_stage(RERANK, tmp_path / "tuned", references=[references], **inputs)
    results = tuned.run.results
    assert results["bleu_before"] < 50
    assert 95 < results["bleu_after"] <= results["bleu_oracle"] == pytest.approx(100)
    assert results["weights_from"] == "development set"
    low, high = results["gain_interval"]
    assert 0 < low < results["bleu_after"] - results["bleu_before"] < high
    assert results["p_value"] < 0.01
    unigrams, bigrams, trigrams = results["hit_rates"]["lm"]
    assert unigrams > bigrams > trigrams > 0

    blind = run_stage(RERANK, tmp_path / "blind", **inputs).run.results
    assert (blind["weights"], blind["bleu_after"]) == (results["weights"], None)

    weights = tuple((tuned.folder / "weights.txt").read_text().split())
    again = run_stage(RERANK, tmp_path / "again", lm=lm, nbest=test, weights=weights)
    assert again.path.read_text() == tuned.path.read_text()


def test_references_alone_tune_nothing(lm, tmp_path, capsys):
    test, references = lists(tmp_path, "test", 2)
    results = run_stage(RERANK, tmp_path, lm=lm, nbest=test, references=[references]).run.results
    assert results["bleu_after"] == results["bleu_before"] < results["bleu_oracle"]
    assert (results["weights_from"], results["p_value"]) == ("untuned", 1)
    assert "Nothing was tuned" in capsys.readouterr().out


@pytest.mark.parametrize("leaked", ["dev", "test"])
def test_a_model_that_has_read_the_references_is_refused_until_they_are_excluded(tmp_path, leaked):
    rng, sets, given = np.random.default_rng(0), {}, {}
    for name in ("dev", "test", "other"):
        sets[name] = [" ".join(f"W{n}" for n in row) for row in rng.integers(50, size=(120, 12))]
        entries = (f"{n} ||| {line} ||| tm= 0 ||| 0" for n, line in enumerate(sets[name]))
        given[name] = write(tmp_path / name, entries), write(tmp_path / f"{name}.ref", sets[name])
    inputs = {"nbest": given["test"][0], "references": [given["test"][1]]}
    inputs |= {"dev_nbest": given["dev"][0], "dev_references": [given["dev"][1]]}
    text = write(tmp_path / "text", sets["other"] + sets[leaked])

    lm = run_stage(LM, tmp_path / "whole", text=[text], lowercase=True)
    with pytest.raises(DataError, match=f"100% of the 5-grams of the references in {leaked}.ref"):
        run_stage(RERANK, tmp_path / "refused", lm=[lm], **inputs)
    lm = run_stage(LM, tmp_path / "less", text=[text], lowercase=True, exclude=[given[leaked][1]])
    assert run_stage(RERANK, tmp_path / "fair", lm=[lm], **inputs).run.results["sentences"] == 120


def test_untuned_the_model_breaks_ties_and_the_order_of_the_file_stands(lm, tmp_path):
    tied = write(tmp_path / "tied", ["0 ||| w2 w1 ||| ||| -1", "0 ||| w1 w2 ||| ||| -1"])
    assert run_stage(RERANK, tmp_path, lm=lm, nbest=tied).path.read_text() == "w1 w2\n"
    costs = write(tmp_path / "costs", ["0 ||| w2 w1 ||| ||| 1", "0 ||| w1 w2 ||| ||| 2"])
    assert run_stage(RERANK, tmp_path, lm=lm, nbest=costs).path.read_text() == "w2 w1\n"


def test_tuning_on_the_test_set_is_labelled(lm, tmp_path):
    test, references = lists(tmp_path, "test", 2)
    both = {"references": [references], "dev_references": [references]}
    reranked = run_stage(RERANK, tmp_path, lm=lm, nbest=test, dev_nbest=test, **both)
    assert reranked.run.results["weights_from"] == "test set"


def test_the_table_is_bounded_and_keeps_the_decoders_choice(lm, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "TABLE_ROWS", 90)
    test, references = lists(tmp_path, "test", 2)
    run_stage(RERANK, tmp_path, lm=lm + lm, nbest=test, weights=("decoder=0, lm2=1",))
    table = records.load(tmp_path, records.Table, "nbest")
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    assert 60 <= len(rows) <= 90
    assert [r["hypothesis"] for r in rows if r["rank"] == 1] == references.read_text().splitlines()
    assert [r["sentence"] for r in rows if r["was"] == 1] == list(range(30))
    assert all(r["total"] == r["lm2"] and r["decoder"] == 1 - r["was"] for r in rows)


@pytest.mark.parametrize("reference", ["it 's w1 & w2", "it &apos;s w1 &amp; w2"])
def test_escapes_follow_the_model_and_the_references(lm, tmp_path, reference):
    test = write(tmp_path / "test", ["0 ||| it &apos;s w@@ 1 &amp; w2 ||| F0= 1 ||| 1"])
    references = [write(tmp_path / "ref", [reference])]
    reranked = run_stage(RERANK, tmp_path, lm=lm, nbest=test, references=references)
    assert reranked.path.read_text() == reference + "\n"
    table = records.load(tmp_path, records.Table, "nbest")
    assert table.rows[0][table.columns.index("unknown")] == 0


def test_what_cannot_work_is_refused(lm, tmp_path):
    test, references = lists(tmp_path, "test", 2)
    short = write(tmp_path / "short", ["w1"])
    long = write(tmp_path / "long", ["w1"] * 40)
    foreign = write(tmp_path / "foreign", ["0 ||| ein Haus w1 ||| F0= 1 ||| 1"])
    for given, error, message in [
        ({"references": [short]}, DataError, r"30 sentences but .*short has 1 lines"),
        ({"references": [references, short]}, DataError, "short has 1"),
        ({"references": [long]}, DataError, r"the line '39 \|\|\| "),
        ({"nbest": short}, DataError, "short, line 1: 'w1' is not an n-best entry"),
        ({"dev_nbest": test}, ConfigError, "give --dev-references"),
        ({"dev_references": [references]}, ConfigError, "give --dev-nbest"),
        ({"dev_nbest": test, "weights": ("lm=1",)}, ConfigError, "either tuned or given"),
        ({"weights": ("lm=much",)}, ConfigError, "not a weight"),
        ({"weights": ("lm=0,5",)}, ConfigError, "not a weight"),
        ({"weights": ("lm=1", "lm=2")}, ConfigError, "twice"),
        ({"weights": ("lenght=1",)}, ConfigError, "did you mean 'length'"),
        ({"dev_nbest": foreign, "dev_references": [short]}, DataError, "same decoder"),
        ({"nbest": foreign}, DataError, "67% of the words .* are unknown"),
    ]:
        with pytest.raises(error, match=message):
            run_stage(RERANK, tmp_path, **{"lm": lm, "nbest": test} | given)


def test_real_moses_lists_with_three_references(shared_data, tmp_path):
    folder = shared_data / "nbest" / "moses-multiref"
    references = sorted(folder.glob("test.ref?"))
    model = run_stage(LM, tmp_path / "lm", text=[shared_data / "europarl" / "valid.en"])
    inputs = {"lm": [model], "nbest": folder / "test.nbest", "references": references}
    reranked = run_stage(RERANK, tmp_path, weights=("lm=1", "decoder.w=-2"), **inputs)
    streams = [path.read_text().splitlines() for path in references]
    expected = sacrebleu.corpus_bleu(reranked.path.read_text().splitlines(), streams).score
    assert reranked.run.results["changed"]
    assert reranked.run.results["bleu_after"] == pytest.approx(expected)

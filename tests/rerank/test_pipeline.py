"""`lm`, `rerank` and `score` on what the real `prepare`, `finetune` and `translate` write."""

import subprocess
import sys

import numpy as np
import pytest

import naive_lm
from direct import run_stage
from workbench import records
from workbench.errors import ConfigError, DataError
from workbench_mt.corpus.stages import PREPARE
from workbench_mt.corpus.store import Corpus, Ragged
from workbench_mt.evaluate.stages import SCORE
from workbench_mt.neural.checkpoints import load_network
from workbench_mt.neural.pair_scores import score_pairs
from workbench_mt.neural.search import Search, search_text
from workbench_mt.neural.stages import FINETUNE, TRANSLATE
from workbench_mt.ngram.stages import LM, LM_SCORE
from workbench_mt.rerank.stages import BACKSCORE, RERANK

WORDS = {
    "مەن": "我们",
    "بۈگۈن": "今天",
    "مەكتەپ": "学校",
    "كىتاب": "喜欢",
    "دوست": "朋友",
    "&": "&",
    "|": "|",
    "سۇ": "工作",
    "تاغ": "城市",
    "يول": "汽车",
}


def lines_of(path):
    return path.read_text("utf-8").splitlines()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("pipeline"), np.random.default_rng(0)
    files = {}
    for part, size in {"train": 400, "valid": 40, "test": 30, "mono": 100}.items():
        walks = [rng.choice([1, 1, 1, 2, 3], rng.integers(5, 9)).cumsum() for _ in range(size)]
        rows = [np.take(list(WORDS), walk + rng.integers(10), mode="wrap") for walk in walks]
        ug = [" ".join(row) + "." for row in rows]
        zh = ["".join(WORDS[word] for word in row) + "。" for row in rows]
        # A free choice of word leaves even a perfect model short of the oracle.
        zh = [line.replace("学校", rng.choice(["学校", "大学"])) for line in zh]
        if part == "test":
            ug[3], zh[3], zh[4] = "", "", zh[4] + "熊猫"
        files[part] = [folder / f"{part}.ug", folder / f"{part}.zh"]
        for path, lines in zip(files[part], (ug, zh), strict=True):
            path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    corpus = run_stage(PREPARE, folder / "corpus", languages=("ug", "zh"), merges=60, **files)
    shape = {"layers": 1, "width": 32, "heads": 2, "feed_forward": 64, "batch_tokens": 512}
    training = {"preset": "tiny", "steps": 150, "valid_steps": 150, "dropout": 0.0, **shape}
    training["learning_rate"] = 0.005
    model = run_stage(FINETUNE, folder / "model", corpus=corpus, direction="ug-zh", **training)
    return {
        "files": files,
        "corpus": corpus,
        "model": model,
        "back": run_stage(FINETUNE, folder / "back", corpus=corpus, direction="zh-ug", **training),
        "lm": run_stage(LM, folder / "lm", corpus=corpus, order=3),
        "test": run_stage(TRANSLATE, folder / "test", model=model, nbest=8),
        "valid": run_stage(TRANSLATE, folder / "valid", model=model, nbest=8, split="valid"),
    }


def test_a_corpus_model_counts_training_and_monolingual_text_only(runs, tmp_path):
    corpus, files = Corpus(runs["corpus"].folder), runs["files"]
    texts = [corpus.text(part, "zh") for part in ("train", "mono")]
    lines = [" ".join(corpus.words[w] for w in t.row(i)) for t in texts for i in range(t.rows)]
    counts = naive_lm.count(lines, 3)
    assert runs["lm"].run.results["ngrams"] == naive_lm.sizes(counts, 3)

    scored = run_stage(LM_SCORE, tmp_path, lm=runs["lm"], input=files["test"][1], raw=True)
    queries = map(" ".join, corpus.tokenize(lines_of(files["test"][1]), "zh"))
    expected = naive_lm.scores(counts, 3, queries)
    assert list(map(float, lines_of(scored.path))) == pytest.approx(expected, abs=1e-5)
    assert scored.run.results["unknown_words"] == 1  # the word that only the test set has


def test_reranking_agrees_with_score_and_with_sacrebleus_command(runs, tmp_path):
    inputs = {"lm": [runs["lm"]], "nbest": runs["test"], "dev_nbest": runs["valid"]}
    reranked = run_stage(RERANK, tmp_path / "reranked", **inputs)
    results = reranked.run.results
    assert results["dev_bleu_after"] >= results["dev_bleu_before"]
    assert results["bleu_oracle"] > max(results["bleu_before"], results["bleu_after"]) > 0

    reference = runs["files"]["test"][1]
    for name, run in (("before", runs["test"]), ("output", reranked)):
        score = run_stage(SCORE, tmp_path / name, hypotheses=run)
        record = records.load(score.folder, records.Scored, "output")
        assert record == records.load(reranked.folder, records.Scored, name)
        assert (record.direction, record.test_set) == ("ug-zh", "test")
        assert record.sources == lines_of(runs["files"]["test"][0])
        assert record.hypotheses[3] == ""
        assert record.metrics["bleu_tokenized"] > 0
    command = [sys.executable, "-m", "sacrebleu", reference, "-i", reranked.path, "-tok", "zh"]
    printed = subprocess.check_output([*command, "-b", "-w", "6"])
    assert float(printed) == pytest.approx(results["bleu_after"], abs=1e-6)

    as_file = run_stage(SCORE, tmp_path / "file", hypotheses=reranked.path, references=[reference])
    from_file = records.load(as_file.folder, records.Scored, "output")
    assert from_file.references_hash == record.references_hash
    assert from_file.signature == record.signature


def test_a_translated_file_is_scored_against_the_references_given(runs, tmp_path):
    source, reference = runs["files"]["valid"]
    lists = run_stage(TRANSLATE, tmp_path / "lists", model=runs["model"], input=source, nbest=2)
    with pytest.raises(ConfigError, match="give --references"):
        run_stage(SCORE, tmp_path / "none", hypotheses=lists)
    with pytest.raises(DataError, match=r"40 sentences but .* has 30"):
        run_stage(SCORE, tmp_path / "wrong", hypotheses=lists, references=runs["files"]["test"][1:])
    reranked = run_stage(
        RERANK, tmp_path / "r", lm=[runs["lm"]], nbest=lists, references=[reference]
    )
    score = run_stage(SCORE, tmp_path / "score", hypotheses=reranked)
    assert score.run.results["bleu"] == reranked.run.results["bleu_after"]
    assert records.load(score.folder, records.Scored, "output").sources == lines_of(source)


def test_pairs_score_as_they_did_in_the_search(runs):
    network = load_network(runs["model"].path)
    text = Corpus(runs["corpus"].folder).subword_text("train", "ug")
    found = [
        (line, hypothesis)
        for line, hypotheses in search_text(network, text, Search(languages=(0, 1), beam=2))
        for hypothesis in hypotheses
    ]
    sources = text.take(np.array([line for line, _ in found]))
    targets = Ragged.from_rows([hypothesis.subwords for _, hypothesis in found])
    expected = [hypothesis.log_probability for _, hypothesis in found]
    assert score_pairs(network, sources, targets, (0, 1)) == pytest.approx(expected, abs=1e-3)


def test_a_reverse_model_prefers_the_translation_of_the_source(runs, tmp_path):
    source, reference = runs["files"]["valid"]
    right = lines_of(reference)
    lists = tmp_path / "lists"
    entries = (
        f"{n} ||| {right[n - k]} ||| ||| {k}\n" for n in range(len(right)) for k in (2, 1, 0)
    )
    lists.write_text("".join(entries), "utf-8")
    inputs = {"model": runs["back"], "nbest": [runs["test"], lists]}
    sources = [runs["files"]["test"][0], source]
    reverse = run_stage(BACKSCORE, tmp_path / "reverse", sources=sources, **inputs)
    given = {"reverse": reverse, "weights": ("decoder=0", "reverse=1"), "references": [reference]}
    words = tmp_path / "words"
    words.write_text("\n".join(right), "utf-8")
    lm = run_stage(LM, tmp_path / "lm", text=[words])
    results = run_stage(RERANK, tmp_path / "r", lm=[lm], nbest=lists, **given).run.results
    assert results["bleu_before"] < 50 < 80 < results["bleu_after"]

    both = [runs["test"], runs["valid"]]
    traced = run_stage(BACKSCORE, tmp_path / "traced", model=runs["back"], nbest=both)
    size = traced.run.results["hypotheses"][0]
    assert lines_of(traced.path)[:size] == lines_of(reverse.path)[:size]
    filtered = run_stage(LM, tmp_path / "filtered", corpus=runs["corpus"], order=3, only=both)
    tuning = {"nbest": runs["test"], "dev_nbest": runs["valid"]}
    full, small = (
        run_stage(RERANK, tmp_path / name, lm=[model], reverse=traced, **tuning).run.results
        for name, model in (("full", runs["lm"]), ("small", filtered))
    )
    assert full == small

    with pytest.raises(ConfigError, match="did not score valid"):
        run_stage(RERANK, tmp_path, lm=[runs["lm"]], reverse=reverse, **tuning)
    with pytest.raises(ConfigError, match="give --sources"):
        run_stage(BACKSCORE, tmp_path, **inputs)
    with pytest.raises(DataError, match="40 sentences but its source has 30"):
        run_stage(BACKSCORE, tmp_path, sources=sources[:1] * 2, **inputs)
    with pytest.raises(ConfigError, match="--direction zh-ug"):
        run_stage(BACKSCORE, tmp_path, model=runs["model"], nbest=both)


def test_the_posters_recipe_reranks_one_pair_of_lists_with_each_size_of_model(runs, workspace):
    data = runs["files"]["train"][0].parent
    changes = f"data={data}", "source=ug", "target=zh"
    planned = workspace.json("run", "poster", "--set", *changes, "--dry-run")
    stages = [run["stage"] for run in planned]
    assert [stages.count(stage) for stage in ("translate", "lm", "rerank")] == [2, 4, 4]


def test_runs_that_do_not_fit_are_refused(runs, tmp_path):
    lm, plain = [runs["lm"]], run_stage(TRANSLATE, tmp_path / "plain", model=runs["model"], beam=1)
    with pytest.raises(ConfigError, match="translate with --nbest"):
        run_stage(RERANK, tmp_path, lm=lm, nbest=plain)
    other = run_stage(TRANSLATE, tmp_path / "other", model=runs["model"], nbest=2)
    with pytest.raises(ConfigError, match="--split valid"):
        run_stage(RERANK, tmp_path, lm=lm, nbest=runs["test"], dev_nbest=other)
    uyghur = run_stage(LM, tmp_path / "uyghur", corpus=runs["corpus"], language="ug")
    with pytest.raises(ConfigError, match="--language zh"):
        run_stage(RERANK, tmp_path, lm=[uyghur], nbest=runs["test"])
    with pytest.raises(ConfigError, match="no language 'de'"):
        run_stage(LM, tmp_path, corpus=runs["corpus"], language="de")
    with pytest.raises(ConfigError, match="into zh, not en"):
        run_stage(SCORE, tmp_path, hypotheses=plain, language="en")

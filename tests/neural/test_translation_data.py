"""Both directions, back-translation and R-Drop."""

from dataclasses import replace

import numpy as np
import pytest

from direct import Recorder, as_input, run_stage
from small_corpus import prepare_pairs
from workbench.errors import ConfigError
from workbench.stage import Stopped
from workbench_mt.corpus.stages import PREPARE, SUBSET
from workbench_mt.corpus.store import EOS, Corpus
from workbench_mt.evaluate.stages import SCORE, TEST_SET
from workbench_mt.neural.stages import FINETUNE, TRANSLATE
from workbench_mt.neural.translation_data import TAG, training_data
from workbench_mt.rerank.stages import BACKSCORE


@pytest.fixture(scope="module")
def both_ways(toy, toy_model, tmp_path_factory):
    given = {"corpus": toy, "init": toy_model, "direction": "ug-en", "reverse_share": 0.7}
    given |= {"steps": 250, "valid_steps": 250, "batch_tokens": 384}
    folder = tmp_path_factory.mktemp("both")
    return run_stage(FINETUNE, folder, dropout=0.0, learning_rate=0.01, **given)


@pytest.fixture(scope="module")
def back(both_ways, tmp_path_factory):
    folder = tmp_path_factory.mktemp("back")
    return run_stage(
        TRANSLATE, folder, model=both_ways, direction="en-ug", split="mono", max_lines=150
    )


def settings_of(stage, **given):
    settings = stage.resolve(stage.settings(**{k: as_input(v) for k, v in given.items()}))
    stage.check(settings)
    return settings


def sentences(corpus, rows, lengths):
    return [
        corpus.decode_words(row[:length].tolist())
        for row, length in zip(rows, lengths, strict=True)
    ]


@pytest.mark.parametrize("direction", [None, "en-ug"])
def test_one_model_learns_both_directions(both_ways, tmp_path, direction):
    translated = run_stage(TRANSLATE, tmp_path / "out", model=both_ways, direction=direction)
    assert run_stage(SCORE, tmp_path / "score", hypotheses=translated).run.results["bleu"] > 70


def test_a_model_of_both_directions_scores_its_own_lists_backwards(both_ways, tmp_path):
    lists = run_stage(TRANSLATE, tmp_path / "lists", model=both_ways, nbest=4)
    scored = run_stage(BACKSCORE, tmp_path / "scores", model=both_ways, nbest=(lists,))
    scores = np.loadtxt(scored.path).reshape(-1, 4)
    assert (scores.argmax(1) == 0).mean() > 0.7


def test_a_subsets_model_scores_the_words_of_the_whole_corpus_as_they_are(toy, both_ways, tmp_path):
    part = run_stage(SUBSET, tmp_path / "part", corpus=toy, parallel=0.5)
    of_part = replace(both_ways, run=replace(both_ways.run, inputs={"corpus": (part,)}))
    lists = run_stage(TRANSLATE, tmp_path / "lists", model=both_ways, nbest=1)
    lists.path.write_text("".join(f"{n} ||| dek 's ||| ||| 0\n" for n in range(30)))
    first, second = (
        run_stage(BACKSCORE, tmp_path / name, model=model, nbest=(lists,)).path.read_text()
        for name, model in (("whole", both_ways), ("subset", of_part))
    )
    assert first == second, "tokenising them again would split 's in two"


def test_a_test_set_brings_its_direction_and_encoding(toy, toy_model, both_ways, tmp_path):
    ug, en = toy.run.inputs["test"]
    given = {"corpus": toy, "source": ug, "references": (en,), "direction": "ug-en", "title": "new"}
    turned = run_stage(TEST_SET, tmp_path / "set", reverse=True, **given)
    made = run_stage(TRANSLATE, tmp_path / "out", model=both_ways, input=turned, encoding="utf-16")
    assert run_stage(SCORE, tmp_path / "score", hypotheses=made).run.results["bleu"] > 70
    with pytest.raises(ConfigError, match="ug-en only"):
        settings_of(TRANSLATE, model=toy_model, input=turned)
    with pytest.raises(ConfigError, match="is for en-ug"):
        settings_of(TRANSLATE, model=both_ways, input=turned, direction="ug-en")


def test_nothing_is_taken_from_a_corpus_that_trains_on_our_test_text(small, tmp_path):
    pairs = [("a b " * n, "c d " * n) for n in range(1, 9)]
    theirs, ours = (
        prepare_pairs(tmp_path / str(n), pairs, test=[pairs[n]], merges=0) for n in (2, 3)
    )
    assert theirs.run.results["vocabulary_hash"] == ours.run.results["vocabulary_hash"]
    model = run_stage(FINETUNE, tmp_path / "a", corpus=theirs, direction="en-de", steps=1, **small)
    back = run_stage(TRANSLATE, tmp_path / "back", model=model, split="mono")
    for given in ({"init": model}, {"back_translations": (back,)}):
        with pytest.raises(ConfigError, match="has 1 of the validation and test"):
            settings_of(FINETUNE, corpus=ours, direction="de-en", **given)


def test_back_translations_of_a_subset_meet_the_subsets_lines(toy, both_ways, tmp_path):
    part = run_stage(SUBSET, tmp_path / "part", corpus=toy, mono=0.25)
    model = replace(both_ways, run=replace(both_ways.run, inputs={"corpus": (part,)}))
    back = run_stage(TRANSLATE, tmp_path / "back", model=model, direction="en-ug", split="mono")
    settings = settings_of(FINETUNE, corpus=toy, direction="ug-en", back_translations=(back,))
    made = training_data(settings, Corpus(toy.folder)).parts[1]
    assert made.size == back.run.results["lines"] == part.run.results["mono_sentences"]["en"]
    assert np.array_equal(made.target.values, Corpus(part.folder).subword_text("mono", "en").values)


def test_back_translations_are_tagged_and_meet_their_own_lines(toy, back):
    corpus = Corpus(toy.folder)
    settings = settings_of(FINETUNE, corpus=toy, direction="ug-en", back_translations=(back,))
    data = training_data(settings, corpus)
    assert data.size == corpus.text("train", "ug").rows + 150
    examples = data.examples(np.arange(data.size))
    is_made = examples.source[:, 0] == TAG
    assert abs(is_made.sum() - 150) <= 1, "so few lines are not to be repeated"
    assert (examples.source[np.arange(data.size), examples.source_lengths - 1] == EOS).all()

    mono = corpus.subword_text("mono", "en")
    originals = [corpus.decode_words(mono.row(n * mono.rows // 150).tolist()) for n in range(150)]
    written = [line.split() for line in (back.folder / "tokenized.txt").read_text().splitlines()]
    sources = sentences(corpus, examples.source[is_made], examples.source_lengths[is_made])
    targets = sentences(corpus, examples.labels[is_made], examples.target_lengths[is_made])
    expected = list(zip(written, originals, strict=True))
    assert all(pair in expected for pair in zip(sources, targets, strict=True))


def test_shares_hold_and_examples_do_not_depend_on_their_batch(toy, back):
    given = {"direction": "ug-en", "reverse_share": 0.25, "back_share": 0.04}
    settings = settings_of(FINETUNE, corpus=toy, back_translations=(back,), **given)
    data = training_data(settings, Corpus(toy.folder))
    examples = data.examples(np.arange(4000))
    assert examples.source_languages.sum() == 1000
    assert (examples.source[:, 0] == TAG).sum() == 120
    for visit in np.random.default_rng(0).integers(4000, size=50):
        alone = data.examples(np.array([visit]))
        length = alone.target_lengths[0]
        assert (alone.labels[0, :length] == examples.labels[visit, :length]).all()


def test_all_of_them_together_resume_exactly(toy, back, small, tmp_path):
    given = {"corpus": toy, "direction": "ug-en", "steps": 6, "dropout": 0.2, **small}
    given |= {"reverse_share": 0.5, "back_translations": (back,), "consistency": 5.0}
    whole = run_stage(FINETUNE, tmp_path / "whole", valid_steps=6, **given)
    context = Recorder(tmp_path / "cut", stop_requested=True)
    with pytest.raises(Stopped):
        run_stage(FINETUNE, context.folder, context, valid_steps=6, **given)
    resumed = run_stage(FINETUNE, context.folder, valid_steps=6, **given)
    assert resumed.path.read_bytes() == whole.path.read_bytes()
    plain = run_stage(FINETUNE, tmp_path / "plain", valid_steps=6, **given | {"consistency": 0})
    assert plain.path.read_bytes() != whole.path.read_bytes()


def test_a_corpus_without_monolingual_text_trains_on_its_pairs(toy, small, tmp_path):
    parts = {part: toy.run.inputs[part] for part in ("train", "valid", "test")}
    corpus = run_stage(PREPARE, tmp_path / "corpus", languages=("ug", "en"), merges=20, **parts)
    model = run_stage(FINETUNE, tmp_path / "a", corpus=corpus, direction="en-ug", steps=1, **small)
    nothing = run_stage(TRANSLATE, tmp_path / "back", model=model, split="mono")
    settings = settings_of(FINETUNE, corpus=corpus, direction="ug-en", back_translations=(nothing,))
    stored = Corpus(corpus.folder)
    assert training_data(settings, stored).size == stored.text("train", "ug").rows


def test_refusals(toy, toy_model, both_ways, back):
    held_out = replace(back, run=replace(back.run, settings=back.run.settings | {"split": "test"}))
    refused = {
        "helps to train ug-en": {"direction": "en-ug", "back_translations": (back,)},
        "split = mono": {"direction": "ug-en", "back_translations": (held_out,)},
        "dropout above 0": {"direction": "ug-en", "consistency": 1.0, "dropout": 0.0},
        "native engine": {"direction": "ug-en", "reverse_share": 0.5, "engine": "fairseq"},
    }
    for message, given in refused.items():
        with pytest.raises(ConfigError, match=message):
            settings_of(FINETUNE, corpus=toy, **given)
    with pytest.raises(ConfigError, match="ug-en only"):
        settings_of(TRANSLATE, model=toy_model, direction="en-ug")
    with pytest.raises(ConfigError, match="split to mono"):
        settings_of(TRANSLATE, model=both_ways, max_lines=3)
    with pytest.raises(ConfigError, match="references"):
        SCORE.check(SCORE.settings(hypotheses=back))

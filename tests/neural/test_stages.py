"""Settings, refusals, samples and the files that `translate` writes."""

import subprocess
import sys
from dataclasses import replace

import pytest

from direct import as_input, run_stage
from workbench import records
from workbench.errors import ConfigError, DataError
from workbench_mt.corpus.store import Corpus
from workbench_mt.evaluate.bleu import corpus_bleu
from workbench_mt.neural import translate
from workbench_mt.neural.samples import preview
from workbench_mt.neural.search import Hypothesis
from workbench_mt.neural.stages import FINETUNE, PRETRAIN, TRANSLATE


def admit(stage, **given):
    settings = stage.resolve(stage.settings(**{k: as_input(v) for k, v in given.items()}))
    assert stage.resolve(settings) == settings
    stage.check(settings)
    return settings


def lines(path):
    return path.read_text(encoding="utf-8").split("\n")[:-1]


def test_presets_fill_in_what_is_not_given(toy):
    settings = admit(PRETRAIN, corpus=toy, objective="mass", preset="base", dropout=0.0, steps=50)
    assert (settings.layers, settings.width, settings.learning_rate) == (6, 512, 1e-4)
    assert (settings.dropout, settings.mask_rate, settings.valid_steps) == (0.0, 0.5, 5)
    assert admit(FINETUNE, corpus=toy, direction="en-ug").learning_rate == 2e-3


def test_mistakes_are_refused_before_queueing(toy, split_toy, toy_model, toy_lexicon):
    finetune, pretrain = {"corpus": toy, "direction": "ug-en"}, {"corpus": toy, "objective": "xlm"}
    mistakes = [
        (FINETUNE, {**finetune, "direction": "ug-zh"}, "use ug-en or en-ug"),
        (FINETUNE, {**finetune, "init": toy_model, "corpus": split_toy}, "vocabulary"),
        (FINETUNE, {**finetune, "init": toy_model, "width": 64}, "has width = 48, not 64"),
        (FINETUNE, {**finetune, "init": toy_model, "preset": "small"}, "has layers = 1, not 4"),
        (FINETUNE, {**finetune, "heads": 3}, "multiple of heads"),
        (
            PRETRAIN,
            {**pretrain, "lexicon": toy_model, "corpus": split_toy},
            "lexicon .* vocabulary",
        ),
        (PRETRAIN, {**pretrain, "keep_share": 0.95}, "more than 1"),
        (PRETRAIN, {**pretrain, "span_edges": (0.6, 0.6)}, "more than 1"),
        (TRANSLATE, {"model": toy_model, "input": toy_lexicon, "split": "test"}, "only one"),
    ]
    for stage, given, remedy in mistakes:
        with pytest.raises(ConfigError, match=remedy):
            admit(stage, **given)


def test_another_corpus_is_accepted_once_it_is_known_to_share_the_vocabulary(toy, toy_model):
    twin = replace(toy, digest="another")
    assert admit(FINETUNE, corpus=twin, direction="ug-en", init=toy_model).width == 48
    pending = replace(twin, run=replace(twin.run, done=False, results={}))
    with pytest.raises(ConfigError, match="vocabulary"):
        admit(FINETUNE, corpus=pending, direction="ug-en", init=toy_model)


def test_a_lexicon_that_matches_no_word_is_refused(toy, small, tmp_path):
    (tmp_path / "other.tsv").write_text("chien\tdog\n")
    given = {"corpus": toy, "objective": "xlm", "lexicon": tmp_path / "other.tsv", "steps": 1}
    with pytest.raises(DataError, match="ug then en"):
        run_stage(PRETRAIN, tmp_path / "run", **given, **small)


def test_runs_record_the_same_sentences_as_they_were_fed(split_toy, toy_lexicon, small, tmp_path):
    given = {"corpus": split_toy, "steps": 1, **small}
    runs = (
        run_stage(PRETRAIN, tmp_path / "a", objective="xlm", lexicon=toy_lexicon, **given),
        run_stage(PRETRAIN, tmp_path / "b", objective="mass", seed=2, **given),
        run_stage(FINETUNE, tmp_path / "c", direction="ug-en", **given),
    )
    mixed, plain, parallel = (records.load(run.folder, records.Samples, "fed") for run in runs)
    originals = {sample.key: sample.rows["original"] for sample in mixed.samples}
    assert originals == {sample.key: sample.rows["original"] for sample in plain.samples}
    assert all(sample.rows["input"] == originals[sample.key] for sample in parallel.samples)

    pairs = {frozenset(line.split("\t")) for line in lines(toy_lexicon)}
    columns = [c for sample in mixed.samples for c in zip(*sample.rows.values(), strict=True)]
    assert {"plain", "masked", "substituted"} <= {shown.tag for _, shown, _ in columns}
    for original, shown, target in columns:
        assert bool(target.text) == (shown.tag in ("masked", "random", "kept"))
        assert (original.spelling is None) == original.text.isascii()
        if shown.tag == "substituted":
            assert {original.text, shown.text} in pairs
            assert original.text in shown.note and shown.text in shown.note
    assert float(mixed.facts["ug: lexicon coverage of words"][:-1]) == pytest.approx(50, abs=3)
    assert float(plain.facts["en: subwords predicted"][:-1]) == pytest.approx(50, abs=1)


def test_preview_shows_drawn_and_typed_sentences(toy, toy_lexicon):
    rates = {"substitute_sentences": 1.0, "substitute_words": 1.0}
    settings = admit(PRETRAIN, corpus=toy, objective="xlm", lexicon=toy_lexicon, **rates)
    assert preview(settings, 1, None) == preview(settings, 1, None) != preview(settings, 2, None)
    (typed,) = preview(settings, 1, "dek dek dek dek unseen").samples
    assert typed.key == "en:typed"
    assert [token.text for token in typed.rows["original"]] == ["dek"] * 4 + ["unseen"]
    assert "بار" in [token.text for token in typed.rows["input"]]
    assert preview(settings, 1, "بار").samples[0].key == "ug:typed"
    for line in (" ", "dek " * 200):
        with pytest.raises(ConfigError, match="type one with"):
            preview(settings, 1, line)


@pytest.mark.parametrize(
    ("module", "heavy"), [("stages", "numpy"), ("samples", "torch"), ("finetune", "torch._dynamo")]
)
def test_imports_stay_light(module, heavy):
    code = f"import sys, workbench_mt.neural.{module}; print({heavy!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_translate_defaults_to_the_test_split(toy, toy_model, tmp_path):
    run = run_stage(TRANSLATE, tmp_path, model=toy_model)
    assert run.run.settings["split"] == "test" and not (tmp_path / "nbest.txt").exists()
    assert corpus_bleu(lines(run.path), [Corpus(toy.folder).raw("test", "en")], "en") > 90


def test_lines_come_out_in_order_blank_for_blank_and_long_ones_flagged(
    toy, toy_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(translate, "_BLOCK_LINES", 4)
    sources = Corpus(toy.folder).raw("test", "ug")[:6]
    given = [
        "",
        *sources[:3],
        "  ",
        "بار " * 400,
        *sources[3:],
        f"{sources[0]} <s> ||| 你",
        "",
        "",
        "",
    ]
    (tmp_path / "in.txt").write_text("\n".join(given) + "\n", encoding="utf-8")
    run = run_stage(
        TRANSLATE, tmp_path / "file", model=toy_model, input=tmp_path / "in.txt", nbest=6
    )
    expected = lines(run_stage(TRANSLATE, tmp_path / "split", model=toy_model, beam=6).path)
    output = lines(run.folder / "translations.txt")
    assert [bool(line) for line in output] == [bool(line.strip()) for line in given]
    assert output[1:4] + output[6:9] == expected[:6]
    assert run.run.results["cut_lines"] == 1
    assert records.load(run.folder, records.Table, "cut lines").rows == [[6, 400]]

    entries = [line.split(" ||| ") for line in lines(run.path)]
    assert [int(entry[0]) for entry in entries] == [
        number for number, line in enumerate(given) for _ in range(6 if line.strip() else 1)
    ]
    for number, best in enumerate(lines(run.folder / "tokenized.txt")):
        own = [entry for entry in entries if int(entry[0]) == number]
        assert own[0][1] == best and own == sorted(own, key=lambda entry: -float(entry[3]))
    for _, _, features, total in entries:
        model, norm, subwords = map(float, features.split()[1::2])
        assert norm == float(total) == pytest.approx(model / (subwords + 1), abs=1e-4)


def test_an_empty_file_gives_an_empty_translation(toy_model, tmp_path):
    (tmp_path / "in.txt").touch()
    run = run_stage(TRANSLATE, tmp_path / "run", model=toy_model, input=tmp_path / "in.txt")
    assert run.path.read_bytes() == b""


def test_nbest_text_cannot_be_taken_for_the_format():
    entry = translate._nbest_entry(3, ["|||", "&amp;"], Hypothesis([7], -1.0, -0.5))
    assert entry.split(" ||| ")[:2] == ["3", "&#124;&#124;&#124; &amp;amp;"]

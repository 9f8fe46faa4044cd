import json
import random

import pytest
import sacrebleu

from direct import Recorder, as_input, run_stage
from small_corpus import prepare_pairs
from workbench import records
from workbench.errors import ConfigError, DataError
from workbench.files import content_hash
from workbench_mt.corpus import ingest, prepare
from workbench_mt.corpus.stages import PREPARE
from workbench_mt.corpus.store import SPECIALS, Corpus
from workbench_mt.demo.generator import sentence_pair

TRAIN = [("Ein Hund läuft.", "A dog runs."), ("Eine Katze schläft.", "A cat sleeps.")]


def sentences(corpus, part, language):
    text = corpus.text(part, language)
    return [" ".join(corpus.words[word] for word in text.row(i)) for i in range(text.rows)]


def round_trip(corpus, part, language):
    text = corpus.subword_text(part, language)
    return [corpus.detokenize(corpus.decode_words(text.row(i)), language) for i in range(text.rows)]


def report(run):
    table = records.load(run.folder, records.Table, "report")
    return {row[0]: dict(zip(table.columns, row, strict=True)) for row in table.rows}


def test_each_filter_drops_its_pair_from_both_sides_and_says_so(tmp_path):
    faulty = {
        "empty": ("\u200b", "Nothing"),
        "overlap": ("Am Abend", "the  EVENING"),
        "duplicate": ("Ein Hund läuft .", "A dog runs."),
        "ratio": ("Ja", "a b c d e f g h i j"),
        "too long": ("Donaudampfschifffahrtsgesellschaft", "Company"),
    }
    another_translation = ("Ein Hund läuft.", "A dog is running.")
    train = [TRAIN[0], *faulty.values(), TRAIN[1], another_translation]
    run = prepare_pairs(tmp_path, train, merges=0, max_length=25)

    corpus = Corpus(run.folder)
    assert sentences(corpus, "train", "en") == [
        "A dog runs .",
        "A cat sleeps .",
        "A dog is running .",
    ]
    assert sentences(corpus, "train", "de")[1] == "Eine Katze schläft ."
    assert run.run.results["train_pairs"] == 3
    assert run.run.results["vocabulary_size"] == len(corpus.subwords)
    row = report(run)["train.de"]
    assert (row["lines"], row["kept"], row["words"]) == (8, 3, 12)
    assert {reason: row[reason] for reason in faulty} == dict.fromkeys(faulty, 1)
    dropped = records.load(run.folder, records.Table, "dropped").rows
    assert [row[1:3] for row in dropped[:5]] == [[why, n] for n, why in enumerate(faulty, 2)]


def test_length_is_counted_in_subwords(tmp_path):
    train = [*TRAIN, ("Donaudampfschifffahrt", "Shipping")]
    for merges, kept in ((0, 2), (500, 3)):
        run = prepare_pairs(tmp_path / str(merges), train, merges=merges, max_length=21)
        assert run.run.results["train_pairs"] == kept


def test_held_out_sentences_reach_neither_training_text_nor_subwords(tmp_path):
    valid, test = [("Жук жужжит.", "Ωμέγα")], [("Щука", "Ψάρι ψ")]
    leaks = {
        "train": [*TRAIN, ("жук  жужжит .", "A beetle"), ("Hecht", "Ψάρι ψ")],
        "mono": (["Ein Haus", "Щука", "Ωμέγα"], ["ΨΆΡΙ Ψ", "A house"]),
    }
    leaky = prepare_pairs(tmp_path / "leaky", **leaks, valid=valid, test=test)
    clean = prepare_pairs(tmp_path / "clean", TRAIN, mono=(["Ein Haus"], ["A house"]))
    assert leaky.run.results == clean.run.results
    assert leaky.path.read_bytes() == clean.path.read_bytes()
    assert sentences(Corpus(leaky.folder), "mono", "de") == ["Ein Haus"]


def test_held_out_text_keeps_every_line_in_order(tmp_path):
    lines = ["Zebra, sagt er.", "", "lang " * 300 + "genug", "Zebra, sagt er.", "Apfel"]
    corpus = Corpus(prepare_pairs(tmp_path, TRAIN, test=[(line, "x") for line in lines]).folder)
    assert corpus.raw("test", "de") == round_trip(corpus, "test", "de") == lines
    assert corpus.text("mono", "de").rows == corpus.subword_text("mono", "de").rows == 0


def test_text_that_looks_like_syntax_stays_text(tmp_path):
    line = "a <s> b <unk> c [MASK] d @@ e ||| f &amp; g </s> h ▁ i"
    corpus = Corpus(prepare_pairs(tmp_path, [(line, line)]).folder)
    assert corpus.subword_text("train", "en").values.min() >= SPECIALS
    assert round_trip(corpus, "train", "en") == [line]


def test_the_coverage_filter_is_off_unless_set(tmp_path):
    mono = (["Ein Hund schläft.", "Ein Pferd schläft.", "Das Pferd schläft."],) * 2
    assert prepare_pairs(tmp_path / "off", TRAIN, mono=mono).run.results["mono_sentences"] == {
        "de": 3,
        "en": 3,
    }
    run = prepare_pairs(tmp_path / "on", TRAIN, mono=mono, max_unknown=(0.25, 0.5))
    assert run.run.results["mono_sentences"] == {"de": 2, "en": 0}
    assert report(run)["mono.de"]["coverage"] == 1


def test_new_text_is_encoded_as_the_corpus_was(tmp_path):
    corpus = Corpus(prepare_pairs(tmp_path, TRAIN, merges=10).folder)
    (words,) = corpus.tokenize([" Eine\tKatze schläft.\r"], "de")
    stored = corpus.subword_text("train", "de").row(1)
    assert corpus.encode_words(words).values.tolist() == stored.tolist()


def test_the_output_is_the_same_bytes_on_any_number_of_processes(tmp_path, monkeypatch):
    monkeypatch.setattr(prepare, "_LINES_FOR_A_PROCESS", 1)
    rng = random.Random(0)
    train = [sentence_pair(rng) for _ in range(300)]
    hashes = set()
    for threads, task in ((1, 1 << 20), (2, 200)):
        monkeypatch.setattr(ingest, "_TASK_CHARACTERS", task)
        folder = tmp_path / str(threads)
        context = Recorder(folder / "corpus", threads=threads)
        run = prepare_pairs(folder, train, languages=("ug", "zh"), merges=200, context=context)
        hashes.add(content_hash(run.folder))
    assert len(hashes) == 1


def test_a_named_encoding_gives_the_same_corpus(tmp_path):
    runs = [prepare_pairs(tmp_path / name, TRAIN, encoding=name) for name in ("utf-8", "utf-16")]
    assert content_hash(runs[0].folder) == content_hash(runs[1].folder)


@pytest.mark.parametrize(
    ("part", "content", "message"),
    [
        ("train", b"one\ntwo\n", "has 1 lines but .* has 2"),
        ("test", b"", "has 1 lines but .* has 0"),
        ("mono", "好\n".encode("gbk"), "line 1, is not utf-8"),
    ],
)
def test_bad_files_are_refused_before_the_run(tmp_path, part, content, message):
    good, bad = tmp_path / "good", tmp_path / "bad"
    good.write_text("one\n")
    bad.write_bytes(content)
    files = dict.fromkeys(("train", "valid", "test"), (good, good)) | {part: (good, bad)}
    inputs = {name: as_input(paths) for name, paths in files.items()}
    with pytest.raises(DataError, match=message):
        PREPARE.check(PREPARE.settings(languages=("ug", "zh"), **inputs))


@pytest.mark.parametrize("languages", [("ug", "ug"), ("ug", "Chinese"), ("ug", "zh-CN")])
def test_bad_language_codes_are_refused(tmp_path, languages):
    with pytest.raises(ConfigError, match="code"):
        prepare_pairs(tmp_path, TRAIN, languages=languages)


def test_losing_every_pair_is_an_error_that_names_the_filter(tmp_path):
    with pytest.raises(DataError, match=r"every pair .* \(overlap: 2\)"):
        prepare_pairs(tmp_path, TRAIN, test=TRAIN)


def test_a_newer_or_missing_corpus_is_refused(tmp_path):
    run = prepare_pairs(tmp_path, TRAIN)
    run.path.write_text(json.dumps({"format": 99}))
    with pytest.raises(DataError, match=r"format 99.*upgrade"):
        Corpus(run.folder)
    with pytest.raises(DataError, match="no finished corpus"):
        Corpus(tmp_path)


@pytest.mark.parametrize(
    ("name", "tokenizers"),
    [
        ("ug-zh", {"ug": "intl", "zh": "zh"}),
        ("multi30k", {"de": "13a", "en": "13a"}),
        ("europarl", {"de": "13a", "en": "13a"}),
    ],
)
def test_real_references_come_back_from_subwords(tmp_path, shared_data, name, tokenizers):
    def files(part):
        return [shared_data / name / f"{part}.{language}" for language in tokenizers]

    parts = {"train": files("valid"), "valid": files("test"), "test": files("test")}
    corpus = Corpus(run_stage(PREPARE, tmp_path, languages=tuple(tokenizers), **parts).folder)
    for language, tokenizer in tokenizers.items():
        back, references = round_trip(corpus, "test", language), corpus.raw("test", language)
        assert sacrebleu.corpus_bleu(back, [references], tokenize=tokenizer, force=True).score > 98

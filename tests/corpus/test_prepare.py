import itertools
import json
import random

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st

from direct import Recorder, as_input, run_stage
from small_corpus import prepare_pairs, round_trip, sentences
from workbench import records
from workbench.errors import ConfigError, DataError
from workbench.files import content_hash
from workbench_mt.corpus import ingest, lines, parts
from workbench_mt.corpus.normalize import normalize
from workbench_mt.corpus.stages import PREPARE
from workbench_mt.corpus.store import SPECIALS, Corpus
from workbench_mt.demo.generator import sentence_pair

TRAIN = [("Ein Hund läuft.", "A dog runs."), ("Eine Katze schläft.", "A cat sleeps.")]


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
    assert [row[1:4] for row in dropped[:5]] == [
        [why, "train.de", line] for line, why in enumerate(faulty, 2)
    ]
    assert dropped[2][4] == "Ein Hund läuft ."
    assert run.run.results["dropped"] == dict.fromkeys(faulty, 1)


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
    assert leaky.run.results["dropped"] == {"overlap": 5}
    assert leaky.path.read_bytes() == clean.path.read_bytes()
    assert sentences(Corpus(leaky.folder), "mono", "de") == ["Ein Haus"]


def test_held_out_text_keeps_every_line_in_order(tmp_path):
    test = ["Zebra, sagt er.", "", "lang " * 300 + "genug", "Zebra, sagt er.", "Apfel"]
    corpus = Corpus(prepare_pairs(tmp_path, TRAIN, test=[(line, "x") for line in test]).folder)
    assert corpus.raw("test", "de") == round_trip(corpus, "test", "de") == test
    assert corpus.text("mono", "de").rows == corpus.subword_text("mono", "de").rows == 0


def test_text_that_looks_like_syntax_stays_text(tmp_path):
    line = "a <s> b <unk> c [MASK] d @@ e ||| f &amp; g </s> h ▁ i"
    corpus = Corpus(prepare_pairs(tmp_path, [(line, line)]).folder)
    assert corpus.subword_text("train", "en").values.min() >= SPECIALS
    assert round_trip(corpus, "train", "en") == [line]


def test_a_language_without_spaces_loses_no_pair_to_the_ratio(tmp_path):
    train = [("私は毎日弟と学校へ行きます", "I go to school with my little brother every day.")]
    assert prepare_pairs(tmp_path, train, languages=("ja", "en")).run.results["train_pairs"] == 1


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
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 500)
    monkeypatch.setattr(parts, "_LINES_FOR_A_PROCESS", 1)
    rng = random.Random(0)
    train = [sentence_pair(rng) for _ in range(300)]
    hashes = set()
    for threads, task in ((1, 1 << 20), (1, 50), (2, 200)):
        monkeypatch.setattr(ingest, "_TASK_CHARACTERS", task)
        monkeypatch.setattr(ingest, "_WORDS_A_SESSION", task)
        folder = tmp_path / str(task)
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
        PREPARE.check(PREPARE.resolve(PREPARE.settings(languages=("ug", "zh"), **inputs)))


@pytest.mark.parametrize("languages", [("ug", "ug"), ("ug", "Chinese"), ("ug", "zh-CN")])
def test_bad_language_codes_are_refused(tmp_path, languages):
    with pytest.raises(ConfigError, match="code"):
        prepare_pairs(tmp_path, TRAIN, languages=languages)


def test_losing_every_pair_is_an_error_that_names_the_filter(tmp_path):
    with pytest.raises(DataError, match=r"next to nothing .* 0 of 2 lines \(overlap: 2\)"):
        prepare_pairs(tmp_path, TRAIN, test=TRAIN)


def test_a_newer_or_missing_corpus_is_refused(tmp_path):
    run = prepare_pairs(tmp_path, TRAIN)
    run.path.write_text(json.dumps({"format": 99}))
    with pytest.raises(DataError, match=r"format 99.*upgrade"):
        Corpus(run.folder)
    with pytest.raises(DataError, match="no finished corpus"):
        Corpus(tmp_path)


def test_the_report_has_the_papers_table_and_unknown_words(tmp_path, capsys):
    test = [("Ein Pferd frisst.", "A dog sleeps.")]
    run = prepare_pairs(tmp_path, TRAIN, test=test, mono=(["Ein Pferd läuft."], []))
    assert records.load(run.folder, records.Table, "sizes").rows == [
        ["de-en parallel", 2, 1, 1],
        ["de monolingual", 1, None, None],
        ["en monolingual", 0, None, None],
    ]
    unknown = records.load(run.folder, records.Table, "unknown words").rows
    assert unknown[2:] == [["test.de", 0.5, 0.25], ["test.en", 0, 0], ["mono.de", 0.25, None]]
    assert run.run.results["unknown_test_words"] == {"de": 0.5, "en": 0}
    assert "de-en parallel" in capsys.readouterr().out
    assert "warnings" not in run.run.results


def test_text_that_looks_wrong_is_named_in_the_results(tmp_path):
    rng = random.Random(0)
    pairs = [
        (f"Hund{n}" + " a" * k, f"dog{n}" + " b" * k)
        for n in range(200)
        for k in [rng.randrange(8)]
    ]
    shifted = [(first, second) for (first, _), (_, second) in itertools.pairwise(pairs)]
    cases = {
        "have not shifted": {"train": pairs[:90] + shifted[90:]},
        "same text on both sides": {"train": [(first, first) for first, _ in pairs]},
        "also validation": {"train": pairs, "valid": TRAIN, "test": TRAIN},
        "0 of 1 lines (coverage: 1); raise max_unknown": {
            "train": pairs,
            "mono": (["Pferd"], []),
            "max_unknown": (0.1, 0.1),
        },
    }
    for number, (message, case) in enumerate(cases.items()):
        [warning] = prepare_pairs(tmp_path / str(number), **case).run.results["warnings"]
        assert message in warning


def test_tokenised_text_keeps_its_words_and_its_spaces(tmp_path):
    train = [("ئۇ كەلدى .", "他 来了 ３ 次 。"), ("a&amp;b ، c", "北 京 大学")]
    run = prepare_pairs(tmp_path, train, languages=("ug", "zh"), tokenized=True)
    corpus = Corpus(run.folder)
    assert sentences(corpus, "train", "zh") == ["他 来了 3 次 。", "北 京 大学"]
    assert round_trip(corpus, "train", "ug") == [first for first, _ in train]
    assert corpus.tokenize(["来了！ 好"], "zh") == [["来了！", "好"]]
    assert corpus.detokenize(["（", "好", "）"], "zh") == "（ 好 ）"

    raw = [("ئۇ كەلدى", "他昨天来了三次")]
    run = prepare_pairs(tmp_path / "raw", raw, languages=("ug", "zh"), tokenized=True)
    assert "does not look split into words" in run.run.results["warnings"][0]


def test_a_jieba_dictionary_serves_the_corpus_and_later_input(tmp_path):
    words = tmp_path / "words.txt"
    words.write_text("\ufeff机器翻译工作台\r\n\r\nEdu Trust 20\n", "utf-8")
    train = [("ياخشى قورال", "机器翻译工作台很好")]
    run = prepare_pairs(tmp_path, train, languages=("ug", "zh"), jieba_dictionary=words)
    words.unlink()
    corpus = Corpus(run.folder)
    assert sentences(corpus, "train", "zh") == ["机器翻译工作台 很 好"]
    assert corpus.tokenize(["用机器翻译工作台"], "zh") == [["用", "机器翻译工作台"]]
    assert "'Edu Trust'" in run.run.results["warnings"][0]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text(max_size=4) | st.sampled_from(["<s>", "@@", "▁", "中国", "ـ", "'"])).map(
        "".join
    )
)
def test_any_text_comes_back_from_subwords_but_for_its_spaces(uyghur_chinese, line):
    for language in uyghur_chinese.languages:
        (words,) = uyghur_chinese.tokenize([line], language)
        back = uyghur_chinese.decode_words(uyghur_chinese.encode_words(words).values)
        assert back == words
        raw = uyghur_chinese.detokenize(back, language)
        assert raw.replace(" ", "") == normalize(line, language).replace(" ", "")


@pytest.fixture(scope="module")
def uyghur_chinese(tmp_path_factory):
    rng = random.Random(0)
    train = [sentence_pair(rng) for _ in range(50)]
    return Corpus(
        prepare_pairs(tmp_path_factory.mktemp("ug"), train, languages=("ug", "zh")).folder
    )


@pytest.mark.parametrize(
    ("train", "test", "tokenizers"),
    [
        ("ug-zh/valid", "ug-zh/test", {"ug": "intl", "zh": "zh"}),
        ("ug-zh/valid", "ug-zh/flores", {"ug": "intl", "zh": "zh"}),
        ("multi30k/valid", "multi30k/test", {"de": "13a", "en": "13a"}),
        ("europarl/valid", "europarl/test", {"de": "13a", "en": "13a"}),
    ],
)
def test_real_references_come_back_from_subwords(tmp_path, shared_data, train, test, tokenizers):
    files = {
        part: [shared_data / f"{stem}.{language}" for language in tokenizers]
        for part, stem in (("train", train), ("test", test))
    }
    corpus = Corpus(run_stage(PREPARE, tmp_path, languages=tuple(tokenizers), **files).folder)
    for language, tokenizer in tokenizers.items():
        back, references = round_trip(corpus, "test", language), corpus.raw("test", language)
        assert sacrebleu.corpus_bleu(back, [references], tokenize=tokenizer, force=True).score > 98

"""Text as people have it gives the corpus of two clean files, or a message with the cause."""

import gzip
import random

import pytest

from direct import run_stage
from small_corpus import sentences
from workbench import records
from workbench.errors import ConfigError, DataError
from workbench_mt.corpus.stages import PREPARE
from workbench_mt.corpus.store import Corpus
from workbench_mt.demo.generator import sentence_pair

RANDOM = random.Random(0)
PAIRS = [*(sentence_pair(RANDOM) for _ in range(120)), ('"ياق" دېدى', '"不"'), ("", "空")]
UG, ZH = (list(side) for side in zip(*PAIRS, strict=True))


def table(pattern, pairs=PAIRS):
    return [pattern.format(*pair) for pair in pairs]


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"'


def from_the_web(line):
    forms = {"ە": "\ufeea", "ن": "\ufee8ـ", "ى": "\ufbe9", " ": "\u200f \u202b"}
    return line.translate(str.maketrans(forms))


def prepare(folder, languages=("ug", "zh"), **given):
    """A dict among the settings is files, as lists of lines by name."""
    folder.mkdir(exist_ok=True)
    for part, files in given.items():
        if isinstance(files, dict):
            given[part] = [folder / name for name in files]
            for path, lines in zip(given[part], files.values(), strict=True):
                content = "".join(f"{line}\n" for line in lines).encode()
                path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return run_stage(PREPARE, folder / "corpus", languages=languages, merges=50, **given)


def content(run):
    return {path.name: path.read_bytes() for path in run.folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("clean"), train={"a.ug": UG, "a.zh": ZH})


FORMS = {
    "TSV": {"a.tsv.gz": table("{}\t{}")},
    "pipes": {"a.txt": table("{} ||| {}")},
    "pipes and tabs": {"a.txt": table("{}\t|||\t{}\r")},
    "a header": {"a": ["\ufeffSource\tTarget", *table("{}\t{}\t"), ""]},
    "a title": {"a": ["My corpus\t", "", "UG\tZH", *table("{}\t{}")]},
    "a header's order": {"a": ["", "id\tzh\tug", *table("7\t{1}\t{0}")]},
    "quoted if need be": {
        "a": table("{}\t{}", [[quoted(c) if '"' in c else c for c in p] for p in PAIRS])
    },
    "all quoted": {"a": table("{}\t{}", [map(quoted, pair) for pair in PAIRS])},
    "two tables": {"a.tsv": table("{}\t{}")[:50], "b.txt": table("{} ||| {}")[50:]},
    "pairs of files": {"a": UG[:50], "b": ZH[:50], "c.gz": UG[50:], "d": ZH[50:]},
    "by language": {"a.ug": UG[:50], "b.ug.gz": UG[50:], "a.zh": ZH[:50], "b.zh": ZH[50:]},
    "both kinds": {"a.tsv": table("{}\t{}")[:50], "b.ug": UG[50:], "b.zh": ZH[50:]},
    "tabs for spaces": {"a.ug": [line.replace(" ", "\t") for line in UG], "a.zh": ZH},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_parallel_text_gives_the_same_corpus(tmp_path, clean, form):
    assert content(prepare(tmp_path, train=FORMS[form])) == content(clean)


def test_columns_can_be_chosen_and_a_quotation_keeps_its_marks(tmp_path, clean):
    run = prepare(tmp_path, train={"a": table("CC BY\t{1}\t{0}")}, columns=(3, 2))
    assert content(run) == content(clean)


def test_uyghur_from_the_web_differs_only_in_its_references(tmp_path, clean):
    found = content(prepare(tmp_path, train={"a.ug": map(from_the_web, UG), "a.zh": ZH}))
    differing = {name for name, data in content(clean).items() if found[name] != data}
    assert differing == {"valid.ug.txt", "test.ug.txt"}


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ({"a.ug": UG}, "neither a tab nor"),
        ({"a.csv": table("{},{}")}, "neither a tab nor"),
        ({"a": ["My corpus", *table("{}\t{}")]}, "line 1, has 1 column, not 2"),
        ({"a": ["ug\tzh", *table("{}\t{}"), '"a\tb"\tc']}, "line 124, has 3 columns"),
        ({"a": table("{}\t{}\t0.9")}, "line 1, has 3 columns.*--columns"),
        ({"a": [*table("{} ||| {}"), "a ||| b ||| c"]}, "line 123, has 3 columns"),
        ({"a": table("{}\t{}"), "b": table("{}\t{}")}, "--format aligned or --format table"),
        ({"a": UG, "b": ZH, "c": UG}, "c has no file of translations"),
        ({"a.ug": UG[:60], "a.zh": ZH[:61], "b.ug": UG[60:], "b.zh": ZH[61:]}, "60 lines but"),
        ({"a.ug": UG, "a.ug.gz": UG, "a.zh": ZH, "a.zh.gz": ZH}, "another form of"),
        ({"a.tsv": ["a\tb", "c\t" + "d" * 100_000]}, r"a\.tsv, line 2, has over 100,000"),
        ({"a.tsv": []}, "is empty"),
        ({"a.tsv": table("{}\t{}")[:2]}, "too few to split off"),
        ({"a.zh": UG, "a.ug": ZH}, "swapped, by their names"),
        ({"a": ZH, "b": UG}, "swapped, by their text"),
        ({"a": table("{1}\t{0}")}, "the columns of .* look swapped"),
    ],
)
def test_unclear_or_wrong_files_are_refused_with_the_cause(tmp_path, train, message):
    with pytest.raises(DataError, match=message):
        prepare(tmp_path, train=train)


def test_swapped_sides_of_one_script_show_beside_the_training_text(tmp_path):
    rng = random.Random(0)
    first, second = (
        [" ".join(rng.choices(words.split(), k=6)) for _ in range(60)]
        for words in ("bir iki at ev su yol", "yksi kaksi talo vesi tie")
    )
    given = {"languages": ("tr", "fi"), "train": {"a": first[:50], "b": second[:50]}}
    for part in ("test", "mono"):
        swapped = {part: {"c": second[50:], "d": first[50:]}}
        with pytest.raises(DataError, match=r"/c .*swapped"):
            prepare(tmp_path, **given, **swapped)
        assert prepare(tmp_path, **given, **swapped, check_sides=False).run.results["train_pairs"]


def test_monolingual_files_go_by_their_names_or_a_setting(tmp_path):
    train = FORMS["TSV"]
    files = {"b.zh": ["雨"], "b.ug.gz": ["قار"], "c.zh": ["雪"]}
    corpus = Corpus(prepare(tmp_path, train=train, mono=files).folder)
    assert [sentences(corpus, "mono", name) for name in ("ug", "zh")] == [["قار"], ["雨", "雪"]]
    with pytest.raises(ConfigError, match="--mono-languages"):
        prepare(tmp_path, train=train, mono={"news": ["雨"]})
    run = prepare(tmp_path, train=train, mono={"news": ["雨"]}, mono_languages=("zh",))
    assert run.run.results["mono_sentences"] == {"ug": 0, "zh": 1}


def test_an_example_is_traced_to_its_file_and_line(tmp_path):
    files = {"a.tsv": table("{}\t{}")[:50], "b.tsv": ["ug\tzh", *table("{}\t{}")[50:]]}
    rows = records.load(prepare(tmp_path, train=files).folder, records.Table, "dropped").rows
    assert rows[0][:4] == ["train.ug", "empty", "b.tsv", 73]


def held_out(run, part):
    corpus = Corpus(run.folder)
    return set(zip(corpus.raw(part, "ug"), corpus.raw(part, "zh"), strict=True))


def test_split_off_pairs_follow_the_seed_and_never_reach_training(tmp_path):
    pairs = PAIRS + [(first, f"又{second}") for first, second in PAIRS] + PAIRS
    given = {"train": {"a": table("{}\t{}", pairs)}, "mono": {"m.zh": ZH}, "held_out": 20}
    run = prepare(tmp_path / "first", **given)
    valid, test = held_out(run, "valid"), held_out(run, "test")
    assert len(valid) == len(test) == 20
    assert valid | test <= set(pairs)
    corpus = Corpus(run.folder)
    for language in corpus.languages:
        held = {line for part in ("valid", "test") for line in sentences(corpus, part, language)}
        assert len(held) == 40
        assert held.isdisjoint(
            sentences(corpus, "train", language) + sentences(corpus, "mono", language)
        )

    assert held_out(prepare(tmp_path / "other", **given, seed=2), "test") != test
    given["train"] = {"a": table("{}\t{}", pairs[::-1])}
    assert held_out(prepare(tmp_path / "reversed", **given), "test") == test


def test_only_the_missing_part_is_split_off(tmp_path):
    run = prepare(tmp_path, train=FORMS["TSV"], test={"t": table("{}\t{}")[:80]}, held_out=10)
    assert held_out(run, "test") == set(PAIRS[:80])
    assert len(held_out(run, "valid") - set(PAIRS[:80])) == 10

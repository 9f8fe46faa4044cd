import csv
import random

import numpy as np
import pytest

from direct import run_stage
from small_corpus import prepare_pairs
from workbench import records
from workbench.errors import ConfigError, DataError
from workbench_mt.corpus.ragged import Ragged
from workbench_mt.demo.generator import sentence_pair
from workbench_mt.lexicon import rules
from workbench_mt.lexicon.stages import LEXICON
from workbench_mt.lexicon.store import Entry, read_lexicon, write_lexicon

LANGUAGES = ("ug", "zh")
BOOK, TEA = "كىتاب", "چاي"


def test_links_are_counted_by_word_pair_with_their_shortest_example():
    source, target = Ragged.from_rows([[7, 8], [], [8]]), Ragged.from_rows([[1, 2], [3], [1]])
    links = Ragged.from_lengths(np.array([[0, 1], [1, 0], [0, 0]]), np.array([2, 0, 1]))
    pairs, counts, examples = rules.count_links(source, target, links)
    assert (pairs.tolist(), counts.tolist(), examples.tolist()) == (
        [[7, 2], [8, 1]],
        [1, 2],
        [0, 2],
    )


def test_the_papers_rule_drops_rare_pairs_first_and_then_ambiguous_words():
    # Word 0 has four frequent translations; word 1 has three, and a rare one.
    pairs = np.array([[0, 0], [0, 1], [0, 2], [0, 3], [1, 0], [1, 4], [1, 5], [1, 6]])
    chances = rules.paper(pairs, np.array([9, 3, 3, 3, 50, 3, 3, 2]), 3, 3)
    assert chances[:, 0] == pytest.approx([0, 0, 0, 0, 1 / 3, 1 / 3, 1 / 3, 0])
    assert chances[:, 1] == pytest.approx([0.5, 1, 1, 1, 0.5, 1, 1, 0])


def test_the_weighted_rule_keeps_by_share_and_draws_in_proportion():
    pairs = np.array([[0, 0], [0, 1], [0, 2], [1, 3]])
    chances = rules.weighted(pairs, np.array([12, 4, 3, 1]), 2, 0.2)
    assert chances[:, 0] == pytest.approx([0.75, 0.25, 0, 0])
    assert chances[:, 1] == pytest.approx([1, 1, 1, 0])


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    rng = random.Random(0)
    train = [sentence_pair(rng) for _ in range(1500)]
    held_out = [(f"ئايروپىلان {number}", f"飞机{number}") for number in range(9)]
    folder = tmp_path_factory.mktemp("corpus")
    return prepare_pairs(folder, train + held_out, languages=LANGUAGES, test=held_out)


@pytest.mark.parametrize(("aligner", "rule"), [("hmm", "weighted"), ("ibm2", "paper")])
def test_a_lexicon_has_true_translations_and_no_held_out_word(tmp_path, corpus, aligner, rule):
    run = run_stage(LEXICON, tmp_path, corpus=corpus, aligner=aligner, rule=rule)
    lexicon, results = read_lexicon(run.path, LANGUAGES), run.run.results
    assert lexicon["ug"]["دوختۇر"][0][0] == "医生"
    assert "دوختۇر" in dict(lexicon["zh"]["医生"])
    assert "飞机" not in run.path.read_text("utf-8")
    assert results["words"] == {language: len(lexicon[language]) for language in LANGUAGES}
    assert all(0 < share <= 1 for share in results["coverage"].values())

    table = records.load(run.folder, records.Table, "lexicon")
    assert len(table.rows) == results["entries"]
    row = next(dict(zip(table.columns, r, strict=True)) for r in table.rows if r[0] == "دوختۇر")
    assert row["word_latin"] == "doxtur"
    assert row["translation"] in row["example_translation"]


def test_coverage_is_the_share_of_running_words_with_an_entry(tmp_path):
    train = [(f"Hund {word}", f"dog {word}s") for word in ("a", "b", "c", "d")]
    corpus = prepare_pairs(tmp_path, train, mono=(["Hund Hund x y"], []))
    run = run_stage(LEXICON, tmp_path / "lexicon", corpus=corpus, aligner="ibm2")
    assert run.run.results["coverage"] == {"de": 6 / 12, "en": 4 / 8}


def test_a_lexicon_that_would_substitute_nothing_is_an_error(tmp_path, corpus):
    copies = prepare_pairs(tmp_path, [(f"same {n}", f"same {n}") for n in range(9)])
    for given in ({"corpus": corpus, "min_count": 10**6}, {"corpus": copies}):
        with pytest.raises(DataError, match="would substitute nothing"):
            run_stage(LEXICON, tmp_path / "lexicon", **given)


@pytest.fixture(scope="module")
def animals(tmp_path_factory):
    train = [(f"Hund {word}", f"dog {word}s") for word in ("a", "b", "c", "d")]
    return prepare_pairs(
        tmp_path_factory.mktemp("animals"), train, mono=(["Katze Maus"], ["cat mouse"])
    )


def with_dictionary(folder, corpus, text, **given):
    (folder / "mine.txt").write_text(text)
    return run_stage(
        LEXICON, folder, corpus=corpus, dictionary=folder / "mine.txt", aligner="ibm2", **given
    )


def test_a_dictionary_extends_a_rule_and_takes_the_corpuss_case(tmp_path, animals):
    run = with_dictionary(tmp_path, animals, "hund hound\nkatze cat\nwal whale\n")
    assert read_lexicon(run.path, ("de", "en")) == {
        "de": {"Hund": [("dog", 0.5), ("hound", 0.5)], "Katze": [("cat", 1.0)]},
        "en": {"dog": [("Hund", 1.0)], "cat": [("Katze", 1.0)]},
    }
    assert run.run.results["coverage"] == {"de": 0.5, "en": 0.5}
    steps = {
        row[1]: row[2]
        for row in records.load(run.folder, records.Table, "steps").rows
        if row[0] == "de"
    }
    assert (steps["in the dictionary"], steps["and in the corpus"], steps["together"]) == (3, 2, 3)


def test_a_dictionary_can_replace_the_rule(tmp_path, animals):
    run = with_dictionary(tmp_path, animals, "Katze\thouse cat\n", dictionary_mode="replace")
    assert read_lexicon(run.path, ("de", "en")) == {"de": {"Katze": [("house cat", 1.0)]}, "en": {}}
    assert run.run.results["coverage"] == {"de": 0.1, "en": 0}


def test_a_users_translation_weighs_as_much_as_the_likeliest_learned_one():
    pairs = np.array([[0, 0], [0, 1], [0, 2]])
    learned, own = np.array([[[0.75, 1], [0.25, 1], [0, 0]], [[0, 0], [0, 0], [1, 1]]])
    assert rules.extend(pairs, learned, own)[:, 0] == pytest.approx([3 / 7, 1 / 7, 3 / 7])


@pytest.mark.parametrize(
    ("text", "message"),
    [("wal whale\n", "would substitute nothing"), ("cat katze\ndog hund\n", "look swapped")],
)
def test_a_dictionary_that_does_not_fit_the_corpus_is_refused(tmp_path, animals, text, message):
    with pytest.raises(DataError, match=message):
        with_dictionary(tmp_path, animals, text)


def test_a_setting_of_the_other_rule_is_refused(tmp_path, corpus):
    with pytest.raises(ConfigError, match="min_share has no effect"):
        run_stage(LEXICON, tmp_path, corpus=corpus, rule="paper", min_share=0.5)


def test_awkward_words_survive_our_file_and_stay_text_in_a_spreadsheet(tmp_path):
    words = ['"', '""', "=1+1", "'=x", "-a", "-", "'s", "#"]
    entries = [Entry(word, f"x{n}", 3, 1.0, 0.0) for n, word in enumerate(words)]
    write_lexicon(tmp_path / "ours.tsv", entries, ("de", "en"))
    assert read_lexicon(tmp_path / "ours.tsv", ("en", "de")) == {
        "de": {entry.first: [(entry.second, 1.0)] for entry in entries},
        "en": {},
    }
    with (tmp_path / "ours.tsv").open(newline="") as file:
        cells = [row[0] for row in csv.reader(file, "excel-tab")]
    assert cells[1:] == ['"', '""', "'=1+1", "''=x", "'-a", "-", "'s", "#"]


@pytest.mark.parametrize(
    "text",
    [
        f"{BOOK}\t书\n{BOOK}\t书本\n{TEA}\t茶\n",
        f"\ufeffug\tzh\r\n{BOOK} \t 书\t\r\n\t\r\n{BOOK}\t书本\r\n{TEA}\t茶\r\n{BOOK}\t书",
        f'ZH\tUG\n"书"\t"{BOOK}"\n书本\tكىـتاب\n茶\t{TEA}\n',
        f"{BOOK} 书\n{BOOK}  书本 \n\n{TEA}\t茶\n",
    ],
    ids=["clean", "from a spreadsheet", "swapped with a header", "as MUSE has it"],
)
def test_a_users_two_columns_are_equally_likely_translations(tmp_path, text):
    (tmp_path / "mine.tsv").write_bytes(text.encode())
    assert read_lexicon(tmp_path / "mine.tsv", LANGUAGES) == {
        "ug": {BOOK: [("书", 0.5), ("书本", 0.5)], TEA: [("茶", 1.0)]},
        "zh": {"书": [(BOOK, 1.0)], "书本": [(BOOK, 1.0)], "茶": [(TEA, 1.0)]},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\n\nc,d\n", "line 3, should be two words with tabs"),
        ("a, b\nc, d\n", "commas or semicolons"),
        ("a b\nc d e\n", "line 2, should be two words"),
        ("a\tb\t0.5\n", "line 1, should be two words"),
        ("\tb\n", "line 1, should be two words"),
        (f"书\t{BOOK}\n", "look swapped"),
        ("", "would substitute nothing"),
        ("a\ta\n", "would substitute nothing"),
        ("ug\tzh\tcount_v1\na\tb\t3\tnan\t1\n", "line 2, should be two words, a count"),
        ("ug\tzh\tcount_v2\n", "format 2.*upgrade"),
        ("de\ten\tcount_v1\n", "a lexicon of de and en"),
    ],
)
def test_a_bad_lexicon_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "bad.tsv").write_text(text, "utf-8")
    with pytest.raises(DataError, match=message):
        read_lexicon(tmp_path / "bad.tsv", LANGUAGES)


def links(path):
    """Each substitution that a lexicon's file allows, as its language, word and translation."""
    sides = read_lexicon(path, LANGUAGES).items()
    return {(n, word, t) for n, side in sides for word, found in side.items() for t, _ in found}


@pytest.fixture(scope="module")
def whole(tmp_path_factory, corpus):
    return run_stage(LEXICON, tmp_path_factory.mktemp("whole"), corpus=corpus)


def test_withheld_pairs_leave_both_directions_for_a_file_of_their_own(tmp_path, corpus, whole):
    run = run_stage(LEXICON, tmp_path, corpus=corpus, withhold=0.3)
    kept, withheld = links(run.path), links(run.folder / "withheld.tsv")
    assert kept | withheld == links(whole.path)
    assert {frozenset(pair) for _, *pair in kept}.isdisjoint(frozenset(p) for _, *p in withheld)
    total, results = whole.run.results["entries"], run.run.results
    assert results["entries"] + results["withheld"] == total
    assert results["withheld"] / total == pytest.approx(0.3, abs=0.08)


def test_a_cap_keeps_the_pairs_linked_most_often(tmp_path, corpus, whole):
    run = run_stage(LEXICON, tmp_path, corpus=corpus, max_pairs=40)
    capped, every = (records.load(r.folder, records.Table, "lexicon") for r in (run, whole))
    count = capped.columns.index("count")
    assert [row[count] for row in capped.rows] == [row[count] for row in every.rows[:40]]
    assert links(run.path) < links(whole.path)
    assert run.run.results["coverage"]["ug"] < whole.run.results["coverage"]["ug"]


def test_a_shuffled_lexicon_covers_the_same_words_with_wrong_translations(tmp_path, corpus, whole):
    true = links(whole.path)
    first, second = (
        links(run_stage(LEXICON, tmp_path / str(seed), corpus=corpus, shuffle=True, seed=seed).path)
        for seed in (1, 2)
    )
    assert first != second
    assert len(first) == len(true)
    assert {link[:2] for link in first} == {link[:2] for link in true}
    assert len(first & true) < 0.05 * len(true)


def test_ablations_that_are_off_stay_out_of_the_settings(corpus):
    off = LEXICON.settings(corpus=corpus, withhold=0.0, shuffle=False, seed=3)
    assert LEXICON.resolve(off) == LEXICON.resolve(LEXICON.settings(corpus=corpus))

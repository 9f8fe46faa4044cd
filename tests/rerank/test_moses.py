import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.errors import DataError
from workbench_mt.evaluate.escapes import unescape
from workbench_mt.rerank.moses import read_lists


def read(tmp_path, text):
    (tmp_path / "lists").write_text(text, "utf-8")
    return read_lists(tmp_path / "lists")


@pytest.mark.parametrize(
    "features",
    ["lm: -1.5 tm: 2 3e-1", "lm= -1.5 tm= 2 3e-1", "lm=-1.5 tm_0=2 tm_1=0.3", "lm=-1.5 tm= 2 .3"],
)
def test_every_feature_style_reads_the_same(tmp_path, features):
    lists = read(tmp_path, f"0||| a  b  ||| {features} ||| -4 ||| 0-0 1-1\n")
    assert (lists.texts, lists.totals.tolist()) == (["a b"], [-4])
    values = {name: lists.feature(name)[0] for name in lists.names}
    assert values == {"lm": -1.5, "tm_0": 2, "tm_1": 0.3}


def test_sparse_features_and_missing_or_unordered_sentences(tmp_path):
    text = "2 ||| c ||| x=1 y=2 ||| 0\n0 ||| a ||| y=3 ||| 1\n\n2 |||  |||  ||| -1\n"
    lists = read(tmp_path, text)
    assert lists.texts == ["a", "", "c", ""]
    assert lists.offsets.tolist() == [0, 1, 2, 4]
    assert lists.names == ["y", "x"]
    assert lists.feature("y").tolist() == [3, 0, 2, 0]
    assert lists.feature("x").tolist() == [0, 0, 1, 0]
    assert lists.feature("absent").tolist() == [0, 0, 0, 0]


NUMBERS = st.builds(
    format, st.floats(-1e30, 1e30), st.sampled_from(["", "g", "+.3E", ".0f", ".20f"])
)
FEATURES = st.dictionaries(st.sampled_from(["a", "e", "1", "p=q", "x:y", "词|"]), NUMBERS)
WORDS = st.lists(st.sampled_from(["a", "|", "||", "e\u0301", "我", "1:", "x=2"]))
GAPS = st.sampled_from([" ", "  ", "\t", "\xa0"])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(WORDS, FEATURES, NUMBERS, GAPS), min_size=1, max_size=6))
def test_what_is_written_is_read(tmp_path_factory, entries):
    text = "".join(
        gap.join([f"{n}|||", *words, "|||", *map("=".join, features.items()), "|||", total, "\r\n"])
        for n, (words, features, total, gap) in enumerate(entries)
    )
    lists = read(tmp_path_factory.mktemp("lists"), text)
    assert lists.texts == [" ".join(words) for words, *_ in entries]
    assert lists.totals == pytest.approx([float(entry[2]) for entry in entries], rel=1e-14)
    assert set(lists.names) == {name for entry in entries for name in entry[1]}
    for name in lists.names:
        expected = [float(entry[1].get(name, 0)) for entry in entries]
        assert lists.feature(name) == pytest.approx(expected, rel=1e-14)


def test_a_long_file_keeps_its_features_and_its_line_numbers(tmp_path):
    text = "".join(f"{n // 9} ||| a b ||| f{n}=1 tm: {n} 2 ||| 0\n" for n in range(70_000))
    lists = read(tmp_path, text)
    assert lists.feature("tm_0").tolist() == list(range(70_000))
    assert lists.feature("f69000").nonzero()[0].tolist() == [69_000]
    with pytest.raises(DataError, match="line 70001: "):
        read(tmp_path, text + "7777 ||| cut sh")


def test_lists_need_no_features(tmp_path):
    lists = read(tmp_path, "0 ||| a |||  ||| 1\n")
    assert (lists.names, lists.feature("x").tolist()) == ([], [0])


def test_subwords_are_joined_except_in_our_own_lists_where_the_mark_is_text(tmp_path):
    assert read(tmp_path, "0 ||| To@@ kio x@@ ||| F0= 1 ||| 1\n").texts == ["Tokio x"]
    assert read(tmp_path, "0 ||| ▁To kio ▁x ||| F0= 1 ||| 1\n").texts == ["Tokio x"]
    ours = "0 ||| a@@ b ||| model= -1 norm= -1 subwords= 3 ||| -1\n"
    assert read(tmp_path, ours).texts == ["a@@ b"]


def test_escapes_are_undone_once():
    assert unescape(["&amp;quot; &#124;&#124;&#124; &apos;s"]) == ["&quot; ||| 's"]


@pytest.mark.parametrize(
    "line",
    [
        "just a translation",
        "1 ||| a ||| x=1",
        "-1 ||| a ||| x=1 ||| 0",
        "99999999999 ||| a ||| x=1 ||| 0",
        "1 ||| a ||| x= one ||| 0",
        "1 ||| a ||| x=nan ||| 0",
        "1 ||| a ||| x=1 ||| -inf",
        "1 ||| a ||| b ||| x=1 ||| 0",
        "1 ||| a ||| x=1,5 ||| 0",
        "1 ||| a ||| x=1e ||| 0",
        "1 ||| a ||| x=1e999 ||| 0",
        "1 ||| a ||| x=1 ||| 0 1",
        "1 ||| a ||| x=1 |||",
        "1 ||",
        "1",
    ],
)
def test_a_malformed_line_is_named(tmp_path, line):
    with pytest.raises(DataError, match="lists, line 2: "):
        read(tmp_path, f"0 ||| a ||| x=1 ||| 0\n{line}\n")


def test_an_empty_file_is_refused(tmp_path):
    with pytest.raises(DataError, match="is empty"):
        read(tmp_path, "\n")


@pytest.mark.parametrize(
    ("name", "sentences", "hypotheses", "feature", "first"),
    [
        ("moses-europarl/test.100best.gz", 100, 10_000, "tm_4", 8.99907),
        ("cdec-deen/test.kbest", 10, 100, "LanguageModel", -18.15),
        ("cdec-toy/lattice.kbest", 2, 9, "Glue", 0),
        ("marian-ende/test.nbest", 100, 500, "F0", -1.66407),
    ],
)
def test_lists_that_real_decoders_wrote(shared_data, name, sentences, hypotheses, feature, first):
    lists = read_lists(shared_data / "nbest" / name)
    assert (len(lists), len(lists.texts)) == (sentences, hypotheses)
    assert feature in lists.names
    assert lists.feature(feature)[0] == first
    assert not any("@@" in text for text in lists.texts)

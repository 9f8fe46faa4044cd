from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import naive_lm
from workbench.errors import ConfigError, DataError
from workbench_mt.ngram.backoff import LanguageModel
from workbench_mt.ngram.counting import SHARDS, Counts, Sentences, map_counts, reduce_counts
from workbench_mt.ngram.keys import sentence_ids
from workbench_mt.ngram.local import Plan, build_model
from workbench_mt.ngram.sources import count_pieces, text_pieces
from workbench_mt.ngram.store import open_store, write_store
from workbench_mt.ngram.table import look_up, pack

WORDS = ["a", "b", "A", "<s>", "</s>", "مەن", "我", "eightchr", "eightchrs", "x" * 16, "İ", "7"]
LINES = st.lists(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join), max_size=25)
QUICK = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def from_text(path, lines, plan, lowercase=False):
    block = "".join(f"{line}\n" for line in lines).encode()
    pieces = text_pieces([block], lowercase, plan.piece_size)
    build_model(pieces, path, plan, lowercase=lowercase)
    return LanguageModel(path)


def zipf_lines(seed, count):
    rng = np.random.default_rng(seed)
    return [" ".join(f"w{w}" for w in rng.zipf(1.3, rng.integers(30))) for _ in range(count)]


@QUICK
@given(LINES, LINES, st.integers(1, 5), st.sampled_from([12_000, 1 << 20]), st.booleans())
def test_scores_equal_a_naive_count(tmp_path_factory, text, queries, order, memory, lowercase):
    text = [*text, "a b"]
    model = from_text(tmp_path_factory.mktemp("lm") / "m", text, Plan(order, memory), lowercase)
    fold = str.lower if lowercase else str
    counts = naive_lm.count(map(fold, text), order)
    queries = [*queries, *text, "unseen a b unseen"]
    assert model.header.ngrams == naive_lm.sizes(counts, order)
    expected = naive_lm.scores(counts, order, map(fold, queries))
    assert model.score(queries).log10 == pytest.approx(expected, abs=1e-9)


TOKENS = st.sampled_from(["a", "b", "7", "<s>", "<S>", "</s>", "</S>"])
ENTRIES = st.tuples(st.lists(TOKENS, min_size=1, max_size=4), st.integers(0, 10**13))


@QUICK
@given(st.lists(ENTRIES, max_size=60), st.integers(1, 4), st.sampled_from([12_000, 1 << 20]))
def test_count_files_with_gaps_and_repeats_equal_a_naive_count(
    tmp_path_factory, entries, order, memory
):
    entries = [*entries, (["a"], 3)]
    folder, plan = tmp_path_factory.mktemp("lm"), Plan(order, memory)
    (folder / "counts").write_text("".join(f"{' '.join(w)}\t{c}\n" for w, c in entries))
    pieces = count_pieces(folder / "counts", "utf-8", False, plan.piece_size)
    header = build_model(pieces, folder / "m", plan)
    marks, counts = {"<s>": naive_lm.START, "</s>": naive_lm.END}, Counter()
    for words, count in entries:
        counts[tuple(marks.get(word.lower(), word) for word in words)] += count
    queries = ["", "a", "a b a 7", "b b a a b", "7 c a b", "<s> a </s>"]
    assert header.ngrams == naive_lm.sizes(+counts, order)
    expected = naive_lm.scores(counts, order, queries)
    assert LanguageModel(folder / "m").score(queries).log10 == pytest.approx(expected, abs=1e-9)


def test_the_file_is_the_same_whatever_the_memory_and_threads(tmp_path):
    text, queries = zipf_lines(0, 3000), zipf_lines(1, 2000)
    model = from_text(tmp_path / "roomy", text, Plan(4, 1 << 30))
    from_text(tmp_path / "spilled", text, Plan(4, 1_000_000, threads=2))
    assert (tmp_path / "roomy").read_bytes() == (tmp_path / "spilled").read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"roomy", "spilled"}
    expected = naive_lm.scores(naive_lm.count(text, 4), 4, queries)
    assert model.score(queries).log10 == pytest.approx(expected, abs=1e-9)


def test_another_driver_gets_the_same_model_from_the_map_and_the_reduce(tmp_path):
    text = zipf_lines(2, 300)
    pieces = [Sentences(sentence_ids("\n".join(text[k::3]).encode())) for k in range(3)]

    def shards(order):
        mapped = [map_counts(piece, order) for piece in pieces]
        cuts = [counts.shard_offsets() for counts in mapped]
        for shard in range(SHARDS):
            spans = (slice(*cut[shard : shard + 2]) for cut in cuts)
            parts = [Counts(k[s], c[s]) for (k, c), s in zip(mapped, spans, strict=True)]
            yield pack(reduce_counts(parts))

    tokens = sum(piece.tokens for piece in pieces)
    everything = [*shards(1), *shards(2)]
    write_store(tmp_path / "other", everything, tokens=tokens, lowercase=False, from_text=True)
    from_text(tmp_path / "local", text, Plan(2, 1 << 20))
    assert (tmp_path / "other").read_bytes() == (tmp_path / "local").read_bytes()


@pytest.mark.parametrize("size", [1, 100, 1700, 1800, 5000, 1_000_000])
def test_a_table_finds_exactly_what_it_holds(size):
    rng = np.random.default_rng(size)
    keys = np.sort(rng.integers(1 << 56, size=2 * size, dtype=np.uint64)) | np.uint64(0xA7 << 56)
    counts = rng.choice([1, 2, 65534, 65535, 65536, 1 << 40], size) + rng.integers(2, size=size)
    shard = pack(Counts(keys[::2], counts))
    index, found = np.tile([0, *shard[1:]], (SHARDS, 1)), np.empty(2 * size, np.int64)
    look_up(shard.words, index, keys, found)
    assert np.array_equal(found[::2], counts)
    assert not found[1::2].any()


def test_the_store_takes_under_ten_and_a_half_bytes_an_ngram(tmp_path):
    model = from_text(tmp_path / "m", zipf_lines(3, 10_000), Plan(5, 1 << 30))
    assert (tmp_path / "m").stat().st_size / sum(model.header.ngrams) < 10.5


def test_a_very_long_sentence_does_not_underflow(tmp_path):
    text, line = zipf_lines(4, 50), " ".join(["unseen"] * 5000)
    scores = from_text(tmp_path / "m", text, Plan(3, 1 << 20)).score([line])
    assert scores.log10 == pytest.approx(naive_lm.scores(naive_lm.count(text, 3), 3, [line]))
    assert (scores.words[0], scores.unknown[0]) == (5000, 5000)


def test_a_shard_beyond_the_memory_is_refused_with_the_size_needed(tmp_path):
    with pytest.raises(ConfigError, match=r"give --memory \d+M"):
        from_text(tmp_path / "m", zipf_lines(5, 1000), Plan(2, 3000))
    assert not list(tmp_path.iterdir())


def test_newer_and_damaged_stores_are_refused(tmp_path):
    from_text(tmp_path / "m", ["a b"], Plan(2, 1 << 20))
    whole = (tmp_path / "m").read_bytes()
    (tmp_path / "newer").write_bytes(whole[:8] + b"\x02" + whole[9:])
    with pytest.raises(DataError, match=r"format 2.*upgrade"):
        open_store(tmp_path / "newer")
    for number, data in enumerate(
        [b"", whole[:-8], whole[:-3], whole[:16] + whole[24:], b"x" * 64]
    ):
        (tmp_path / str(number)).write_bytes(data)
        with pytest.raises(DataError, match="not a whole language model"):
            open_store(tmp_path / str(number))

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive_lm
from random_text import CUT_OFFS, ENTRIES, LINES, QUICK, build, check_counts, check_text, zipf_lines
from workbench.errors import ConfigError, DataError
from workbench_mt.ngram.counting import Job, reduce_parts
from workbench_mt.ngram.local import Local
from workbench_mt.ngram.store import open_store
from workbench_mt.ngram.table import Table, pack
from workbench_mt.ngram.tally import SHARDS, Counts, split

MEMORY = st.sampled_from([15_000, 1 << 30])  # the first spills


@QUICK
@given(LINES, LINES, st.integers(1, 5), CUT_OFFS, st.booleans(), st.booleans(), MEMORY)
def test_text_gives_the_scores_of_a_naive_count(
    tmp_path_factory, text, queries, order, cut_offs, lowercase, is_filtered, memory
):
    folder = tmp_path_factory.mktemp("lm")
    driver = Local(folder, memory)
    check_text(folder / "m", driver, text, queries, order, cut_offs, lowercase, is_filtered)


@QUICK
@given(ENTRIES, st.integers(1, 4), CUT_OFFS, st.booleans(), MEMORY)
def test_count_files_give_the_scores_of_a_naive_count(
    tmp_path_factory, entries, order, cut_offs, is_filtered, memory
):
    folder = tmp_path_factory.mktemp("lm")
    check_counts(folder / "m", Local(folder, memory), entries, order, cut_offs, is_filtered)


def test_the_file_is_the_same_whatever_the_memory_and_threads(tmp_path):
    text, queries = zipf_lines(0, 3000), zipf_lines(1, 2000)
    model, _ = build(tmp_path / "roomy", text, Local(tmp_path, threads=3), order=4)
    build(tmp_path / "spilled", text, Local(tmp_path, 500_000), order=4)
    assert (tmp_path / "roomy").read_bytes() == (tmp_path / "spilled").read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"roomy", "spilled"}
    expected = naive_lm.scores(naive_lm.count(text, 4), 4, queries)
    assert model.score(queries).log10 == pytest.approx(expected, abs=1e-9)


def test_a_shard_with_more_parts_than_memory_is_added_up_in_steps():
    rng, expected = np.random.default_rng(0), Counter()
    keys = rng.integers(1 << 56, size=100, dtype=np.uint64)
    parts = [Counts(rng.choice(keys, 30), rng.choice([1, 255, 256, 1 << 40], 30)) for _ in keys]
    for part in parts:
        for key, count in zip(*(array.tolist() for array in part), strict=True):
            expected[key] += count
    shard = reduce_parts(Job(order=1), 1, 0, (split(part).of(0) for part in parts), 20_000)
    found = Table.join([shard] * SHARDS).look_up(keys)
    assert found.tolist() == [expected[key] for key in keys.tolist()]


@pytest.mark.parametrize("size", [1, 100, 1700, 1800, 5000, 1_000_000])
def test_a_table_finds_exactly_what_it_holds(size):
    rng = np.random.default_rng(size)
    keys = np.sort(rng.integers(1 << 56, size=2 * size, dtype=np.uint64)) | np.uint64(0xA7 << 56)
    counts = rng.choice([1, 2, 65534, 65535, 65536, 1 << 40], size) + rng.integers(2, size=size)
    shard = pack(Counts(keys[::2].copy(), counts))
    found = Table(shard.words, np.tile([0, *shard[1:]], (SHARDS, 1))).look_up(keys)
    assert np.array_equal(found[::2], counts)
    assert not found[1::2].any()


def test_the_store_takes_under_ten_and_a_half_bytes_an_ngram(tmp_path):
    _, sizes = build(tmp_path / "m", zipf_lines(3, 10_000), Local(tmp_path), order=5)
    assert (tmp_path / "m").stat().st_size / sum(sizes) < 10.5


def test_a_filtered_model_refuses_sentences_that_it_would_score_wrongly(tmp_path):
    model, _ = build(tmp_path / "m", ["a b", "b a"], Local(tmp_path), ["a b"], order=2)
    with pytest.raises(DataError, match="name every list in its --only"):
        model.score(["a b", "b a"])


@pytest.mark.parametrize("threads", [1, 2])
def test_hits_are_counted_by_order_for_any_number_of_lines(tmp_path, threads):
    model = build(tmp_path / "m", ["a b c"], Local(tmp_path), order=4)[0]
    model.threads = threads
    for repeats in (0, 1, 2000):
        scores = model.score(["a b x", "", "b c"] * repeats)
        assert len(scores.log10) == 3 * repeats
        assert scores.ngrams.tolist() == [repeats * n for n in (8, 8, 5, 3)]
        assert scores.hits.tolist() == [repeats * n for n in (7, 4, 2, 0)]


def test_a_very_long_sentence_does_not_underflow(tmp_path):
    text, line = zipf_lines(4, 50), " ".join(["unseen"] * 5000)
    scores = build(tmp_path / "m", text, Local(tmp_path), order=3)[0].score([line])
    assert scores.log10 == pytest.approx(naive_lm.scores(naive_lm.count(text, 3), 3, [line]))
    assert (scores.words[0], scores.unknown[0]) == (5000, 5000)


def test_one_odd_character_in_much_ascii_is_still_normalised(tmp_path):
    padding = "plain text " * 20
    model, _ = build(tmp_path / "m", [padding + "café x"], Local(tmp_path), order=2)
    endings = ("café x", "cafe\u0301 x", "café\u2028x")
    assert len({model.score([padding + ending]).log10[0] for ending in endings}) == 1


def test_a_shard_beyond_the_memory_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="raise --memory"):
        build(tmp_path / "m", zipf_lines(5, 300), Local(tmp_path, 3000), order=2)
    assert not list(tmp_path.iterdir())


def test_newer_and_damaged_stores_are_refused(tmp_path):
    build(tmp_path / "m", ["a b"], Local(tmp_path), order=2)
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

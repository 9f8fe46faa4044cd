import gzip
import math
import tracemalloc

import numpy as np
import pytest

from direct import run_stage
from workbench.errors import ConfigError, DataError
from workbench_mt.ngram.backoff import LanguageModel
from workbench_mt.ngram.stages import LM, LM_SCORE


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = text.encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def scores(lm, text):
    given = write(lm.folder / "input", text)
    scored = run_stage(LM_SCORE, lm.folder / "scored", lm=lm, input=given)
    return list(map(float, scored.path.read_text().splitlines()))


def test_scores_worked_out_from_the_definition(tmp_path):
    lm = run_stage(LM, tmp_path, text=[write(tmp_path / "text", "a b\n\na c\n")], order=2)
    assert lm.run.results == {"ngrams": [5, 5], "bytes": lm.path.stat().st_size, "tokens": 6}
    expected = [1 * 1 / 2 * 1, 0.4 * 2 / 6, (0.4 * 1 / 6) * (0.4 * 2 / 6)]
    assert scores(lm, "a b\n\nunseen") == pytest.approx(list(map(math.log10, expected)), abs=1e-6)
    assert scores(lm, "") == []


def test_an_untidy_file_gives_the_same_model(tmp_path):
    clean = run_stage(LM, tmp_path / "a", text=[write(tmp_path / "clean", "a b c\nd é\n")])
    parts = [
        write(tmp_path / "1.gz", "\ufeff A\tb\u2028c \r\n\r\n"),
        write(tmp_path / "2", "d\xa0E\u0301"),
    ]
    untidy = run_stage(LM, tmp_path / "b", text=parts, lowercase=True)
    assert untidy.run.results == clean.run.results
    assert scores(untidy, "A b\r\nD É") == scores(clean, "a b\nd é\n")


def test_a_web1t_folder_counts_its_unigrams_once_and_never_rewards_unknown_words(tmp_path):
    unigrams = "</S>\t10\n<S>\t10\n<UNK>\t9000000000\nThe\t4\nthe\t6\n"
    write(tmp_path / "web/1gms/vocab.gz", unigrams)
    write(tmp_path / "web/1gms/vocab_cs.gz", unigrams)
    write(tmp_path / "web/1gms/total", "9000000030\n")
    write(tmp_path / "web/2gms/2gm-0000.gz", "<S> The\t4\n<S> the\t1\nthe </S>\t2\n")
    write(tmp_path / "web/2gms/2gm.idx", "2gm-0000.gz\t<S> The\n")
    write(tmp_path / "web/3gms/3gm-0000.gz", "beyond the order, so never opened")
    lm = run_stage(LM, tmp_path, counts=[tmp_path / "web"], order=2, lowercase=True)
    assert (lm.run.results["ngrams"], lm.run.results["tokens"]) == ([4, 2], 9_000_000_020)
    known, unknown, mark = scores(lm, "THE\nunseen\n<UNK>\n")
    assert known == pytest.approx(math.log10(5 / 10 * 2 / 10))
    assert unknown == mark == pytest.approx(math.log10(0.4 * 0.4 * 10 / 9_000_000_020**2))


def test_samples_are_nested_and_excluded_sentences_are_not_counted(tmp_path):
    words = [f"w{n}" for n in range(2000)]
    text = write(tmp_path / "text", "\n".join(words))
    test = write(tmp_path / "test", " W7\r\nw8 w9\n")

    def known(name, **given):
        lm = run_stage(LM, tmp_path / name, text=[text], lowercase=True, **given)
        return set(np.flatnonzero(LanguageModel(lm.path).word_counts(words)).tolist())

    tenth, half = known("tenth", sample=0.1), known("half", sample=0.5)
    assert tenth < half
    assert (len(tenth), len(half)) == pytest.approx((200, 1000), rel=0.15)
    assert known("rest", exclude=[test]) == set(range(2000)) - {7}


def test_real_count_files(shared_data, tmp_path):
    lm = run_stage(LM, tmp_path, counts=[shared_data / "web1t" / "norvig"], order=2)
    assert lm.run.results["ngrams"] == [333_213, 258_437]
    total = 588_117_981_387
    expected = math.log10(0.4 * 23_135_851_162 / total * 0.4 / total)
    assert scores(lm, "the\n") == pytest.approx([expected])


@pytest.mark.parametrize(
    "line",
    [
        "ngram\tcount",
        "7",
        "in 1990",
        "a\t1990\t3",
        "\t3",
        "a\t",
        "a\t1.5",
        "a\t-1",
        "a\t1,000",
        "a\t" + "9" * 16,
    ],
)
def test_a_malformed_count_is_named_by_file_and_line(tmp_path, line):
    counts = write(tmp_path / "counts", "a\t1\n" * 5000 + f"\n{line}\nb\t2\n")
    with pytest.raises(DataError, match="counts, line 5002: "):
        run_stage(LM, tmp_path, counts=[counts], memory="1M")


def test_working_memory_stays_within_the_limit(tmp_path):
    words = np.random.default_rng(0).zipf(1.1, (75_000, 20)) % 100_000
    text = write(
        tmp_path / "text", "".join(" ".join(map(str, row)) + "\n" for row in words.tolist())
    )
    roomy = run_stage(LM, tmp_path / "roomy", text=[text])
    tracemalloc.start()
    tight = run_stage(LM, tmp_path / "tight", text=[text], memory="24M")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 24 << 20 < tight.run.results["bytes"] / 2
    assert tight.path.read_bytes() == roomy.path.read_bytes()


def test_what_cannot_work_is_refused(tmp_path):
    text, blank = write(tmp_path / "text", "a b\t3\n"), write(tmp_path / "blank", "\n \n")
    for given, error, message in [
        ({}, ConfigError, "give --text, --counts or --corpus"),
        ({"text": [text], "counts": [text]}, ConfigError, "one kind of input"),
        ({"text": [text], "language": "zh"}, ConfigError, "a side of --corpus"),
        ({"text": [text], "memory": "lots"}, ConfigError, "such as 2G"),
        ({"text": [text], "memory": "2"}, ConfigError, "1M or more"),
        ({"text": [text], "min_counts": (1,) * 6}, ConfigError, "from 1 to 5 numbers"),
        ({"counts": [text], "sample": 0.5}, ConfigError, "no sentences to choose from"),
        ({"text": [text], "sample": 0.0}, DataError, "raise --sample"),
        ({"text_urls": ["hdfs:///text"]}, ConfigError, "give --spark"),
        ({"text": [text], "spark": "local", "spark_conf": ["a"]}, ConfigError, "spark.KEY=VALUE"),
        ({"text": [blank]}, DataError, "no words"),
        ({"counts": [text]}, DataError, "no unigram counts"),
    ]:
        with pytest.raises(error, match=message):
            run_stage(LM, tmp_path, **given)
    lm = run_stage(LM, tmp_path, text=[text])
    with pytest.raises(ConfigError, match="drop --raw"):
        run_stage(LM_SCORE, tmp_path, lm=lm, input=text, raw=True)

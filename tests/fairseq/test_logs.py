"""`score` and `rerank` on what fairseq prints."""

import gzip
import math

import pytest
import sacrebleu

from direct import run_stage
from workbench import records
from workbench.errors import ConfigError, DataError
from workbench_mt.evaluate.fairseq_log import is_log, join_subwords
from workbench_mt.evaluate.stages import SCORE
from workbench_mt.ngram.stages import LM
from workbench_mt.rerank.moses import read_lists
from workbench_mt.rerank.stages import RERANK

LOG = """\
2022-06-27 12:00:00 | INFO | fairseq_cli.generate | loading model(s) from model.pt
S-2\tes ist ein Ha@@ us
T-2\tit &apos;s a sm@@ all house
H-2\t-0.5\tsm@@ all it &apos;s house a
D-2\t-0.5\tsm@@ all it &apos;s house a
P-2\t-0.5 -0.5 -0.5 -0.5 -0.5 -0.5 -0.5
H-2\t-1.0\tit &apos;s a sm@@ all house
D-2\t-1.0\tit &apos;s a sm@@ all house
P-2\t-1 -1 -1 -1 -1 -1 -1
S-0\tein Weg
T-0\ta ||| way
H-0\t-2.0\ta ||| way
P-0\t-2 -2 -2 -2
Generate test with beam=2: BLEU4 = 0.00
"""


def write(path, text):
    path.write_text(text, "utf-8")
    return path


def scored(folder, hypotheses, **given):
    run_stage(SCORE, folder, hypotheses=hypotheses, **given)
    return records.load(folder, records.Scored, "output")


@pytest.mark.parametrize(
    ("printed", "words"),
    [
        ("gu@@ p@@ ta . x@@", "gupta . x"),
        ("▁a b ▁ <0xE7> <0x8C> <0xAB> ▁c@@ ▁d", "ab 猫 c@@ d"),
        ("ab <0xE7><0x8C><0xAB> <0xE7> <0x0A>", "ab 猫"),
    ],
)
def test_subwords_are_joined(printed, words):
    assert join_subwords(printed) == words


def test_a_log_is_scored_in_order_against_its_own_references_or_given_ones(tmp_path):
    log = write(tmp_path / "log", LOG)
    own = scored(tmp_path / "own", log)
    assert own.hypotheses == ["a ||| way", "", "small it 's house a"]
    assert own.sources == ["ein Weg", "", "es ist ein Haus"]
    escaped = write(tmp_path / "escaped", "a way\n\nit &apos;s\n")
    assert scored(tmp_path / "b", log, references=[escaped]).hypotheses[2].count("&apos;") == 1


def test_detokenised_lines_are_scored_and_tokenised_ones_reranked(tmp_path):
    log = write(tmp_path / "log", "H-0\t-1\tyes , sir\nD-0\t-1\tyes, sir\nH-1\t-1\t\nD-1\t-1\t\n")
    references = [write(tmp_path / "references", "yes, sir\nno\n")]
    assert scored(tmp_path / "a", log, references=references).hypotheses == ["yes, sir", ""]
    assert read_lists(log).texts == ["yes , sir", ""]
    with pytest.raises(ConfigError, match="give --references"):
        scored(tmp_path / "b", log)


def test_a_log_is_reranked_with_the_features_of_our_decoder(tmp_path):
    log = write(tmp_path / "log", LOG.replace("|||", "|"))
    lists = read_lists(log)
    assert lists.offsets.tolist() == [0, 1, 2, 4]
    assert lists.totals[2:] == pytest.approx([math.log(2**-0.5), math.log(0.5)])
    assert lists.feature("model")[3] == pytest.approx(7 * math.log(0.5))
    assert lists.feature("subwords").tolist() == [3, 0, 6, 6]
    text = write(tmp_path / "text", "it 's a small house\na | way\n")
    lm = run_stage(LM, tmp_path / "lm", text=[text])
    reranked = run_stage(RERANK, tmp_path / "rerank", lm=[lm], nbest=log, weights=["lm=1"])
    results = reranked.run.results
    assert results["changed"] == 1 and results["bleu_before"] < results["bleu_after"]
    assert scored(tmp_path / "score", reranked).metrics["bleu"] == results["bleu_after"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (LOG + LOG, "line 16: .* repeated"),
        (LOG.replace("-2.0", "nan"), "line 12"),
        (LOG + "P-1\t-1\n", "line 15"),
        (LOG + "H-3\t-1\tmore\n", "has 4 sentences but .* has 3"),
    ],
)
def test_a_damaged_log_is_refused(tmp_path, text, complaint):
    references = [write(tmp_path / "references", "a\nb\nc\n")]
    with pytest.raises(DataError, match=complaint):
        scored(tmp_path, write(tmp_path / "log", text), references=references)


def test_text_that_resembles_a_log_stays_text(tmp_path):
    assert not is_log(write(tmp_path / "text", "H-1 -0.5 visas\nS-300\tmissiles\n"))


def test_a_real_log(shared_data, tmp_path):
    path = shared_data / "nbest" / "fairseq-deen" / "generate-test.txt.gz"
    rows = [line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().split("\n")]
    last = {row[0]: row[-1].replace("@@ ", "") for row in rows}
    hypotheses, references = ([last[f"{kind}-{n}"] for n in range(4912)] for kind in "HT")
    bleu = sacrebleu.corpus_bleu(hypotheses, [references], force=True).score
    record = scored(tmp_path / "score", path)
    assert record.hypotheses == hypotheses and record.metrics["bleu"] == pytest.approx(bleu)
    assert read_lists(path).texts == hypotheses

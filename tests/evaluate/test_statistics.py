import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from workbench_mt.evaluate.statistics import bleu_of, list_statistics, sentence_statistics

PARTS = [*"aAb5.,- \t中文，。؟Σ", " ", "a b ", "中文", "&quot;", "&amp;", "<skipped>", "مەن", "𠀀"]
LINE = st.lists(st.sampled_from(PARTS), max_size=14).map("".join)
SENTENCE = st.tuples(st.lists(LINE, min_size=1, max_size=4), LINE, LINE)


@pytest.mark.parametrize("tokenizer", ["13a", "zh", "intl", "char", "none"])
@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(SENTENCE, min_size=1, max_size=4), st.integers(1, 2), st.booleans())
def test_rows_and_scores_are_sacrebleus(tokenizer, sentences, files, lowercase):
    metric = BLEU(tokenize=tokenizer, lowercase=lowercase, force=True)
    lists = [[*hypotheses, first + second] for hypotheses, first, second in sentences]
    references = [[sentence[1 + file] for sentence in sentences] for file in range(files)]
    sizes = list(map(len, lists))
    hypotheses = [line for lines in lists for line in lines]
    rows = list_statistics(metric, hypotheses, np.cumsum([0, *sizes]), references)

    repeated = [np.repeat(lines, sizes).tolist() for lines in references]
    assert rows.tolist() == metric._extract_corpus_statistics(hypotheses, repeated)
    assert bleu_of(rows.sum(0)) == pytest.approx(metric.corpus_score(hypotheses, repeated).score)
    expected = [metric._compute_score_from_stats(row).score for row in rows.tolist()]
    assert bleu_of(rows) == pytest.approx(expected)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(LINE, LINE, LINE), min_size=1, max_size=4), st.integers(1, 2), st.booleans()
)
def test_chrf_rows_are_sacrebleus(sentences, files, lowercase):
    metric = CHRF(lowercase=lowercase)
    hypotheses = [own + second[:8] + first[1:] for own, first, second in sentences]
    references = [[sentence[1 + file] for sentence in sentences] for file in range(files)]
    expected = metric._extract_corpus_statistics(hypotheses, references)
    assert sentence_statistics(metric, hypotheses, references) == expected

"""However the lists and the model's text were written, they meet, filtered or not."""

import pytest

from direct import run_stage
from workbench import records
from workbench.errors import DataError
from workbench_mt.ngram.stages import LM, LM_SCORE
from workbench_mt.rerank.stages import RERANK

TEXT = "It 's the EU & Tokio .\nWe say it , and we like the house ."
PLAIN, ESCAPED = "We say it 's the EU & Tokio .", "We say it &apos;s the EU &amp; Tokio ."


def write(path, text):
    path.write_text(text + "\n", "utf-8")
    return path


def escaped(text):
    return text.replace("&", "&amp;").replace("'", "&apos;")


def in_subwords(text):
    return text.replace("Tokio", "To@@ kio")


@pytest.mark.parametrize("is_filtered", [False, True])
@pytest.mark.parametrize(
    ("form", "hypothesis"),
    [
        (str, in_subwords(ESCAPED)),
        (str, "▁We ▁say ▁it ▁' s ▁the ▁EU ▁& ▁To kio ▁."),
        (str, ESCAPED.lower()),
        (escaped, PLAIN),
        (escaped, in_subwords(PLAIN).lower()),
        (str.lower, in_subwords(ESCAPED)),
        (lambda text: in_subwords(escaped(text)), in_subwords(ESCAPED)),
    ],
)
def test_a_hypothesis_scores_as_if_in_the_models_form(tmp_path, form, hypothesis, is_filtered):
    text = [write(tmp_path / "text", form(TEXT))]
    lists = write(tmp_path / "lists", f"0 ||| {hypothesis} ||| F0= 1 ||| 1")
    lm = run_stage(LM, tmp_path / "lm", text=text, order=3)
    scored = run_stage(LM_SCORE, tmp_path, lm=lm, input=write(tmp_path / "input", form(PLAIN)))
    if is_filtered:
        lm = run_stage(LM, tmp_path / "filtered", text=text, order=3, only=[lists])
    reranked = run_stage(RERANK, tmp_path, lm=[lm], nbest=lists)
    table = records.load(tmp_path, records.Table, "nbest")
    row = dict(zip(table.columns, table.rows[0], strict=True))
    assert row["lm"] == pytest.approx(scored.run.results["log10_total"], abs=1e-4)
    assert row["unknown"] == 0
    assert reranked.path.read_text().strip() in (PLAIN, PLAIN.lower())


def test_real_lists_rerank_alike_with_the_filtered_and_the_full_model(shared_data, tmp_path):
    folder, text = shared_data / "nbest" / "moses-europarl", shared_data / "europarl" / "mono.en.gz"
    lists = {"nbest": folder / "test.100best.gz", "references": [folder / "test.ref"]}
    full = run_stage(LM, tmp_path / "full", text=[text])
    small = run_stage(LM, tmp_path / "small", text=[text], only=[lists["nbest"]])
    assert small.run.results["bytes"] < full.run.results["bytes"] / 20
    first, second = (
        run_stage(RERANK, lm.folder / "r", lm=[lm], weights=("lm=0.1",), **lists)
        for lm in (full, small)
    )
    assert first.run.results == second.run.results
    assert first.run.results["hit_rates"]["lm"][0] > 0.98
    tables = [records.load(run.folder, records.Table, "nbest") for run in (first, second)]
    assert tables[0] == tables[1]
    with pytest.raises(DataError, match="small has only the n-grams of other n-best lists"):
        run_stage(RERANK, tmp_path, lm=[small], nbest=folder.parent / "cdec-deen" / "test.kbest")

import json
import subprocess
import sys

import pytest
from sacrebleu.metrics.bleu import BLEU

from direct import as_input, run_stage
from workbench import records
from workbench.errors import ConfigError, DataError
from workbench_mt.evaluate.bleu import choose_tokenizer, corpus_bleu
from workbench_mt.evaluate.stages import SCORE

TEXTS = {
    "zh": ("我们今天去学校，打开 LibreOffice。", "我们明天去学校，打开 LibreOffice！"),
    "intl": ("مەن بۈگۈن مەكتەپكە باردىم، سەنچۇ؟", "مەن بۈگۈن مەكتەپكە باردىم، ئۇچۇ؟"),
    "13a": ("The cat (猫) sat on the mat, again.", "The cat (猫) sat on the rug, again."),
}


def write(path, lines, end="\n", encoding="utf-8"):
    path.write_bytes("".join(line + end for line in lines).encode(encoding))
    return path


def score(folder, hypotheses, *references, **given):
    run = run_stage(SCORE, folder, hypotheses=hypotheses, references=references, **given)
    return run.run.results, records.load(folder, records.Scored, "output")


@pytest.mark.parametrize("tokenizer", TEXTS)
def test_with_no_language_scores_are_those_of_sacrebleus_command(tmp_path, tokenizer):
    line, other = TEXTS[tokenizer]
    hypotheses = write(tmp_path / "hypotheses", [line, "", other[:-4]])
    references = [write(tmp_path / "a", [other] * 3), write(tmp_path / "b", [line[3:], "", line])]
    results, record = score(tmp_path, hypotheses, *references)

    command = [sys.executable, "-m", "sacrebleu", *references, "-i", hypotheses, "-tok", tokenizer]
    bleu, chrf = json.loads(subprocess.check_output([*command, "-m", "bleu", "chrf", "-w", "6"]))
    assert results["bleu"] == pytest.approx(bleu["score"], abs=1e-6)
    assert results["chrf"] == pytest.approx(chrf["score"], abs=1e-6)
    assert results["signature"] == bleu["signature"]
    assert len(record.statistics["bleu"]) == 3
    assert BLEU()._aggregate_and_compute(record.statistics["bleu"]).score == results["bleu"]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [("zh_Hant", "13a", "zh"), ("UG", "13a", "intl"), ("de", "13a", "13a"), ("cn", "zh", "zh")],
)
def test_the_language_picks_the_tokeniser_and_else_the_script(language, text, expected):
    assert choose_tokenizer(language, [TEXTS[text]]) == expected


def test_tokenized_bleu_has_no_tokeniser_and_no_smoothing(tmp_path):
    hypotheses = write(tmp_path / "h", ["a b c d."])
    results, _ = score(tmp_path, hypotheses, write(tmp_path / "r", ["a b c d ."]))
    assert (results["bleu"], results["bleu_tokenized"]) == (pytest.approx(100), 0)


def test_settings_that_change_the_score_show_in_the_signature(tmp_path):
    files = write(tmp_path / "h", ["ABCD"]), write(tmp_path / "r", ["abcd"])
    results, _ = score(tmp_path, *files, tokenizer="char", ignore_case=True)
    assert [results["bleu"], results["chrf"]] == pytest.approx([100, 100])
    assert "case:lc|eff:no|tok:char" in results["signature"]


def test_the_hash_follows_the_references_text_and_not_their_form(tmp_path):
    lines = TEXTS["zh"]
    clean, other = write(tmp_path / "clean", lines), write(tmp_path / "other", lines[::-1])
    windows = write(tmp_path / "windows", lines, "\r\n", "utf-16")
    results, record = score(tmp_path, clean, clean)
    same_results, same = score(tmp_path, windows, windows, encoding="utf-16")
    assert (results, record.references_hash) == (same_results, same.references_hash)
    assert record.references_hash != score(tmp_path, clean, other)[1].references_hash


def test_decomposed_accents_on_one_side_are_pointed_out(tmp_path, capsys):
    composed, decomposed = write(tmp_path / "c", ["café"]), write(tmp_path / "d", ["cafe\u0301"])
    score(tmp_path, composed, composed)
    assert not capsys.readouterr().out
    score(tmp_path, decomposed, composed)
    assert "NFC" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("clean", "written", "rules"),
    [
        (TEXTS["intl"][0], TEXTS["intl"][0].replace("مەكت", "\ufee3\ufeeaكـــت"), "ug"),
        ("他在1998年去了学校。", "他在１９９８年去了学校。", "zh"),
        ("Das ist ein Mädchen hier", "Das ist ein Mäd\u00adchen hier", "common"),
    ],
)
def test_references_with_forms_that_normalising_removes_get_a_second_score(
    tmp_path, clean, written, rules
):
    hypotheses = write(tmp_path / "h", [clean, clean])
    results, _ = score(tmp_path, hypotheses, write(tmp_path / "r", [written, clean]))
    assert results["bleu"] < 90
    assert results["unnormalized_references"] == 1
    assert [results["bleu_normalized"], results["chrf_normalized"]] == pytest.approx([100, 100])
    assert results["signature_normalized"] == f"{results['signature']}|norm:{rules}"
    assert "bleu_normalized" not in score(tmp_path, hypotheses, hypotheses)[0]


def test_missing_and_unequal_references_are_refused_before_running(tmp_path):
    one, two = write(tmp_path / "one", ["a"]), write(tmp_path / "two", ["a", "b"])
    empty = write(tmp_path / "empty", [])
    for references, error, message in [
        ([], ConfigError, "give --references"),
        ([two], DataError, "one has 1 lines but .*two has 2"),
        ([one, two], DataError, "one has 1 lines but .*two has 2"),
        ([empty], DataError, "empty is empty"),
    ]:
        with pytest.raises(error, match=message):
            SCORE.check(SCORE.settings(hypotheses=as_input(one), references=as_input(references)))
    with pytest.raises(DataError, match="1 translations but 2 references"):
        corpus_bleu(["a"], [["a", "b"]], "en")

"""What any release stored opens whole, and can be worked on."""

import json
import tarfile
from pathlib import Path

import pytest

from workbench.history.database import FORMAT, History

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, workspace):
    with tarfile.open(request.param) as archive:
        archive.extractall(workspace.path, filter="data")
    return workspace


def main_file(workspace, name):
    run = workspace.json("show", name)
    return (workspace.path / run["folder"] / run["main_file"]).read_text(encoding="utf-8")


def test_the_history_and_its_records_open_whole(stored):
    expected = json.loads((stored.path / "expected.json").read_bytes())
    for then, now in zip(expected["runs"], stored.json("runs"), strict=True):
        # Newer releases of SQLite print more of a number's digits.
        assert now["progress"] == pytest.approx(then.pop("progress"), rel=1e-14)
        assert then.items() <= now.items()
    points = stored.json("query", "SELECT count(*), total(step) FROM metrics")
    assert [list(row.values()) for row in points] == expected["points"]
    bleu = stored.json("show", "score/xlm")["results"]["bleu"]
    assert f"{bleu:.2f}" in stored.call("compare", "score/xlm", "score/mass+sub").stdout
    assert "[MASK]" in stored.call("samples", "pretrain/mass+sub").stdout


def test_the_database_is_migrated_to_the_schema_of_a_new_one(stored, tmp_path):
    schema = "SELECT name, sql FROM sqlite_master ORDER BY name"
    with History(tmp_path) as new, new.writing(create=True) as db:
        assert stored.rows(schema) == db.execute(schema).fetchall()
    assert stored.rows("PRAGMA user_version") == [(FORMAT,)]
    assert stored.rows("PRAGMA integrity_check") == [("ok",)]
    manual = (Path(__file__).parents[2] / "docs" / "history.md").read_text(encoding="utf-8")
    assert f"`PRAGMA user_version`, which is {FORMAT}." in manual


def test_a_stored_experiment_is_not_redone(stored):
    planned = stored.json("run", "mini.toml", "--set", "steps=100", "--dry-run")
    assert {step["action"] for step in planned} == {"reuse"}


def test_stored_models_give_what_they_gave(stored):
    scores = stored.call(
        "lm-score", "--lm", "lm", "--input", "test.zh", "--raw", "--force", "--output", "-"
    )
    assert scores.stdout == main_file(stored, "lm-scores")
    stored.call("translate", "--model", "finetune/xlm", "--input", "test.ug", "--output", "out.zh")
    then = stored.path / stored.json("show", "lists/xlm")["folder"] / "translations.txt"
    assert (stored.path / "out.zh").read_bytes() == then.read_bytes()


def test_a_stored_checkpoint_corpus_and_lexicon_train_on(stored):
    results = stored.json("resume", "unfinished")["results"]
    assert 0 < results["resumed_from_step"] < results["steps"]
    again = "pretrain --corpus corpus --lexicon lexicon --init pretrain/xlm --objective xlm"
    assert stored.json(*again.split(), "--steps", "2")["results"]["steps"] == 2

"""`init` finds text as people lay it out, and each recipe that it writes passes the planning."""

import gzip
import re
import tomllib
from pathlib import Path

import pytest

from workbench.cli.main import CommandLine
from workbench.errors import WorkbenchError
from workbench.history.database import History
from workbench.recipes.experiment import plan_recipe
from workbench_mt.starting.commands import RECIPES

WORDS = {"en": "the house and you", "fr": "nous avec une maison", "ug": "ئۆي", "zh": "房子"}
BUILT_IN = [path for path in RECIPES.glob("*.toml") if path.stem != "demo"]
WHOLE = " ".join(f"{part}.{{0}} {part}.{{1}}" for part in ("train", "valid", "test", "mono"))


def write(layout):
    """Each word is a file's name. `:en,fr` after it gives the columns, and `:en,fr:` a heading."""
    for entry in layout.split():
        name, *given = entry.split(":")
        codes = given[0].split(",") if given else [name.removesuffix(".gz")[-2:]]
        rows = [codes] * (len(given) == 2)
        rows += [[f"{WORDS.get(code, code)} {name} {n}" for code in codes] for n in range(40)]
        data = "".join("\t".join(row) + "\n" for row in rows).encode()
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def init(workspace, *arguments):
    """The settings of the corpus, as `run` would queue it."""
    CommandLine(workspace.path).call("init", *arguments)
    with History(workspace.path) as history:
        return plan_recipe(history, "recipe.toml").steps[0][1].settings


@pytest.mark.parametrize(
    ("layout", "arguments", "expected"),
    [
        ("corpus.fr-en.en corpus.fr-en.fr README.md", "", "corpus.fr-en.fr corpus.fr-en.en|||"),
        (
            "data/train.en.gz data/train.fr.gz data/dev.en data/dev.fr data/newstest2014.en "
            "data/newstest2014.fr data/news.fr other.en other.fr",
            "",
            "train.en.gz train.fr.gz|dev.en dev.fr|newstest2014.en newstest2014.fr|news.fr",
        ),
        (
            "train.en train.fr train.en.gz train.en.bak train.bpe.en train.bpe.fr flores.en "
            "flores.fr test.en words.tsv:en,fr",
            "",
            "train.en train.fr|||",
        ),
        (
            "x/train/a_en.txt:en x/train/a_fr.txt:fr x/test/en.txt:en x/test/fr.txt:fr "
            "x/mono/wiki_fr.txt:fr",
            "--data x",
            "a_en.txt a_fr.txt||en.txt fr.txt|wiki_fr.txt",
        ),
        ("train.src:fr train.tgt:en", "--languages fr en", "train.src train.tgt|||"),
        ("train.en train.fr train.de", "--languages fr en", "train.fr train.en|||"),
        ("latest.en latest.fr runs/test.en runs/test.fr", "", "latest.en latest.fr|||"),
        ("my-own.tsv:fr,en", "--languages fr en", "my-own.tsv|||"),
        ("all.tsv:fr,en: other.tsv:en,fr", "--data all.tsv", "all.tsv|||"),
        ("train.txt:en,fr: val.txt:fr,en:", "", "train.txt|val.txt||"),
        ("a.en-fr.tsv.gz:en,fr a.de-en.tsv:de,en", "--languages fr en", "a.en-fr.tsv.gz|||"),
        (
            "French.txt:fr English.txt:en x/kept.tsv:fr,en x/Web:fr y/Books:en train.en train.fr",
            "--languages fr en --train French.txt English.txt --test x/kept.tsv "
            "--mono x/Web y/Books",
            "French.txt English.txt||kept.tsv|Web Books",
        ),
        ("x/all:fr,en x/a.en", "--languages fr en --train x/all --mono x/a.en", "all|||a.en"),
    ],
)
def test_files_get_their_parts_and_languages(workspace, layout, arguments, expected):
    write(layout)
    corpus = init(workspace, *arguments.split())
    parts = corpus.train, corpus.valid, corpus.test, corpus.mono
    assert "|".join(" ".join(file.path.name for file in part) for part in parts) == expected
    columns = corpus.monolingual()
    for part in ("train", "valid", "test"):
        for pair in corpus.pairs(part):
            columns += zip(pair, corpus.languages, strict=True)
    assert all(next(column.texts()).startswith(WORDS[language]) for column, language in columns)


@pytest.mark.parametrize("like", BUILT_IN, ids=Path.stem.fget)
def test_every_built_in_recipe_keeps_its_steps(workspace, like):
    write(WHOLE.format("ug", "zh"))
    assert init(workspace, "--like", like.stem).languages == ("ug", "zh")
    ours, theirs = (
        tomllib.loads(p.read_text("utf-8"))["steps"] for p in (Path("recipe.toml"), like)
    )
    assert {name: set(step) for name, step in ours.items()} == {
        name: set(step) for name, step in theirs.items()
    }


@pytest.mark.parametrize("like", BUILT_IN, ids=Path.stem.fget)
def test_the_trial_that_it_offers_shortens_all_training(workspace, capsys, like):
    write(WHOLE.format("ug", "zh"))
    init(workspace, "--like", like.stem)
    changes = re.search(r"--set (.*)", capsys.readouterr().out)[1].split()
    with History(workspace.path) as history:
        plan = plan_recipe(history, "recipe.toml", changes)
    training = [run for _, run in plan.steps if run.stage.name in ("pretrain", "finetune")]
    assert plan.name == "trial" and {run.settings.steps for run in training} == {20}


@pytest.mark.parametrize(("mono", "is_best"), [("mono.fr", True), ("mono.en", False), ("", False)])
def test_it_back_translates_where_the_target_has_monolingual_text(workspace, mono, is_best):
    write(f"train.en train.fr {mono}")
    init(workspace, "--languages", "en", "fr")
    assert ("back_translations" in Path("recipe.toml").read_text("utf-8")) == is_best


def test_with_no_text_yet_it_says_where_the_recipe_expects_it(workspace, capsys):
    CommandLine(workspace.path).call("init", "--languages", "en", "fr")
    assert "expects data/train.en and data/train.fr" in capsys.readouterr().out
    write(" ".join(f"data/{name}.gz" for name in WHOLE.format("en", "fr").split()))
    assert workspace.json("run", "recipe.toml", "--dry-run")


@pytest.mark.parametrize(
    ("layout", "arguments", "message"),
    [
        ("train.en train.fr train.de", "", "in de, en, fr; choose two"),
        ("pairs.tsv:en,fr", "", "languages of pairs.tsv are not clear"),
        ("train.en train.fr", "--like poster", "needs a file such as mono.fr"),
        ("train.en train.fr", "--like postr", "did you mean 'poster'"),
        ("text/train.en text/train.fr", "text", "give --data text"),
        ("train.en-fr.tsv:en,fr test.tsv:fr,en", "--languages fr en", "names its columns"),
        ("A:en B:fr", "--data A B", "name your text with --train"),
        ("A:en B:fr", "--train A B", "needs --train and --languages"),
        ("A:en B:fr C:fr", "--languages en fr --train A B --mono C", "files named like news.fr"),
        ("Anglais:en B:fr", "--languages en fr --train Anglai B", "did you mean 'Anglais'"),
    ],
)
def test_doubt_is_named_and_nothing_is_written(workspace, layout, arguments, message):
    write(layout)
    with pytest.raises(WorkbenchError, match=message):
        init(workspace, *arguments.split())
    assert not Path("recipe.toml").exists()

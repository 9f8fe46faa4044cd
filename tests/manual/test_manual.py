"""The manual's examples are run, and its generated page and its links are current."""

import doctest
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from miniature import write_texts
from pages import DOCS, ROOT, examples


def test_the_reference_is_current():
    page = runpy.run_path(str(DOCS / "reference.py"))["page"]()
    assert page == (DOCS / "reference.md").read_text("utf-8"), "run `make docs`"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=Path.name.fget
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_example_recipe_makes_the_runs_that_it_says(workspace):
    (workspace.path / "data").mkdir()
    write_texts(workspace.path / "data")
    recipe, *_ = examples("recipes.md", "toml")
    planned = workspace.json("run", workspace.write("recipe.toml", recipe), "--dry-run")
    assert len(planned) == 40
    assert "finetune/xlm+sub/dropout=0.3/seed=2" in [run["step"] for run in planned]


def test_the_example_plugin_works(workspace, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(*examples("plugins.md", "python"))
    installed = tmp_path / "mine-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[workbench.plugins]\nmine = mine:PLUGIN\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    text = workspace.write("news.ug", "a\nb\nc\nd\n")
    assert workspace.call("head", "--text", text, "--lines", 2, "--output", "-").stdout == "a\nb\n"


@pytest.mark.long
def test_the_tutorial_runs_and_then_the_examples_in_python(workspace, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    [recipe] = examples("tutorial.md", "toml")
    workspace.write("quick.toml", recipe)
    subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", "".join(examples("tutorial.md", "sh"))], check=True
    )
    scores = [run["results"]["bleu"] for run in workspace.json("runs", "--stage", "score")]
    assert len(scores) == 2 and min(scores) > 5
    assert len((workspace.path / "new.zh").read_text("utf-8").splitlines()) == 3

    page = doctest.DocTestParser().get_doctest(
        "\n".join(examples("python.md", "pycon")), {}, "python.md", None, 0
    )
    outcome = doctest.DocTestRunner().run(page)
    assert outcome.attempted and not outcome.failed

"""The manual's examples are run, and its generated page and its links are current."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from miniature import write_texts

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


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
    [recipe] = examples("recipes.md", "toml")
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


@pytest.mark.timeout(1800)
def test_the_demo_learns_is_reused_and_answers_the_manuals_questions(workspace):
    first = workspace.call("demo")
    assert "synthetic" in first.stdout and "reranked" in first.stdout
    for system in ("none", "xlm", "xlm+sub", "mass", "mass+sub"):
        assert re.search(rf"^\W*{re.escape(system)} ", first.stdout, re.MULTILINE)
    scores = [run["results"]["bleu"] for run in workspace.json("runs", "--stage", "score")]
    assert min(scores) > 30 and len(set(scores)) > 1

    made = workspace.json("runs")
    assert workspace.call("demo").stdout == first.stdout
    assert workspace.json("runs") == made

    for line in "".join(examples("history.md", "sh")).splitlines():
        assert "demo/finetune/xlm" in workspace.call(*shlex.split(line)[1:]).stdout
    for sql in examples("history.md", "sql"):
        assert workspace.json("query", sql)

"""The built wheel, in an environment of its own that borrows only the dependencies."""

import re
import shlex
import subprocess
import sys
import venv
import zipfile
from importlib.metadata import distribution

import pytest
from packaging.requirements import Requirement

import driving
from miniature import write_texts
from pages import ROOT, examples

pytestmark = pytest.mark.long


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def installed(wheel, workspace, tmp_path, monkeypatch):
    """A workspace whose commands are the wheel's."""
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    pip("--python", home / "bin" / "python", "install", "--no-deps", wheel)
    # Python reads no .pth file in a folder that one names, so the checkout stays out of reach.
    borrowed = "\n".join(path for path in sys.path if path.endswith("site-packages"))
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(borrowed)
    monkeypatch.setattr(driving, "PROGRAM", [str(home / "bin" / "workbench")])
    monkeypatch.delenv("PYTHONPATH")
    return workspace


def test_it_holds_every_file_of_the_packages_and_the_content_of_links(wheel):
    expected = {
        str(path.relative_to(package.parent)): path.read_bytes()
        for package in (ROOT / "workbench", ROOT / "plugins" / "workbench_mt")
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        names = (name for name in archive.namelist() if ".dist-info/" not in name)
        assert {name: archive.read(name) for name in names} == expected


def test_nothing_that_it_needs_was_compiled_here():
    """What pip compiles is tagged `linux`. An index takes only `manylinux` and the like."""
    tags, waiting = {}, ["nmt-workbench"]
    while waiting:
        package = distribution(waiting.pop())
        if package.name not in tags:
            tags[package.name] = re.findall(r"Tag: .*-(.*)", package.read_text("WHEEL"))
            needs = map(Requirement, package.requires or ())
            waiting += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    assert {"jieba", "sentencepiece", "torch"} <= set(tags)
    assert [name for name, found in tags.items() if found[0].startswith("linux")] == []


def test_init_and_the_tui_work(installed):
    write_texts(installed.path)
    installed.call("init")
    assert "finetune" in [run["stage"] for run in installed.json("run", "recipe.toml", "--dry-run")]
    with driving.on_terminal() as terminal:
        terminal.sees("Runs")
        terminal.type("n")
        terminal.sees("poster")


@pytest.mark.timeout(1800)
def test_the_demo_learns_is_reused_and_answers_the_manuals_questions(installed):
    first = installed.call("demo")
    assert "synthetic" in first.stdout and "reranked" in first.stdout
    for system in ("none", "xlm", "xlm+sub", "mass", "mass+sub"):
        assert re.search(rf"^\W*{re.escape(system)} ", first.stdout, re.MULTILINE)
    scores = [run["results"]["bleu"] for run in installed.json("runs", "--stage", "score")]
    assert min(scores) > 30 and len(set(scores)) > 1

    made = installed.json("runs")
    assert installed.call("demo").stdout == first.stdout
    assert installed.json("runs") == made

    for line in "".join(examples("history.md", "sh")).splitlines():
        assert "demo/finetune/xlm" in installed.call(*shlex.split(line)[1:]).stdout
    for sql in examples("history.md", "sql"):
        assert installed.json("query", sql)

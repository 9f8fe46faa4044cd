"""The Tab key: what is offered, and what each real shell makes of it."""

import shlex
import shutil
from pathlib import Path

import pytest

from driving import PROGRAM, on_terminal, wait_until
from workbench.cli.main import CommandLine

NAME = "study/it's $(x) seed=2"


def offered(workspace, capsys, line):
    CommandLine(workspace.path).call("completion", "fish", f"--line=workbench {line}")
    return capsys.readouterr().out.splitlines()


def test_offers_follow_the_declarations_and_the_history(workspace, capsys):
    assert offered(workspace, capsys, "show ") == []
    assert not list(workspace.path.iterdir())
    workspace.call("run", workspace.write("trial.toml", "[steps.walk]"))
    workspace.call("lm", "--text", workspace.write("news.en", "a b\n"))
    expected = {
        "lm-": ["lm-score"],
        "wal": ["walk"],
        "nonsense ": [],
        "show ": ["2", "trial/walk"],
        "show wa": ["walk"],
        "show 2 ": ["--help", "--json"],
        "stop --json tr": ["trial", "trial/walk"],
        "report ": ["trial"],
        "run tr": ["trial.toml"],
        "run 'pos": ["poster"],
        "runs --stage lm --status ru": ["running"],
        "prepare --no": ["--no-check-sides"],
        "prepare --languages en fr --train a n": ["news.en"],
        "lm-score --lm ": ["2"],
        "walk --init trial/": ["trial/walk"],
        "walk --gait n": ["news.en"],
    }
    assert {line: offered(workspace, capsys, line) for line in expected} == expected


@pytest.mark.parametrize("shell", ["bash --norc", "zsh --no-rcs", "fish --no-config"])
def test_a_shell_completes_commands_paths_and_awkward_names(workspace, monkeypatch, shell):
    name = shell.split()[0]
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    monkeypatch.setenv("HOME", str(workspace.path))
    workspace.call("walk", "--name", NAME)
    Path("my texts").mkdir()
    workspace.write("my texts/news.en", "a\n")
    # In place of the program stands a function that writes down its arguments.
    note = "printf '%s\\n' {} >> typed;"
    if name == "fish":
        start = f"function workbench; {note.format('$argv')} end; SCRIPT | source"
    else:
        start = f"""workbench() {{ {note.format('"$@"')} }}; eval "$(SCRIPT)" """
    workspace.write("start", start.replace("SCRIPT", shlex.join([*PROGRAM, "completion", name])))
    typed = Path(workspace.write("typed", ""))
    with on_terminal(["setsid", "--ctty", *shell.split()]) as terminal:
        terminal.type("source ./start; echo $HOME\r")
        terminal.sees(f"{workspace.path}\r")
        terminal.type("workbench lab\tst\t--js\t\r")
        terminal.type("workbench show study/it\\'s\\ \\$\\(x\\)\\ seed=\t\r")
        terminal.type("workbench lm --text my\t\t\r")
        wait_until(lambda: "--text" in typed.read_text(), 60)
    assert typed.read_text().splitlines() == [
        *("label", NAME, "--json"),
        *("show", NAME),
        *("lm", "--text", "my texts/news.en"),
    ]

import subprocess
import sys

import pytest


def test_an_outside_stage_is_a_command_with_help(workspace):
    assert "Shout text." in workspace.call("--help").stdout
    assert "--suffix TEXT" in workspace.call("shout", "--help").stdout


def test_a_stage_runs_is_recorded_and_is_reused_by_content(workspace):
    workspace.write("a.txt", "salam")
    first = workspace.json("shout", "--text", "a.txt", "--name", "loud", "--output", "out.txt")
    assert (first["status"], first["results"]) == ("done", {"characters": 5})
    assert (workspace.path / "out.txt").read_text() == "SALAM"
    assert first == workspace.json("show", "loud")
    assert first["inputs"]["text"][0]["path"] == "a.txt"

    again = workspace.call("shout", "--text", workspace.write("copy.txt", "salam"), "--output", "-")
    assert (again.stdout, "Reusing run 1" in again.stderr) == ("SALAM", True)
    assert workspace.json("shout", "--text", workspace.write("a.txt", "other"))["id"] == 2


def test_force_makes_a_run_that_later_ones_tell_from_the_old(workspace):
    workspace.json("walk", "--name", "a")
    child = workspace.json("walk", "--init", "a")
    forced = workspace.json("walk", "--name", "a", "--force")
    assert workspace.json("show", "a")["id"] == forced["id"] == 3
    assert workspace.json("walk", "--init", "a")["id"] == 4
    assert workspace.json("walk", "--init", "1")["id"] == child["id"]


def test_a_run_whose_output_was_deleted_is_not_reused(workspace):
    run = workspace.json("walk")
    (workspace.path / run["folder"] / run["main_file"]).unlink()
    assert "is gone" in workspace.refusal("walk", "--init", "1")
    assert workspace.json("walk")["id"] == 2


def test_what_a_stage_prints_goes_to_its_log(workspace):
    assert "walking" not in workspace.call("walk").stdout
    assert workspace.call("logs", "1").stdout == "walking from step 0\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("shout --text a.tx", "did you mean 'a.txt'"),
        ("shout --text .", "is a folder"),
        ("shout", "--text"),
        ("shout --txt a.txt", "did you mean '--text'"),
        ("shuot", "did you mean 'shout'"),
        ("walk --name 12", "cannot be a name"),
        ("shout --text a.txt --output a.txt", "would overwrite an input"),
        ("walk --output nowhere/x", "folder that exists"),
        ("show 1", "no run '1'"),
        ("run absent.toml", "no recipe"),
    ],
)
def test_mistakes_are_refused_and_leave_nothing(workspace, arguments, message):
    workspace.write("a.txt", "a")
    assert message in workspace.refusal(*arguments.split())
    assert [path.name for path in workspace.path.iterdir()] == ["a.txt"]


def test_a_word_that_is_both_a_run_and_a_file_is_not_guessed(workspace):
    workspace.json("walk", "--name", workspace.write("start", "a"))
    assert "both a file and a run" in workspace.refusal("walk", "--init", "start")
    assert workspace.json("walk", "--init", "./start")["inputs"]["init"][0]["path"] == "start"


def test_a_broken_plugin_is_disabled_with_its_reason(workspace, tmp_path, monkeypatch):
    info = tmp_path / "bad-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: bad\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[workbench.plugins]\nbad = absent_module:PLUGIN\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert "No module named 'absent_module'" in workspace.call("--help").stdout
    assert workspace.json("walk")["status"] == "done"


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        (
            "from workbench.cli.main import overview; overview()",
            {"torch", "numba", "numpy", "rich"},
        ),
        ("import workbench.workers.child, workbench.cli.controlling", {"textual", "torch"}),
    ],
)
def test_start_up_imports_nothing_heavy(code, absent):
    program = f"{code}; import sys; print(*sys.modules)"
    assert absent.isdisjoint(
        subprocess.check_output([sys.executable, "-c", program]).decode().split()
    )

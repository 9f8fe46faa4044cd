"""`RUN@STEP` and `FILE:NAME` as inputs."""

from driving import wait_until

GAITS = "def double(x):\n    return 2 * x\n\n\ndef still(x):\n    return 0\n"


def test_a_kept_step_is_an_input(workspace):
    first = workspace.json("walk", "--name", "first")
    kept = workspace.path / first["folder"] / "steps"
    second = workspace.json("walk", "--init", "first@2")
    assert second["inputs"]["init"][0]["member"] == "2"
    assert second["results"] == workspace.json("walk", "--init", kept / "2.txt")["results"]
    assert "1@2 (first)" in workspace.call("show", second["id"]).stdout
    assert "no step 3; choose from 2, 4" in workspace.refusal("walk", "--init", "first@3")
    workspace.call("label", second["id"], "--name", "first@4")
    assert workspace.json("walk", "--init", "first@4")["inputs"]["init"][0]["run"] == second["id"]


def test_a_recipe_sweeps_steps_of_a_run_that_is_still_to_come(workspace):
    recipe = """
        [steps.walk]
        stride = 2
        [steps.more]
        stage = "walk"
        sweep.init = ["walk@2", "walk@3", "walk@4", "walk"]
    """
    failed = workspace.call("run", workspace.write("r.toml", recipe), ok=False)
    assert "no step 3; choose from 2, 4" in failed.stderr
    done = workspace.json("runs", "--status", "done")
    assert len({run["results"]["place"] for run in done}) == 4
    differing = "SELECT value_a, value_b FROM setting_differences WHERE run_a = 2 AND run_b = 4"
    assert workspace.json("query", differing) == [{"value_a": "run 1@2", "value_b": "run 1@4"}]


def test_a_function_is_an_input_and_edits_spare_a_run_under_way(workspace):
    workspace.write("my.py", GAITS)
    assert "must be FILE:NAME" in workspace.refusal("walk", "--gait", "my.py")
    assert "did you mean 'my.py'" in workspace.refusal("walk", "--gait", "mi.py:still")
    assert workspace.json("walk", "--gait", "my.py:still")["results"]["place"] == 0
    workspace.call("walk", "--gait", "my.py:double", "--gate", "open", "--detach")
    workspace.write("my.py", GAITS.replace("2 *", "3 *"))
    workspace.write("open", "")
    doubled = workspace.wait_for(2, "done")
    [copy] = (workspace.path / doubled["folder"]).glob("code/*/my.py")
    assert copy.read_text() == GAITS
    tripled = workspace.json("walk", "--gait", "my.py:double")
    assert round(tripled["results"]["place"] / doubled["results"]["place"], 6) == 1.5


def test_resuming_under_edited_code_is_a_choice_and_is_recorded(workspace):
    workspace.write("my.py", GAITS)
    asked = ("walk", "--gait", "my.py:double", "--steps", 12)
    workspace.call(*asked, "--gate", "open", "--detach")
    wait_until(lambda: list(workspace.path.glob("runs/1-*/checkpoints/last.json")))
    workspace.call("stop", 1)
    workspace.write("my.py", GAITS.replace("2 *", "3 *"))
    assert "--original-code or with --changed-code" in workspace.refusal("resume", 1)
    workspace.write("open", "")
    mixed = workspace.json("resume", 1, "--changed-code")
    assert mixed["caveat"] == "resumed under changed code"
    assert len(list((workspace.path / mixed["folder"]).glob("code/*/my.py"))) == 2
    new = workspace.json(*asked)
    workspace.write("my.py", GAITS)
    old = workspace.json(*asked)
    assert len({run["results"]["place"] for run in (mixed, new, old)}) == 3

import pytest

from workbench.errors import WorkbenchError
from workbench.history import experiments, runs
from workbench.history.database import History
from workbench.recipes.expand import expand
from workbench.recipes.experiment import plan_recipe, submit_plan
from workbench.recipes.parse import load

SYSTEMS = """
[parameters]
length = 10

[steps.first]
stage = "walk"
steps = "{length}"
variants.none = { skip = true }
variants.short = { stride = 0.5 }
variants."long+fast" = { stride = 2 }

[steps.second]
stage = "walk"
init = "first"
seeds = [1, 2]
"""


@pytest.fixture
def history(workspace):
    with History(workspace.path) as opened:
        yield opened


@pytest.fixture
def plan(workspace, history):
    return lambda text, *overrides: plan_recipe(history, workspace.write("r.toml", text), overrides)


def by_label(planned):
    return {node.label: step for node, step in planned.steps}


def test_variants_and_seeds_fan_out(plan, history):
    steps = by_label(plan(SYSTEMS.replace("[1, 2]", "[2, 3]")))
    systems = ("none", "short", "long+fast")
    assert set(steps) == {
        *("first/short", "first/long+fast"),
        *(f"second/{system}/seed={seed}" for system in systems for seed in (2, 3)),
    }
    assert steps["second/none/seed=2"].settings.init is None
    assert steps["second/short/seed=3"].settings.init == steps["first/short"].source
    assert steps["second/short/seed=3"].settings.seed == 3
    assert not history.path.exists()


def test_steps_join_on_the_axes_that_they_share(plan, workspace):
    workspace.write("a.txt", "a")
    steps = by_label(
        plan("""
        [steps.left]
        stage = "shout"
        text = "a.txt"
        axis = "side"
        variants = { x = { suffix = "1" }, y = { suffix = "2" } }
        [steps.right]
        stage = "shout"
        text = "a.txt"
        axis = "side"
        variants = { x = { suffix = "3" }, y = { suffix = "4" } }
        [steps.both]
        stage = "shout"
        text = ["left", "right"]
        sweep.suffix = ["!", "?"]
        [steps.one]
        stage = "shout"
        text = "left/y"
        """)
    )
    read = {
        label: [given.run.settings["suffix"] for given in step.settings.text]
        for label, step in steps.items()
        if label.startswith(("both", "one"))
    }
    assert read == {
        **{f"both/x/suffix={mark}": ["1", "3"] for mark in "!?"},
        **{f"both/y/suffix={mark}": ["2", "4"] for mark in "!?"},
        "one/y": ["2"],
    }


def test_overrides_reach_parameters_sweeps_and_variants(plan):
    steps = by_label(plan(SYSTEMS, "length=7", "second.seed=5", "first.variants.short.seed=9"))
    assert (steps["first/short"].settings.steps, steps["first/short"].settings.seed) == (7, 9)
    assert steps["second/short"].settings.seed == 5
    assert by_label(plan(SYSTEMS, "first.stride=3"))["first/short"].settings.stride == 3
    assert "second/none/seed=8" in by_label(plan(SYSTEMS, "second.seeds=[7, 8]"))


def test_a_recipe_saved_on_windows_means_the_same(plan, workspace, history):
    (workspace.path / "w.toml").write_bytes(SYSTEMS.replace("\n", "\r\n").encode("utf-8-sig"))
    fingerprints = [
        [step.fingerprint for _, step in planned.steps]
        for planned in (plan(SYSTEMS), plan_recipe(history, "w.toml"))
    ]
    assert fingerprints[0] == fingerprints[1]


def test_an_edit_makes_a_revision_that_keeps_what_is_unchanged(plan, history):
    assert submit_plan(history, plan(SYSTEMS)).revision == 1
    assert submit_plan(history, plan("# a comment\n" + SYSTEMS)).revision == 1
    before = runs.count(history)
    edited = submit_plan(history, plan(SYSTEMS.replace("0.5", "0.25")))
    assert edited.revision == 2
    assert runs.count(history) == before + 3
    assert runs.get(history, "first/short").settings["stride"] == 0.25
    assert len(experiments.members(history, edited)) == 8


def test_settings_that_leave_the_result_alone_keep_the_fingerprint(plan):
    def fingerprint(*overrides):
        return by_label(plan("[steps.walk]", *overrides))["walk"].fingerprint

    assert fingerprint() == fingerprint("walk.pause=1") == fingerprint("walk.stride=1.0")
    assert fingerprint() != fingerprint("walk.stride=1.5")


HUNDRED = list(range(101))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[steps.walk]\nstep = 3", "step walk: there is no setting 'step'; did you mean 'steps'"),
        ("[steps.walk]\nvariant.a = {}", "did you mean 'variants'"),
        ("[steps.walk]\nvariants.a = {strid = 1}", "did you mean 'stride'"),
        ("[step.walk]", "did you mean 'steps'"),
        ("[walk]", r"Write \[steps.walk\]"),
        ("[steps.a]\nstage = 'wlak'", "did you mean 'walk'"),
        ("[steps.a]", "names no stage"),
        ("[steps.walk]\nsteps = many", "line 2"),
        ("[steps.walk]\nsteps = '{n}'", "not under"),
        ("parameters.n = ''\n[steps.walk]\nsteps = '{n}'", "add --set n=VALUE"),
        ("[steps.walk]\nseeds = 3", "must be a list"),
        ("[steps.walk]\nseeds = [1, 1]", "twice"),
        ("[steps.walk]\ninit = 'absent.txt'", "no run or file 'absent.txt'"),
        ("[steps.walk]\n[steps.shout]\ntext = 'walk'", "is a run of walk; give a run of shout"),
        ("[steps.walk]\ninit = 'b'\n[steps.b]\nstage = 'walk'\ninit = 'walk'", "cycle"),
        (f"[steps.walk]\nseeds = {HUNDRED}\nsweep.stride = {HUNDRED}", "past 10,000 runs"),
        (
            f"[steps.walk]\nseeds = {HUNDRED}\n"
            f"[steps.b]\nstage = 'walk'\ninit = 'walk'\nseeds = {HUNDRED}",
            "past 10,000 runs",
        ),
        ("", "no steps"),
    ],
    ids=range(18),
)
def test_a_wrong_recipe_is_refused_before_anything_is_queued(plan, history, text, message):
    with pytest.raises(WorkbenchError, match=message):
        plan(text)
    assert not history.path.exists()


def test_a_pattern_must_name_one_file(plan, workspace):
    workspace.write("a.txt", "a")
    assert (
        by_label(plan("[steps.walk]\ninit = 'a.txt*'"))["walk"].settings.init.path.name == "a.txt"
    )
    workspace.write("a.txt.bak", "b")
    with pytest.raises(WorkbenchError, match="name one file"):
        plan("[steps.walk]\ninit = 'a.txt*'")


def test_a_step_that_requires_a_skipped_variant_is_skipped_too(workspace):
    workspace.write("quiet.txt", "a")
    recipe = """
    [steps.shout]
    text = "quiet.txt"
    variants = { none.skip = true, loud = {} }
    [steps.again]
    stage = "shout"
    text = "shout"
    [steps.walk]
    init = "again"
    """
    labels = [node.label for node in expand(load(workspace.write("echo.toml", recipe)))]
    assert labels == ["shout/loud", "again/loud", "walk/none", "walk/loud"]

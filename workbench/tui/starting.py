"""From the wish to start something to its form."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.text import Text

from workbench.history import overview
from workbench.history.database import History
from workbench.history.model import Run
from workbench.plugins import registry
from workbench.recipes.as_typed import asked_for
from workbench.recipes.parse import parameters
from workbench.tui.addition_form import AdditionForm
from workbench.tui.clone_form import CloneForm
from workbench.tui.dialogs import Picker
from workbench.tui.form import Form
from workbench.tui.recipe_form import RecipeForm
from workbench.tui.stage_form import StageForm
from workbench.views import completion
from workbench.views.lineage import inputs_near
from workbench.views.text import one_line

MakeForm = Callable[[], Form[Any]]
"""Widgets are made on the event loop, from what was read in a thread."""


def _offer(kind: str, name: str, about: str = "") -> tuple[str, Text]:
    return f"{kind}:{name}", Text.assemble(
        (f"{one_line(name):<12} ", "bold"), (f"{kind:<7}", "cyan"), (one_line(about), "dim")
    )


def _recipe_files(typed: str) -> list[tuple[str, Text]]:
    found = [path for path in completion.paths(typed) if path != "pyproject.toml"]
    return [_offer("recipe", path) for path in found if path.endswith(".toml")]


def offers() -> list[tuple[str, Text]]:
    """The recipe files at hand, and what the plugins offer to start, each with its line."""
    plugins = registry()
    return [
        *_recipe_files(""),
        *(_offer("recipe", name, "built in") for name in plugins.recipes),
        *(_offer("stage", stage.name, stage.help) for stage in plugins.stages.values()),
        *(_offer("adds", c.name, c.help) for c in plugins.commands.values() if c.adds_runs),
        *(offer for offer in _recipe_files("recipes/") if _is_not_built_in(offer[0])),
        *(_offer("broken", name, why) for name, why in plugins.broken.items()),
    ]


def _is_not_built_in(offer: str) -> bool:
    return Path(offer).stem not in registry().recipes


def picker(choices: list[tuple[str, Text]]) -> Picker:
    known = dict(choices)
    return Picker(
        "Start a recipe or a stage",
        choices,
        hint="type a name, or the path of a recipe file",
        typed=lambda text: [o for o in _recipe_files(text) if text and o[0] not in known],
    )


def form_for(history: History, offer: str, near: list[int]) -> MakeForm:
    """A stage's form begins with the required inputs that lie among the runs `near`."""
    kind, _, name = offer.partition(":")
    if kind == "recipe":
        found = parameters(name)
        return lambda: RecipeForm(name, found)
    if kind == "adds":
        homes = dict.fromkeys(place.experiment for place in overview.places(history, near).values())
        return lambda: AdditionForm(registry().commands[name], list(homes or map(str, near)))
    stage = registry().stage(name)
    values = inputs_near(history, stage, near)
    return lambda: StageForm(stage, values)


def clone_form(history: History, run: Run) -> MakeForm:
    stage = registry().stage(run.stage)
    values = asked_for(history, stage, run)
    return lambda: StageForm(stage, values, f"{stage.name} · a copy of {run.label}")


def clone_all_form(history: History, run: Run) -> MakeForm:
    stage = registry().stage(run.stage)
    values = asked_for(history, stage, run)
    return lambda: CloneForm(run, stage, values)

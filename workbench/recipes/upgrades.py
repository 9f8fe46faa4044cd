"""Telling what an upgrade makes an experiment redo from what its author has changed."""

from collections.abc import Sequence
from importlib.metadata import version

from workbench.history import experiments, parts
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.sources import Sources
from workbench.recipes.changes import Changes
from workbench.recipes.expand import Node
from workbench.recipes.parse import Recipe
from workbench.recipes.plan import Planned


class Upgrades:
    """Ask about a recipe's nodes in their order."""

    def __init__(self, history: History, recipe: Recipe, overrides: Sequence[str]) -> None:
        self.before = {m.label: run for m, run in experiments.placed(history, recipe.name)}
        last = experiments.find(history, recipe.name)
        self._unedited = last and (last.recipe, last.overrides) == (recipe.text, list(overrides))
        self._release = version("nmt-workbench")
        self._changes, self._sources = Changes(history), Sources(history)
        self._formerly: dict[str, str] = {}

    def displaced(self, node: Node, planned: Planned) -> Run | None:
        """The finished run that only a new version, or a new default, keeps from being reused."""
        run = planned.outdated or self.before.get(node.label)
        if run is None or run.status != "done" or planned.action == "reuse":
            return None
        if not (planned.outdated or self._only_defaults_differ(node, planned, run)):
            return None
        self._formerly[planned.source.digest] = run.digest
        return run

    def _only_defaults_differ(self, node: Node, planned: Planned, run: Run) -> bool:
        then, now = self._sources.of(run).run, planned.source.run
        assert then and now
        # Otherwise a default that differs is one that the recipe has ceased to set.
        defaults_moved = self._unedited or run.versions.get("nmt-workbench") != self._release
        changes = list(self._changes.between(run, planned))
        for kind, name, _ in changes:
            if kind == "value" and (name in node.values or not defaults_moved):
                return False
            digests = [parts.swapped(s.digest, self._formerly) for s in now.inputs.get(name, ())]
            if digests != [source.digest for source in then.inputs.get(name, ())]:
                return False
        return bool(changes) and run.stage == planned.stage.name and run.output.exists()

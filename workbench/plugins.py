"""Finds the installed plugins, the built-in one among them, through their entry points."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from workbench.errors import PluginError, suggest
from workbench.settings import describe
from workbench.stage import Command, Plugin, Scorer, Stage

GROUP = "workbench.plugins"
BUILT_IN = "nmt-workbench"
RESERVED = {"stage", "variants", "axis", "sweep", "seeds", "skip", "device", "threads", "pin"}
RESERVED |= {"name", "force", "json", "detach", "output", "help"}
"""Recipe keys and flags of the host, which no stage can have as a setting."""


@dataclass(frozen=True)
class Registry:
    """All that the plugins offer. `broken` gives the reason for each that is disabled."""

    stages: dict[str, Stage] = field(default_factory=dict)
    commands: dict[str, Command] = field(default_factory=dict)
    recipes: dict[str, Path] = field(default_factory=dict)
    checks: list[str] = field(default_factory=list)
    reports: list[str] = field(default_factory=list)
    scorers: list[Scorer] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)

    def stage(self, name: str) -> Stage:
        if name not in self.stages:
            remedy = suggest(name, self.stages)
            raise PluginError(f"there is no stage '{name}'; {remedy}{self.disabled()}")
        return self.stages[name]

    def disabled(self) -> str:
        """For the end of an error about something missing, which a broken plugin may explain."""
        return "".join(f"\nPlugin {name} is disabled: {why}" for name, why in self.broken.items())

    def add(self, plugin: Plugin) -> None:
        """Take all of a plugin or, raising, none of it."""
        offers: tuple[Stage | Command, ...] = (*plugin.stages, *plugin.commands)
        for offer in offers:
            describe(offer.settings)
            if offer.name in self.stages or offer.name in self.commands:
                raise PluginError(f"another plugin already offers '{offer.name}'")
        for stage in plugin.stages:
            if taken := RESERVED.intersection(describe(stage.settings)):
                raise PluginError(f"{stage.name} has a setting with the reserved name {min(taken)}")
        self.stages.update((stage.name, stage) for stage in plugin.stages)
        self.commands.update((command.name, command) for command in plugin.commands)
        self.checks.extend(plugin.checks)
        self.reports.extend(plugin.reports)
        self.scorers.extend(filter(None, [plugin.scorer]))
        for name, path in plugin.recipes.items():
            self.recipes.setdefault(name, path)


@cache
def registry() -> Registry:
    """Load every plugin's declarations. Ours go first, so that they win a clash of names."""
    found = Registry()
    for entry in sorted(entry_points(group=GROUP), key=lambda e: (e.name != BUILT_IN, e.name)):
        try:
            found.add(entry.load())
        except Exception as error:
            found.broken[entry.name] = f"{type(error).__name__}: {error}"
    return found

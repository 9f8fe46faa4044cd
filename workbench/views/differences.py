"""The settings in which systems differ, over all the runs that each was made from."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from workbench.history import overview, runs
from workbench.history.database import History
from workbench.views.systems import System, run_ids
from workbench.views.text import one_line, value_text

Made = dict[str, dict[str, dict[object, str]]]
"""By stage and setting: what tells each value from others, and how it reads."""


def _made(history: History, system: System) -> Made:
    made: Made = defaultdict(lambda: defaultdict(dict))
    family = runs.ancestors(history, run_ids(system.outputs))
    stages = {run.id: run.stage for run in family}
    for run in family:
        settings = made[run.stage]
        for name, value in {**run.settings, "stage_version": run.stage_version}.items():
            settings[name][repr(value)] = value_text(value)
        if run.caveat:
            settings["caveat"][run.caveat] = run.caveat
    for run_id, name, path, digest in overview.input_files(history, stages):
        made[stages[run_id]][name][digest] = one_line(PurePath(path).name)
    return made


def _held(values: dict[object, str]) -> frozenset[object]:
    """A setting that the stage has gained since a run counts as unset."""
    return frozenset(values or [repr(None)])


def differences(history: History, systems: Sequence[System]) -> list[dict[str, dict[str, str]]]:
    """For each system, the stages that not all have or that differ, with their differing settings.

    A setting counts as differing only among the systems that have its stage.
    """
    every = [_made(history, system) for system in systems]
    made_here = sum(map(bool, every))  # nothing is known of a file's making
    found: list[dict[str, dict[str, str]]] = [{} for _ in systems]
    for stage in dict.fromkeys(stage for made in every for stage in made):
        having = {position: made[stage] for position, made in enumerate(every) if stage in made}
        names = dict.fromkeys(name for settings in having.values() for name in settings)
        differing = [n for n in names if len({_held(s[n]) for s in having.values()}) > 1]
        if differing or len(having) < made_here:
            for position, settings in having.items():
                values = {name: "/".join(settings[name].values()) or "–" for name in differing}
                found[position][stage] = values
    return found


def described(differing: dict[str, dict[str, str]]) -> str:
    """Such as `pretrain objective=xlm; lexicon`."""
    stages = (
        " ".join([stage, *(f"{name}={value}" for name, value in values.items())])
        for stage, values in differing.items()
    )
    return one_line("; ".join(stages))

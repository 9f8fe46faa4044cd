"""Which runs a view draws when some are asked for, and what it calls them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workbench.history import experiments, overview, runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.settings import describe
from workbench.stage import Stage
from workbench.views.text import one_line


@dataclass(frozen=True)
class Subject:
    """A run with a name that is short, yet distinct among the runs of its stage in the view."""

    run: Run
    name: str
    family: str
    """Shared by the runs of one system in an experiment, which therefore share a colour."""
    synthetic: bool


def named(history: History, references: Iterable[str]) -> list[int]:
    """The ids that a command's arguments stand for, in order."""
    return [run.id for text in references for run in experiments.named_runs(history, text)]


def with_ancestors(history: History, ids: Sequence[int]) -> list[Run]:
    """The runs in the order asked for, then all that they were made from, newest first."""
    order = {run_id: position for position, run_id in enumerate(dict.fromkeys(ids))}
    family = runs.ancestors(history, ids)
    return sorted(family, key=lambda run: (order.get(run.id, len(order)), -run.id))


def inputs_near(
    history: History, stage: Stage, ids: Sequence[int], optional: Sequence[str] = ()
) -> dict[str, str]:
    """For the stage's required inputs and those named, the nearest run that can be one."""
    family = with_ancestors(history, ids)
    found = {}
    for name, field in describe(stage.settings).items():
        suitable = [run for run in family if run.kind in field.runs]
        if suitable and (field.required or name in optional):
            found[name] = str(suitable[0].id)
    return found


def subjects(history: History, shown: Sequence[Run]) -> list[Subject]:
    places = overview.places(history, (run.id for run in shown))
    synthetic = overview.synthetic(history, (run.id for run in shown))
    several = len({place.experiment for place in places.values()}) > 1
    names, families = {}, {}
    for run in shown:
        names[run.id] = families[run.id] = run.label
        if (place := places.get(run.id)) and run.label.endswith(f"/{place.member.label}"):
            where = place.member.label.removeprefix(f"{place.member.step}/")
            families[run.id] = f"{place.experiment}/{where}"
            names[run.id] = families[run.id] if several else where
    uses = Counter((run.stage, names[run.id]) for run in shown)
    for run in shown:
        if uses[run.stage, names[run.id]] > 1:
            names[run.id] = families[run.id] = f"{names[run.id]} #{run.id}"
    return [
        Subject(run, one_line(names[run.id]), families[run.id], run.id in synthetic)
        for run in shown
    ]

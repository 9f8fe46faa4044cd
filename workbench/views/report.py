"""All that a report holds: the plugins' tables and figures, the scores, and what is missing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import NamedTuple

from workbench.exhibits import SCORES, Entry, Exhibit, Figure, Missing, Sheet
from workbench.history import experiments, overview, runs
from workbench.history.database import History
from workbench.history.model import Experiment, Member, Run
from workbench.history.sources import Sources
from workbench.plugins import registry
from workbench.views import appendices, axes, curves, pivot, samples, score_sheets, systems
from workbench.views.comparison import SYNTHETIC_NOTE
from workbench.views.contests import Contest, contests_among, in_experiment
from workbench.views.curves import Chart
from workbench.views.lineage import Subject
from workbench.views.samples import Fed
from workbench.views.text import listed, one_line

_MOST_NAMED = 6


class Numbered(NamedTuple):
    label: str
    """Such as `Table 2a`."""
    exhibit: Sheet | Figure
    chart: Chart | None = None
    """A figure's curves, with a panel for each of its own."""

    @property
    def stem(self) -> str:
        return self.label.lower().replace(" ", "")


@dataclass
class Report:
    experiment: Experiment
    states: Counter[str]
    cautions: list[str]
    missing: list[Missing]
    numbered: list[Numbered]
    contests: list[Contest]
    feds: list[Fed]
    samples: list[Sheet]
    """Those of `feds`, for pages on which words cannot be aligned."""
    translations: list[Sheet]
    provenance: list[Sheet]

    @property
    def title(self) -> str:
        return one_line(f"{self.experiment.name}, revision {self.experiment.revision}")

    @property
    def remarks(self) -> list[str]:
        """What a reader must know before the tables."""
        lacking = (f"Missing: {missing.what}. {missing.why}" for missing in self.missing)
        return [one_line(text) for text in (*self.cautions, *lacking)]


def gather(history: History, name: str, baseline: str | None, *, second: bool) -> Report:
    """`second` prefers second spellings."""
    experiment = experiments.get(history, name)
    members = experiments.members(history, experiment)
    own = experiments.runs_of(history, experiment)
    every = runs.ancestors(history, (run.id for run in own))
    contests = contests_among(history, in_experiment(history, experiment.name))

    exhibits: list[Exhibit] = [*_scores(history, contests, baseline)]
    entries = _entries(history, every, members)
    for reporter in registry().reports:
        exhibits += resolve_name(reporter)(entries)
    missing = [exhibit for exhibit in exhibits if isinstance(exhibit, Missing)]
    missing += [Missing(f"what {n} adds", why) for n, why in registry().broken.items()]
    feds = samples.gather(history, [run.id for run in own])
    is_synthetic = bool(overview.synthetic(history, (run.id for run in own)))
    is_unfinished = any(run.status != "done" for run in every)
    notes = [SYNTHETIC_NOTE] * is_synthetic + ["The experiment is unfinished."] * is_unfinished
    return Report(
        experiment=experiment,
        states=Counter[str](run.status for run in own),
        cautions=[SYNTHETIC_NOTE] * is_synthetic + _cautions(every, members),
        missing=sorted(missing, key=lambda found: (found.what[:1] != "T", found.what)),
        numbered=_numbered(history, exhibits, every, notes),
        contests=contests,
        feds=feds,
        samples=appendices.noise(feds, second),
        translations=appendices.translations(contests, second),
        provenance=appendices.provenance(history, every, contests),
    )


def _scores(history: History, contests: Sequence[Contest], baseline: str | None) -> list[Exhibit]:
    if not contests:
        return [Missing(f"Table {SCORES}", "No translation has been scored yet.")]
    grids = pivot.grids(contests, axes.DIRECTION)
    baseline = score_sheets.baseline_named(history, contests, grids, baseline)
    return [score_sheets.sheet(grid, baseline, SCORES) for grid in grids]


def _entries(history: History, every: Sequence[Run], members: Sequence[Member]) -> list[Entry]:
    """Runs from outside the experiment come first, and then its own in the recipe's order."""
    sources, by_id = Sources(history), {run.id: run for run in every}
    inside = {member.run_id for member in members}
    found = [Entry(sources.of(run), run.label, "") for run in every if run.id not in inside]
    for member in (member for member in members if member.run_id in by_id):
        system = "/".join(systems.part(*point) for point in systems.unseeded(member).items())
        found.append(Entry(sources.of(by_id[member.run_id]), member.step, system))
    return found


def _cautions(every: Sequence[Run], members: Sequence[Member]) -> list[str]:
    labels = {member.run_id: member.label for member in members}
    names: dict[str, list[str]] = defaultdict(list)
    for run in every:
        if run.status != "done":
            names[f"Not done, but {run.status}"].append(labels.get(run.id, run.label))
        elif run.caveat:
            names[run.caveat.capitalize()].append(labels.get(run.id, run.label))
    cautions = []
    if unfinished := sum(run.status != "done" for run in every):
        cautions.append(
            f"Unfinished: {unfinished:,} of {len(every):,} runs are not done, so systems or seeds "
            "may be absent from the tables, and curves may end early."
        )
    if added := dict.fromkeys(m.step.rpartition("/")[0] for m in members if m.beside):
        cautions.append(f"Added by a command, and so not in the recipe: {listed(added)}.")
    for state, found in names.items():
        more = [f"{len(found) - _MOST_NAMED:,} more"] * (len(found) > _MOST_NAMED)
        cautions.append(f"{state}: {listed([*found[:_MOST_NAMED], *more])}.")
    return cautions


def _numbered(
    history: History, exhibits: Sequence[Exhibit], every: Sequence[Run], notes: Sequence[str]
) -> list[Numbered]:
    """Each gets the notes, since it may be copied into a paper alone."""
    alike: dict[tuple[bool, int], list[Sheet | Figure]] = defaultdict(list)
    for exhibit in exhibits:
        if not isinstance(exhibit, Missing):
            noted = replace(exhibit, notes=list(dict.fromkeys([*notes, *exhibit.notes])))
            alike[isinstance(exhibit, Figure), exhibit.number].append(noted)
    by_digest = {run.digest: run for run in every}
    found = []
    for (is_figure, number), group in sorted(alike.items()):
        for position, shown in enumerate(group):
            label = f"{'Figure' if is_figure else 'Table'} {number}"
            chart = _chart(history, shown, by_digest) if isinstance(shown, Figure) else None
            found.append(Numbered(label + letter(position) * (len(group) > 1), shown, chart))
    return found


def letter(position: int) -> str:
    """From a to z, and then aa."""
    return chr(ord("a") + position % 26) * (1 + position // 26)


def _chart(history: History, figure: Figure, by_digest: dict[str, Run]) -> Chart:
    panels = {
        (f"({letter(position)}) {panel.title}", ""): [
            curves.of_run(
                history,
                Subject(by_digest[source.digest], one_line(name), name, False),
                panel.metric,
                "epoch",
            )
            for name, sources in panel.lines.items()
            for source in sources
        ]
        for position, panel in enumerate(figure.panels)
    }
    return Chart(figure.panels[0].metric.partition("/")[0], [], panels, 0)

"""Every run of a workspace, kept up to date by fetching only what changed."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from workbench.history import curves, overview, runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.overview import Stamp

SINGLE = ""
"""The group of the runs that are in no experiment's last revision."""
_URGENCY = ("running", "failed", "lost", "stopped", "blocked", "queued", "done")


def urgency(run: Run) -> int:
    """Lowest for the run that most needs a look."""
    return _URGENCY.index(run.status)


SORTS: dict[str, Callable[[Run], Any] | None] = {
    "recipe order": None,
    "state": urgency,
    "name": lambda run: run.label,
    "newest": lambda run: -run.id,
    "longest": lambda run: -run.seconds,
}


class Row(NamedTuple):
    """A run in a group or, without one, the group's heading."""

    group: str
    run_id: int | None = None


@dataclass(frozen=True, eq=False)
class Catalog:
    stamp: Stamp | None = None
    runs: Mapping[int, Run] = field(default_factory=dict)
    states: Counter[str] = field(default_factory=Counter)
    groups: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    """The runs of each experiment with their labels; the group with the newest run comes first."""
    synthetic: Set[int] = frozenset()
    speeds: Mapping[int, float | None] = field(default_factory=dict)
    """Tokens a second of the running runs."""
    changed: Sequence[int] = ()
    """The runs that differ from those of the catalog before."""

    def refreshed(self, history: History) -> Catalog:
        """This very object if nothing has changed."""
        old, new = self.stamp or Stamp(), overview.stamp(history)
        if new == self.stamp:
            return self
        fresh = {run.id: run for run in runs.changed_since(history, old.changed)}
        known = {**self.runs, **fresh}
        if len(known) != new.runs or max(known, default=0) != new.last_run:
            # After a deletion, `changed` can take a value that it has had before.
            known = fresh = {run.id: run for run in runs.changed_since(history)}
        speeds = {
            i: curves.last_value(history, i, "tokens_per_second")
            for i in {*self.speeds, *fresh}
            if i in known and known[i].status == "running"
        }
        is_new = any(run_id not in self.runs for run_id in fresh)
        if is_new or len(known) != len(self.runs) or old.last_experiment != new.last_experiment:
            states = Counter[str](run.status for run in known.values())
            groups, synthetic = (
                _groups(overview.labels(history), known),
                overview.synthetic(history),
            )
            return Catalog(new, known, states, groups, synthetic, speeds, list(fresh))
        states = self.states + Counter(run.status for run in fresh.values())
        states -= Counter(self.runs[run_id].status for run_id in fresh)
        return Catalog(new, known, states, self.groups, self.synthetic, speeds, list(fresh))

    def label(self, group: str, run: Run) -> str:
        """Its label in the recipe, unless somebody has given it a name of their own."""
        label = self.groups[group][run.id]
        return label if label and (run.name or "").partition("/")[0] in self.groups else run.label

    def members(self, group: str, wanted: str) -> list[int]:
        """The group's runs that have each word of `wanted`, and none that starts with a minus."""
        if words := wanted.casefold().split():
            return [i for i in self.groups[group] if self._matches(group, self.runs[i], words)]
        return list(self.groups[group])

    def rows(self, wanted: str, sort: str, folded: Set[str]) -> list[Row]:
        key = SORTS[sort]
        rows = []
        for group in self.groups:
            ids = self.members(group, wanted)
            if key:
                ids = [run.id for run in sorted((self.runs[i] for i in ids), key=key)]
            rows += [Row(group)] if ids else []
            rows += [] if group in folded else [Row(group, run_id) for run_id in ids]
        return rows

    def _matches(self, group: str, run: Run, words: list[str]) -> bool:
        text = (
            f"{group}/{self.groups[group][run.id]} {run.name or ''} #{run.id} {run.stage} "
            f"{run.status} {run.device or ''} {run.note or ''} {run.tags_json}"
        ).casefold()
        for word in words:
            unwanted = word.startswith("-") and word != "-"
            if (word[unwanted:] in text) == unwanted:
                return False
        return True


def _groups(
    labels: dict[str, dict[int, str]], known: Mapping[int, Run]
) -> dict[str, dict[int, str]]:
    groups = {
        name: {run_id: label for run_id, label in members.items() if run_id in known}
        for name, members in labels.items()
    }
    groups[SINGLE] = dict.fromkeys(
        sorted(set(known).difference(*groups.values()), reverse=True), ""
    )
    filled = (item for item in groups.items() if item[1])
    return dict(sorted(filled, key=lambda item: -max(item[1])))

"""Which scored runs a comparison has, and which of them may be ranked together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from workbench.errors import ConfigError, suggest
from workbench.history import experiments, overview, runs, superseded
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.overview import Place, Score
from workbench.views.ancestry import Ancestry
from workbench.views.systems import Candidate, Entries, System, run_ids, systems_among
from workbench.views.text import one_line


@dataclass
class Contest:
    """Systems that were scored on the same references in the same way."""

    direction: str
    test_set: str
    signature: str
    systems: list[System]
    ancestry: Ancestry
    label: str
    """The test set and, if another contest has that name and direction, what differs."""

    @property
    def title(self) -> str:
        return " · ".join(filter(None, (arrow(self.direction), self.label))) or "scores"


def arrow(direction: str) -> str:
    return one_line(direction.replace("-", "→", 1))


class _Ground(NamedTuple):
    """What scores must share to be ranked."""

    direction: str
    signature: str
    references_hash: str
    added_as: str
    """The name under which a test set was added to an experiment. Its sources may be its own."""

    def fits(self, other: _Ground) -> bool:
        """Whether it only says less than the other, as the score of a file does."""
        is_part = not self.direction or other.direction.endswith(f"-{self.direction}")
        return is_part and self.direction != other.direction and self[1:3] == other[1:3]


def in_experiment(history: History, name: str) -> list[Candidate]:
    return [Candidate(run, Place(name, m), "") for m, run in experiments.placed(history, name)]


def made_from(history: History, asked: Sequence[Run]) -> list[Candidate]:
    """These runs and all that were made from them but the superseded, in the order asked for."""
    found: dict[int, tuple[Run, str]] = {}
    families = superseded.current_descendants(history, asked)
    for origin in asked:
        for run in families[origin.id]:
            found.setdefault(run.id, (run, run.name or origin.name or run.label))
    places = overview.places(history, found)
    return [Candidate(run, places.get(run.id), name) for run, name in found.values()]


def candidates_named(history: History, references: Sequence[str]) -> list[Candidate]:
    """What a command's arguments stand for: experiments, and runs with their descendants."""
    return [
        candidate
        for text in references
        for candidate in in_experiment(history, text)
        or made_from(history, [runs.get(history, text)])
    ]


def contests_among(history: History, candidates: Sequence[Candidate]) -> list[Contest]:
    scores: dict[int, list[Score]] = defaultdict(list)
    for score in overview.scores(history, {candidate.run.id for candidate in candidates}):
        scores[score.run_id].append(score)
    entries: dict[_Ground, Entries] = defaultdict(list)
    for candidate in candidates:
        added_as = candidate.place.member.step.rpartition("/")[0] if candidate.place else ""
        for score in scores[candidate.run.id]:
            name = added_as if added_as == score.test_set else ""
            ground = _Ground(score.direction, score.signature, score.references_hash, name)
            entries[ground].append((candidate, score))
    names = {ground: found[0][1].test_set for ground, found in entries.items()}
    order = {candidate.run.id: position for position, candidate in enumerate(candidates)}
    for ground in sorted(entries, key=lambda ground: -len(ground.direction)):
        fuller = [other for other in entries if ground.fits(other)]
        if len({other.direction for other in fuller}) == 1:
            both = entries[fuller[0]] + entries.pop(ground)
            entries[fuller[0]] = sorted(both, key=lambda entry: order[entry[0].run.id])
    scored = [run_id for run_id, found in scores.items() if found]
    places = {c.run.id: c.place for c in reversed(candidates) if c.place}
    synthetic, ancestry = overview.synthetic(history, scored), Ancestry(history, scored, places)
    return [
        Contest(
            ground.direction,
            names[ground],
            ground.signature,
            systems_among(ancestry, found, synthetic),
            ancestry,
            _label(ground, {other: names[other] for other in entries}),
        )
        for ground, found in entries.items()
    ]


def _label(ground: _Ground, names: Mapping[_Ground, str]) -> str:
    twins = [g for g, name in names.items() if (g.direction, name) == (ground[0], names[ground])]
    marks = [p for p in ground.signature.split("|") if any(p not in g.signature for g in twins)]
    if len({twin.references_hash for twin in twins}) > 1:
        marks.append(f"references {ground.references_hash[:6]}")
    marks += ["added"] * bool(ground.added_as and any(not twin.added_as for twin in twins))
    return one_line(" ".join([names[ground], *(f"({mark})" for mark in marks)]).strip())


def narrowed(
    found: Sequence[Contest], test_set: str | None, direction: str | None
) -> list[Contest]:
    kept = [c for c in found if test_set in (None, c.test_set, c.label)]
    if not kept:
        remedy = suggest(str(test_set), {contest.label for contest in found})
        raise ConfigError(f"nothing here is scored on the test set '{test_set}'; {remedy}")
    if direction not in (None, *(known := {contest.direction for contest in kept})):
        remedy = suggest(str(direction), known)
        raise ConfigError(f"nothing here is scored in the direction '{direction}'; {remedy}")
    return [contest for contest in kept if direction in (None, contest.direction)]


def system_named(
    history: History, found: Sequence[Contest], text: str | None, others: Iterable[str] = ()
) -> str | None:
    """The system that a name stands for: its own, or that of a run that it was made from."""
    every = [system for contest in found for system in contest.systems]
    names = [system.name for system in every]
    if text is None or text in names:
        return text
    run = runs.find(history, text)
    below_it = {run.id for run in runs.descendants(history, [run.id])} if run else set()
    for system in every:
        if below_it.intersection(run_ids([*system.outputs, *system.reranked])):
            return system.name
    raise ConfigError(f"no system here is called '{text}'; {suggest(text, {*names, *others})}")

"""Scored runs, gathered into systems and into the contests in which they may be ranked."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from workbench.errors import ConfigError, suggest
from workbench.history import experiments, overview, runs, superseded
from workbench.history.database import History
from workbench.history.model import Member, Run
from workbench.history.overview import Place, Score
from workbench.records import Scored
from workbench.views import stored
from workbench.views.ancestry import SEED, Ancestry
from workbench.views.text import one_line

BEFORE = "before"
"""The name under which a reranking records the decoder's own choices."""
OUTPUT = "output"


class Output(NamedTuple):
    run: Run | None
    """`None` for a file of the user's, whose record is `scored`."""
    score: Score
    scored: Scored | None = None

    def load(self) -> Scored | None:
        return stored.load(self.run, Scored, self.score.name) if self.run else self.scored


def run_ids(outputs: Iterable[Output]) -> list[int]:
    return [output.run.id for output in outputs if output.run]


@dataclass
class System:
    """One way of translating. Its lists have an entry for each seed."""

    name: str
    synthetic: bool
    outputs: list[Output] = field(default_factory=list)
    reranked: list[Output] = field(default_factory=list)
    before: list[Output] = field(default_factory=list)
    """What each reranking started from. A wider beam makes it differ from `outputs`."""
    parts: tuple[str, ...] = ()
    """What tells it from others: its experiment, its variants and swept values, and its step."""
    coordinates: Mapping[str, object] = field(default_factory=dict)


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


class Candidate(NamedTuple):
    """A run that may have scores. Outside experiments, it goes by `name`."""

    run: Run
    place: Place | None
    name: str


class _Key(NamedTuple):
    experiment: str
    where: tuple[str, ...]
    step: str


class _Ground(NamedTuple):
    """What scores must share to be ranked."""

    direction: str
    signature: str
    references_hash: str
    added_as: str
    """The name under which a test set was added to an experiment. Its sources may be its own."""

    def fits(self, other: "_Ground") -> bool:
        """Whether it only says less than the other, as the score of a file does."""
        is_part = not self.direction or other.direction.endswith(f"-{self.direction}")
        return is_part and self.direction != other.direction and self[1:3] == other[1:3]


_Entries = list[tuple[Candidate, Score]]


def in_experiment(history: History, name: str) -> list[Candidate]:
    return [Candidate(run, Place(name, m), "") for m, run in experiments.placed(history, name)]


def below(history: History, asked: Sequence[Run]) -> list[Candidate]:
    """These runs and all that were made from them but the superseded, in the order asked for."""
    found: dict[int, tuple[Run, str]] = {}
    families = superseded.current_descendants(history, asked)
    for origin in asked:
        for run in families[origin.id]:
            found.setdefault(run.id, (run, run.name or origin.name or run.label))
    places = overview.places(history, found)
    return [Candidate(run, places.get(run.id), name) for run, name in found.values()]


def named(history: History, references: Sequence[str]) -> list[Candidate]:
    """What a command's arguments stand for: experiments, and runs with their descendants."""
    return [
        candidate
        for text in references
        for candidate in in_experiment(history, text) or below(history, [runs.get(history, text)])
    ]


def contests(history: History, candidates: Sequence[Candidate]) -> list[Contest]:
    scores: dict[int, list[Score]] = defaultdict(list)
    for score in overview.scores(history, {candidate.run.id for candidate in candidates}):
        scores[score.run_id].append(score)
    entries: dict[_Ground, _Entries] = defaultdict(list)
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
            _systems(ancestry, found, synthetic),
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


def baseline_named(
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


def part(axis: str, value: object) -> str:
    """One coordinate, as it reads in a system's name."""
    return f"{axis.rpartition('.')[2]}={value}" if "." in axis else str(value)


def unseeded(member: Member) -> dict[str, object]:
    return {a: value for a, value in member.coordinates.items() if not a.endswith(f".{SEED}")}


def _key(candidate: Candidate, score: Score) -> _Key:
    record = [] if score.name in (BEFORE, OUTPUT) else [f":{score.name}"]
    if candidate.place is None:
        return _Key("", (candidate.name, *record), f"#{candidate.run.id}")
    experiment, member = candidate.place
    known = score.direction, score.test_set
    parts = [part(axis, value) for axis, value in unseeded(member).items() if value not in known]
    return _Key(experiment, (*parts, *record), member.step.removeprefix(f"{score.test_set}/"))


def _systems(ancestry: Ancestry, entries: _Entries, synthetic: set[int]) -> list[System]:
    before = {s.run_id: Output(c.run, s) for c, s in entries if s.name == BEFORE}
    found: dict[_Key, System] = {}
    for candidate, score in entries:
        run = candidate.run
        # A score of a reranking only repeats what that run has recorded.
        repeats = run.id not in before and ancestry.parents([run.id]) & before.keys()
        if score.name == BEFORE or repeats:
            continue
        coordinates = unseeded(candidate.place.member) if candidate.place else {}
        system = System("", run.id in synthetic, coordinates=coordinates)
        system = found.setdefault(_key(candidate, score), system)
        is_reranking = run.id in before and score.name == OUTPUT
        outputs = system.reranked if is_reranking else system.outputs
        if run.id not in run_ids(outputs):
            outputs.append(Output(run, score))
            system.before += [before[run.id]] if is_reranking else []
    found = _join_seeds(ancestry, found)
    _join_rerankings(ancestry, found)
    several = len({key.experiment for key in found} - {""}) > 1
    uses = Counter(key[:2] for key in found)
    for key, system in found.items():
        step = key.step if uses[key[:2]] > 1 or not (key.where or several) else ""
        system.parts = (key.experiment if several else "", *key.where, step)
        system.name = name_of(system.parts)
    return list(found.values())


def name_of(parts: Sequence[str]) -> str:
    *where, step = parts
    return one_line(f"{'/'.join(filter(None, where))} {step}".strip().replace("/:", ":"))


def _join_seeds(ancestry: Ancestry, found: dict[_Key, System]) -> dict[_Key, System]:
    """Runs that differ in nothing but seeds are one system, however they were asked for."""
    groups: list[list[_Key]] = []
    by_recipe: dict[object, list[tuple[list[_Key], set[object]]]] = defaultdict(list)
    for key, system in found.items():
        outputs = system.outputs or system.reranked
        ids = run_ids(outputs)
        alike = by_recipe[ancestry.recipe(ids[0]), outputs[0].score.name]
        seeds: set[object] = set(map(ancestry.seeds, ids))
        if not (group := next((group for group in alike if group[1].isdisjoint(seeds)), None)):
            alike.append(group := ([], set()))
            groups.append(group[0])
        group[0].append(key)
        group[1].update(seeds)
    joined = {}
    for first, *others in groups:
        system = found[first]
        for other in map(found.__getitem__, others):
            system.outputs += other.outputs
            system.reranked += other.reranked
            system.before += other.before
        names = dict.fromkeys("/".join(key.where) for key in (first, *others))
        where = (", ".join(filter(None, names)),) if len(names) > 1 else first.where
        joined[first._replace(where=where)] = system
    return joined


def _join_rerankings(ancestry: Ancestry, found: dict[_Key, System]) -> None:
    """Put a reranking beside the plain system of its model, if each has only the other."""
    at_place: dict[object, list[_Key]] = defaultdict(list)
    for key in (key for key in found if key.experiment):
        at_place[key[:2]].append(key)

    def share_a_model(plain: System, reranking: System) -> bool:
        models = ancestry.parents(ancestry.parents(run_ids(plain.outputs)))
        near = ancestry.parents(run_ids(reranking.reranked))
        near |= ancestry.parents(near)
        return set(map(ancestry.recipe, models)) <= set(map(ancestry.recipe, near))

    for keys in at_place.values():
        pairs = [
            (plain, key)
            for plain, key in product(keys, keys)
            if found[plain].outputs and not found[key].outputs
            if share_a_model(found[plain], found[key])
        ]
        uses = Counter(key for pair in pairs for key in pair)
        for plain, key in pairs:
            if uses[plain] == uses[key] == 1:
                reranking = found.pop(key)
                found[plain].reranked, found[plain].before = reranking.reranked, reranking.before
    for system in found.values():
        system.outputs = system.outputs or system.before

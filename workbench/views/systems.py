"""Scored runs, gathered into systems: seeds together, and each reranking beside its model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from workbench.history.model import Member, Run
from workbench.history.overview import Place, Score
from workbench.records import Scored
from workbench.views import stored
from workbench.views.ancestry import SEED, Ancestry
from workbench.views.text import one_line

BEFORE = "before"
"""The name under which a reranking records the decoder's own choices."""
OUTPUT = "output"
RERANKED = " reranked"
"""What follows a system's name where its reranking stands apart."""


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


class Candidate(NamedTuple):
    """A run that may have scores. Outside experiments, it goes by `name`."""

    run: Run
    place: Place | None
    name: str


class _Key(NamedTuple):
    experiment: str
    where: tuple[str, ...]
    step: str


Entries = list[tuple[Candidate, Score]]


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


def systems_among(ancestry: Ancestry, entries: Entries, synthetic: set[int]) -> list[System]:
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

"""Scored runs, gathered into systems and into the contests in which they may be ranked."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench.errors import ConfigError, suggest
from workbench.history import experiments, overview, runs, superseded
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.overview import Place, Score
from workbench.views.text import one_line

BEFORE = "before"
"""The name under which a reranking records the decoder's own choices."""
OUTPUT = "output"


class Output(NamedTuple):
    run: Run
    score: Score


@dataclass
class System:
    """One way of translating. Its lists have an entry for each seed."""

    name: str
    synthetic: bool
    outputs: list[Output] = field(default_factory=list)
    reranked: list[Output] = field(default_factory=list)
    before: list[Output] = field(default_factory=list)
    """What each reranking started from. A wider beam makes it differ from `outputs`."""


@dataclass
class Contest:
    """Systems that were scored on the same references in the same way."""

    direction: str
    test_set: str
    signature: str
    systems: list[System]


class Candidate(NamedTuple):
    """A run that may have scores. Outside experiments, it goes by `name`."""

    run: Run
    place: Place | None
    name: str


class _Key(NamedTuple):
    experiment: str
    where: str
    step: str


def in_experiment(history: History, name: str) -> list[Candidate]:
    experiment = experiments.find(history, name)
    members = experiments.members(history, experiment) if experiment else []
    by_id = {run.id: run for run in runs.by_ids(history, (m.run_id for m in members))}
    return [Candidate(by_id[m.run_id], Place(name, m), "") for m in members if m.run_id in by_id]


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
    entries: dict[tuple[str, str, str], list[tuple[Candidate, Score]]] = defaultdict(list)
    for candidate in candidates:
        for score in scores[candidate.run.id]:
            entries[score.direction, score.signature, score.references_hash].append(
                (candidate, score)
            )
    synthetic = overview.synthetic(history, (i for i, found in scores.items() if found))
    return [
        Contest(direction, found[0][1].test_set, signature, _systems(history, found, synthetic))
        for (direction, signature, _), found in entries.items()
    ]


def baseline_named(history: History, found: Sequence[Contest], text: str | None) -> str | None:
    """The system that a name stands for: its own, or that of a run that it was made from."""
    every = [system for contest in found for system in contest.systems]
    names = [system.name for system in every]
    if text is None or text in names:
        return text
    run = runs.find(history, text)
    below_it = {run.id for run in runs.descendants(history, [run.id])} if run else set()
    for system in every:
        if any(output.run.id in below_it for output in (*system.outputs, *system.reranked)):
            return system.name
    raise ConfigError(f"no system here is called '{text}'; {suggest(text, set(names))}")


def _key(candidate: Candidate, score: Score) -> _Key:
    record = "" if score.name in (BEFORE, OUTPUT) else f":{score.name}"
    if candidate.place is None:
        return _Key("", candidate.name + record, f"#{candidate.run.id}")
    experiment, member = candidate.place
    parts = [
        f"{axis.rpartition('.')[2]}={value}" if "." in axis else str(value)
        for axis, value in member.coordinates.items()
        if not axis.endswith(".seed") and value != score.direction
    ]
    return _Key(experiment, "/".join(parts) + record, member.step)


def _systems(
    history: History, entries: list[tuple[Candidate, Score]], synthetic: set[int]
) -> list[System]:
    before = {s.run_id: Output(c.run, s) for c, s in entries if s.name == BEFORE}
    found: dict[_Key, System] = {}
    for candidate, score in entries:
        run = candidate.run
        if score.name == BEFORE or (before and _rescores(history, run, before)):
            continue
        system = found.setdefault(_key(candidate, score), System("", run.id in synthetic))
        is_reranking = run.id in before and score.name == OUTPUT
        outputs = system.reranked if is_reranking else system.outputs
        if all(output.run.id != run.id for output in outputs):
            outputs.append(Output(run, score))
            system.before += [before[run.id]] if is_reranking else []
    _join_rerankings(found)
    several = len({key.experiment for key in found} - {""}) > 1
    uses = Counter(key[:2] for key in found)
    for key, system in found.items():
        step = key.step if uses[key[:2]] > 1 or not (key.where or several) else ""
        name = "/".join(filter(None, (key.experiment if several else "", key.where)))
        system.name = one_line(f"{name} {step}".strip())
    return list(found.values())


def _rescores(history: History, run: Run, rerankings: dict[int, Output]) -> bool:
    """A score of a reranking only repeats what that run has recorded."""
    inputs = {given.run_id for given in runs.inputs(history, run)}
    return run.id not in rerankings and bool(inputs & rerankings.keys())


def _join_rerankings(found: dict[_Key, System]) -> None:
    """Put a reranking beside its plain system if each has only the other; else it gets a row."""
    at_place: dict[tuple[str, str], list[_Key]] = defaultdict(list)
    for key in found:
        at_place[key.experiment, key.where].append(key)
    for keys in at_place.values():
        plain = [key for key in keys if found[key].outputs]
        if keys[0].experiment and len(keys) == 2 and len(plain) == 1:
            reranking = found.pop(next(key for key in keys if key not in plain))
            found[plain[0]].reranked, found[plain[0]].before = reranking.reranked, reranking.before
    for system in found.values():
        system.outputs = system.outputs or system.before

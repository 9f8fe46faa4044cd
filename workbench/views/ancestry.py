"""How some runs were made: their settings all the way up, and where their seeds differ."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

from workbench.history import overview, runs
from workbench.history.database import History
from workbench.history.model import Input, Run
from workbench.history.overview import Place
from workbench.recipes.as_typed import words
from workbench.views.text import one_line

SEED = "seed"


class Fact(NamedTuple):
    """One setting or input of one run. Outside experiments, a run's step is its stage."""

    step: str
    stage: str
    setting: str
    value: str
    is_run: bool = False
    """Whether it is an input that is a whole run, whose step is then the value."""


class Seeding(NamedTuple):
    """Of runs that differ only in seeds."""

    varied: list[str]
    """The steps whose seed differs."""
    shared: list[str]
    """The steps with a seed that were run once for all."""
    draws: list[int]
    """For each run, the first run behind it whose seed varies. Equal ones are not independent."""


class Ancestry:
    """Reads the history once, for these runs and all that they were made from."""

    def __init__(self, history: History, ids: Iterable[int], places: Mapping[int, Place]) -> None:
        """`places` says which is meant, where several experiments have a run."""
        self.runs = {run.id: run for run in runs.ancestors(history, ids)}
        self.inputs = overview.inputs(history, self.runs)
        self.places = {**overview.places(history, self.runs), **places}
        self._contents: dict[str, set[str]] = defaultdict(set)
        self._recipes: dict[int, int] = {}
        known: dict[object, int] = {}
        for run in self.runs.values():  # oldest first, so each comes after its inputs
            settings = sorted(
                (k, repr(v)) for k, v in run.settings.items() if k != SEED and v is not None
            )
            given = [
                (i.setting, self._recipes[i.run_id] if i.run_id else i.digest, i.suffix)
                for i in self.inputs[run.id]
            ]
            recipe = run.stage, run.stage_version, *settings, *given
            self._recipes[run.id] = known.setdefault(recipe, len(known))
            for file in (i for i in self.inputs[run.id] if i.path):
                self._contents[_file_name(file)].add(file.digest)

    def recipe(self, run_id: int) -> int:
        """Equal for runs that were made in the same way, but for seeds."""
        return self._recipes[run_id]

    def step(self, run: Run) -> str:
        place = self.places.get(run.id)
        return place.member.step if place else run.stage

    def parents(self, ids: Iterable[int]) -> set[int]:
        return {given.run_id for run_id in ids for given in self.inputs[run_id] if given.run_id}

    def family(self, run_id: int) -> list[Run]:
        """The run and all that it was made from, oldest first."""
        found, newest = set(), {run_id}
        while newest:
            found |= newest
            newest = self.parents(newest) - found
        return [self.runs[member] for member in sorted(found)]

    def seeds(self, run_id: int) -> tuple[tuple[int, str], ...]:
        """Equal for runs of one recipe that repeat each other."""
        family = self.family(run_id)
        return tuple(sorted((self.recipe(r.id), str(r.settings.get(SEED))) for r in family))

    def seeding(self, ids: Sequence[int]) -> Seeding:
        families = [[r for r in self.family(i) if r.settings.get(SEED) is not None] for i in ids]
        seeds: dict[int, set[object]] = defaultdict(set)
        for run in (run for family in families for run in family):
            seeds[self.recipe(run.id)].add(run.settings[SEED])
        common = set.intersection(*({run.id for run in family} for family in families or [[]]))
        varying = [
            [run for run in family if len(seeds[self.recipe(run.id)]) > 1 and run.id not in common]
            for family in families
        ]
        varied = dict.fromkeys(self.step(run) for found in varying for run in found)
        shared = dict.fromkeys(self.step(self.runs[i]) for i in sorted(common) if varied)
        draws = [found[0].id if found else i for i, found in zip(ids, varying, strict=True)]
        return Seeding(list(varied), [step for step in shared if step not in varied], draws)

    def facts(self, run_id: int) -> list[Fact]:
        found = []
        for run in self.family(run_id):
            where = self.step(run), run.stage
            found += [Fact(*where, k, typed(v)) for k, v in run.settings.items() if v is not None]
            found += [
                Fact(*where, i.setting, self._input_text(i), bool(i.run_id and not i.suffix))
                for i in self.inputs[run.id]
            ]
        return found

    def _input_text(self, given: Input) -> str:
        if given.run_id:
            return self.step(self.runs[given.run_id]) + given.suffix
        name = _file_name(given)
        return name if len(self._contents[name]) == 1 else f"{name} #{given.digest[:6]}"


def _file_name(given: Input) -> str:
    return one_line(PurePath(str(given.path)).name + given.suffix)


def typed(value: object) -> str:
    """A value as it is written in a command, with every digit."""
    return one_line(" ".join(words(value)))

"""What a comparison can be pivoted on, and where each output stands on it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.errors import ConfigError, suggest
from workbench.views.ancestry import Fact, typed
from workbench.views.contests import Contest
from workbench.views.systems import Output, System

DIRECTION, TEST_SET = "direction", "test_set"
NO_VALUE = "–"


def _outputs(contests: Sequence[Contest]) -> Iterator[tuple[Contest, System, Output]]:
    for contest in contests:
        for system in contest.systems:
            yield from ((contest, system, o) for o in (*system.outputs, *system.reranked))


def facts_of(contest: Contest, output: Output) -> list[Fact]:
    return contest.ancestry.facts(output.run.id) if output.run else []


def _settings(facts: Sequence[Fact]) -> dict[str, str]:
    """By `STEP.SETTING` and `STAGE.SETTING`. A stage that is used twice may have two values."""
    by_stage: dict[str, dict[str, None]] = defaultdict(dict)
    by_step: dict[str, dict[str, None]] = defaultdict(dict)
    for fact in facts:
        by_stage[f"{fact.stage}.{fact.setting}"][fact.value] = None
        by_step[f"{fact.step}.{fact.setting}"][fact.value] = None
    return {name: ",".join(values) for name, values in (by_stage | by_step).items()}


def value_on(axis: str, contest: Contest, system: System, output: Output) -> str:
    if axis in system.coordinates:
        return typed(system.coordinates[axis])
    return _settings(facts_of(contest, output)).get(axis, NO_VALUE)


def _survey(contests: Sequence[Contest]) -> tuple[list[str], list[str], set[str]]:
    """The recipes' own axes; the settings that differ among runs of a stage; and every name."""
    own: dict[str, None] = {}
    values: dict[str, dict[str, set[str | None]]] = defaultdict(lambda: defaultdict(set))
    known: set[str] = set()
    made = []
    for contest, system, output in _outputs(contests):
        own |= dict.fromkeys(system.coordinates)
        facts = facts_of(contest, output)
        known.update(_settings(facts))
        by_stage = _settings([fact._replace(step=fact.stage) for fact in facts])
        made.append(({fact.stage for fact in facts}, by_stage))
        for fact in facts:
            values[fact.stage][f"{fact.stage}.{fact.setting}"] = set()
    for stages, settings in made:
        for stage in stages:
            for name, seen in values[stage].items():
                seen.add(settings.get(name))
    varying = [name for found in values.values() for name, seen in found.items() if len(seen) > 1]
    return list(own), varying, known


def choices(contests: Sequence[Contest]) -> list[str]:
    """The axes that would give more than one column, after the two that always work."""
    own, varying, _ = _survey(contests)
    return list(dict.fromkeys([DIRECTION, TEST_SET, *own, *varying]))


def axis_named(contests: Sequence[Contest], text: str) -> str:
    """The step may be left off a setting that varies in only one."""
    head, dot, last = text.rpartition(".")
    own, varying, known = _survey(contests)
    name = text if text in own else head + dot + last.replace("-", "_")
    if name in (DIRECTION, TEST_SET, *own, *known):
        return name
    for among in (own, varying, sorted(known)):
        found = [axis for axis in among if axis.endswith(f".{name}")]
        if len(found) > 1:
            raise ConfigError(f"'{text}' could be {' or '.join(found)}; say which.")
        if found:
            return found[0]
    guess = suggest(name, {DIRECTION, TEST_SET, *known, *(n.rpartition(".")[2] for n in known)})
    remedy = guess if guess.endswith("?") else f"choose from {', '.join(choices(contests))}."
    raise ConfigError(f"these systems have no setting '{text}'; {remedy}")

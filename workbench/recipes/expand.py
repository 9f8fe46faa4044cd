"""From steps to a graph: variants and sweeps make runs, and the steps after them fan out.

Each node has coordinates, one for each variant or sweep that led to it. A step that refers to
several others gets a node for each combination of theirs that agrees on every shared axis.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import Any

from workbench.errors import ConfigError, suggest
from workbench.history.parts import split_step
from workbench.recipes.parse import Recipe, Step
from workbench.settings import Field, describe
from workbench.stage import Stage

MAX_RUNS = 10_000


@dataclass(frozen=True, eq=False)
class Node:
    """One run of a recipe. `links` has the node behind each reference among its values."""

    step: Step
    variant: str
    coordinates: dict[str, Any]
    values: dict[str, Any]
    links: dict[str, Node]

    @classmethod
    def outside_recipe(cls, step: str, stage: Stage, coordinates: dict[str, Any]) -> Node:
        """A mere place in an experiment, for a run that a command asks for."""
        return cls(Step(step, stage, {}, {}, step, {}), "", coordinates, {}, {})

    @property
    def skipped(self) -> bool:
        """A skipped variant makes no run, and the steps after it go without that input."""
        return self.values.get("skip") is True

    @property
    def label(self) -> str:
        keys = [axis.rpartition(".")[2] for axis in self.coordinates]
        parts = [self.step.name]
        for key, (axis, value) in zip(keys, self.coordinates.items(), strict=True):
            prefix = f"{key if keys.count(key) == 1 else axis}=" if "." in axis else ""
            parts.append(f"{prefix}{value}")
        return "/".join(parts)


Binding = tuple[dict[str, Any], dict[str, Node]]


def referent(recipe: Recipe, field: Field, text: str) -> str:
    """The `RUN` of `RUN@STEP`, unless a step or variant has that very name."""
    name, slash, variant = text.partition("/")
    is_exact = name in recipe.steps and (not slash or variant in recipe.steps[name].variants)
    return split_step(text)[0] if field.steps and not is_exact else text


def _references(recipe: Recipe, step: Step, values: Iterable[tuple[str, Any]]) -> Iterator[str]:
    """Those of a step's inputs that are `STEP` or `STEP/VARIANT`, less any `@` and number."""
    fields = describe(step.stage.settings)
    for key, value in values:
        if key not in fields or not fields[key].runs:
            continue
        for typed in map(str, value if isinstance(value, list) else [value]):
            text = referent(recipe, fields[key], typed)
            name, slash, variant = text.partition("/")
            if name in recipe.steps and (not slash or variant in recipe.steps[name].variants):
                yield text
            elif name in recipe.steps and name != recipe.name and not fields[key].files:
                remedy = suggest(variant, recipe.steps[name].variants)
                raise ConfigError(f"step {step.name}: {name} has no variant '{variant}'; {remedy}")


def _ordered(recipe: Recipe) -> list[Step]:
    needs = {}
    for step in recipe.steps.values():
        values = [
            item for table in (step.values, *step.variants.values()) for item in table.items()
        ]
        values += [(key, value) for key, options in step.sweep.items() for value in options]
        needs[step.name] = [text.partition("/")[0] for text in _references(recipe, step, values)]
    try:
        return [recipe.steps[name] for name in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        cycle = " -> ".join(error.args[1][:20])
        raise ConfigError(f"the steps form a cycle, {cycle}; remove one reference.") from error


def _within_limit(step: Step, count: int) -> None:
    if count > MAX_RUNS:
        raise ConfigError(
            f"step {step.name} takes the recipe past {MAX_RUNS:,} runs; sweep fewer values."
        )


class _Candidates:
    """The nodes behind one reference, indexed so that a join costs no more than its result."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._by_axes: dict[tuple[str, ...], list[Node]] = defaultdict(list)
        self._indexes: dict[tuple[Any, ...], dict[str, list[Node]]] = {}
        for node in nodes:
            self._by_axes[tuple(node.coordinates)].append(node)

    def agreeing(self, coordinates: dict[str, Any]) -> Iterator[Node]:
        for axes, nodes in self._by_axes.items():
            shared = tuple(axis for axis in axes if axis in coordinates)
            if (axes, shared) not in self._indexes:
                index = self._indexes[axes, shared] = defaultdict(list)
                for node in nodes:
                    index[repr([node.coordinates[axis] for axis in shared])].append(node)
            yield from self._indexes[axes, shared].get(repr([coordinates[a] for a in shared]), ())


def _own_points(step: Step) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """The variant, coordinates and values of each combination that the step itself asks for."""
    _within_limit(step, max(1, len(step.variants)) * math.prod(map(len, step.sweep.values())))
    for variant, changes in (step.variants or {"": {}}).items():
        place = {step.axis: variant} if variant else {}
        if changes.get("skip") in (True, "true"):
            yield variant, place, {"skip": True}
            continue
        for combination in product(*step.sweep.values()):
            swept = dict(zip(step.sweep, combination, strict=True))
            axes = {f"{step.name}.{key}": value for key, value in swept.items()}
            yield variant, place | axes, step.values | changes | swept


def _lacks(step: Step, values: dict[str, Any], links: dict[str, Node]) -> bool:
    """Whether an input that the stage cannot do without is skipped."""
    required = (name for name, field in describe(step.stage.settings).items() if field.required)
    texts = (values.get(name) for name in required)
    return any(isinstance(text, str) and text in links and links[text].skipped for text in texts)


def expand(recipe: Recipe) -> list[Node]:
    """The recipe's runs, each after its inputs."""
    made: dict[str, list[Node]] = defaultdict(list)
    candidates: dict[str, _Candidates] = {}
    total = 0
    for step in _ordered(recipe):
        for variant, own, values in _own_points(step):
            bindings: list[Binding] = [({}, {})]
            for text in dict.fromkeys(_references(recipe, step, values.items())):
                if text not in candidates:
                    name, _, wanted = text.partition("/")
                    chosen = (node for node in made[name] if wanted in ("", node.variant))
                    candidates[text] = _Candidates(chosen)
                joined = []
                for place, links in bindings:
                    for node in candidates[text].agreeing(place | own):
                        joined.append((place | node.coordinates, links | {text: node}))
                    _within_limit(step, len(joined))
                bindings = joined
            made[step.name] += [
                Node(
                    step, variant, p | own, {"skip": True} if _lacks(step, values, k) else values, k
                )
                for p, k in bindings
            ]
            total += len(bindings)
            _within_limit(step, total)
        if not made[step.name]:
            raise ConfigError(
                f"step {step.name} refers to variants that exclude each other; "
                "give them steps of their own."
            )
    return [node for nodes in made.values() for node in nodes if not node.skipped]

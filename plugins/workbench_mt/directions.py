"""From which language into which a model, its translations or a test set go."""

from collections.abc import Mapping
from typing import Any

from workbench.errors import ConfigError
from workbench.settings import Source
from workbench_mt.lineage import corpus_of, model_of, upstream

Direction = tuple[str, str]
"""The source and the target language."""


def split_direction(direction: str, corpus: Source) -> Direction:
    """Read a setting such as `ug-zh`."""
    first, second = upstream(corpus).settings["languages"]
    known = {f"{a}-{b}": (a, b) for a, b in ((first, second), (second, first))}
    if direction not in known:
        raise ConfigError(
            f"the corpus has {first} and {second}, so direction cannot be '{direction}'; "
            f"use {' or '.join(known)}."
        )
    return known[direction]


def learned_directions(settings: Mapping[str, Any], corpus: Source) -> list[Direction]:
    """What a model with these settings translates: its own direction, and perhaps the reverse."""
    own = split_direction(settings["direction"], corpus)
    return [own, (own[1], own[0])] if settings.get("reverse_share") else [own]


def direction_of(settings: Mapping[str, Any], model: Source) -> Direction:
    """That of a `translate` run with these settings."""
    direction = settings.get("direction") or upstream(model).settings["direction"]
    return split_direction(direction, corpus_of(model))


def translated_direction(translations: Source) -> Direction:
    return direction_of(upstream(translations).settings, model_of(translations))


def direction_of_set(settings: Mapping[str, Any], corpus: Source) -> Direction:
    """That in which a `testset` run with these settings is to be translated."""
    first, second = split_direction(settings["direction"], corpus)
    return (second, first) if settings["reverse"] else (first, second)


def require_direction(model: Source, direction: Direction) -> None:
    run = upstream(model)
    if direction not in learned_directions(run.settings, corpus_of(model)):
        raise ConfigError(
            f"{run.name} translates {run.settings['direction']} only; train one with "
            f"--direction {'-'.join(direction)}, or with --reverse-share 0.5."
        )

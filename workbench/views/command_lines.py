"""The commands that do what a form does, and the fewest values that ask for a run again."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from workbench.errors import WorkbenchError
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.sources import Sources, build_settings, given_values
from workbench.settings import Field, describe
from workbench.stage import Stage


def words(value: Any) -> list[str]:
    """A value as it is typed."""
    items = value if isinstance(value, list | tuple) else [value]
    return [str(item).lower() if isinstance(item, bool) else str(item) for item in items]


def command(*arguments: object) -> str:
    return shlex.join(["workbench", *map(str, arguments)])


def set_flags(assignments: Iterable[str]) -> list[str]:
    return [word for assignment in assignments for word in ("--set", assignment)]


def flags(fields: Iterable[Field], values: Mapping[str, Any]) -> list[str]:
    """For the values that are given and are not the default."""
    found = []
    for field in fields:
        if values.get(field.name) is None:
            continue
        typed = words(values[field.name])
        if field.type is bool and not field.many:
            if (wanted := field.convert(values[field.name])) != bool(field.default):
                found.append(field.flag if wanted else field.flag.replace("--", "--no-", 1))
        elif len(typed) == 1 and typed[0].startswith("-"):
            found.append(f"{field.flag}={typed[0]}")
        else:
            found += [field.flag, *typed]
    return found


def asked_for(history: History, stage: Stage, run: Run) -> dict[str, Any]:
    """The run's values, less the defaults and what the stage derives from the others.

    A copy of an XLM run that is switched to MASS thus gets the masking rate of MASS.
    """
    fields = describe(stage.settings)
    given = {name: value for name, value in given_values(history, run).items() if name in fields}
    upstream = Sources(history).of(run).run
    if upstream is None or run.stage_version != stage.version:
        return given
    resolve = stage.resolve or (lambda settings: settings)
    with suppress(TypeError, KeyError):  # the stage has gained or lost a setting since
        whole = fewer = build_settings(stage.settings, upstream.settings, upstream.inputs)
        for name in reversed(list(fields)):
            if name in given and not (fields[name].required or fields[name].is_input):
                without = replace(fewer, **{name: fields[name].default})
                with suppress(WorkbenchError):
                    if resolve(without) == whole:
                        fewer = without
                        del given[name]
    return given

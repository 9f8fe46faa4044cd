"""The commands that do what a form or a key does."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from workbench.recipes.as_typed import words
from workbench.settings import Field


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

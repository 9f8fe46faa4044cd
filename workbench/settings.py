"""Settings, declared once as dataclass fields. Flags, recipe keys and forms derive from them.

A field is a `bool`, `int`, `float`, `str`, `Literal` of strings or `Source`; or a tuple of one of
these, of fixed or free length. Any of them may be `| None`.
"""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from workbench.errors import ConfigError, suggest

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True, kw_only=True)
class Upstream:
    """The run behind an input. Before queueing it may not be done, or exist, yet."""

    name: str
    stage: str
    kind: str
    done: bool
    settings: Mapping[str, Any]
    inputs: Mapping[str, tuple["Source", ...]]
    results: Mapping[str, Any]
    folder: Path


@dataclass(frozen=True)
class Source:
    """An input: a file of the user's, or a run, in which case `path` is the run's main file.

    Sources with equal digests have equal content. The files of a run exist once it is done.
    """

    path: Path
    digest: str = ""
    run: Upstream | None = None
    member: str | None = None
    """The `STEP` of `RUN@STEP`, whose file `path` then is, or the `NAME` of `FILE:NAME`."""

    @property
    def folder(self) -> Path:
        """The folder of the run behind this input."""
        return self.run.folder if self.run else self.path.parent


def setting(
    default: Any = MISSING,
    *,
    help: str,
    minimum: float | None = None,
    maximum: float | None = None,
    metavar: str | None = None,
    affects_result: bool = True,
) -> Any:
    """Declare a value. One that does not affect the result stays out of the fingerprint."""
    metadata = {"help": help, "minimum": minimum, "maximum": maximum, "metavar": metavar}
    return dataclasses.field(
        default=default, metadata={**metadata, "affects_result": affects_result}
    )


def source(
    default: Any = MISSING,
    *,
    help: str,
    runs: tuple[str, ...] = (),
    files: bool = False,
    folders: bool = False,
    steps: bool = False,
    code: bool = False,
) -> Any:
    """Declare an input: a run that makes one of the kinds in `runs`, a file or a folder.

    With `steps`, it may be `RUN@STEP`: the run's file `steps/STEP`, with its main file's suffix.
    With `code`, it is `FILE:NAME`: a function in a Python file. A running stage gets a copy of the
    file as it was when the run was asked for.
    """
    forms = {"runs": runs, "files": files, "folders": folders, "steps": steps, "code": code}
    return dataclasses.field(default=default, metadata={"help": help, **forms})


@dataclass(frozen=True, kw_only=True)
class Field:
    """One declared setting, as front ends see it."""

    name: str
    type: type
    default: Any
    many: bool
    count: int | None
    choices: tuple[str, ...]
    help: str = ""
    minimum: float | None = None
    maximum: float | None = None
    metavar: str | None = None
    affects_result: bool = True
    runs: tuple[str, ...] = ()
    files: bool = False
    folders: bool = False
    steps: bool = False
    code: bool = False

    @property
    def required(self) -> bool:
        return self.default is MISSING

    @property
    def is_input(self) -> bool:
        return self.type is Source

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def placeholder(self) -> str:
        """What one value looks like, such as `N` or `RUN|FILE`."""
        if self.is_input:
            forms = {
                "RUN[@STEP]" if self.steps else "RUN": self.runs,
                "FILE": self.files,
                "FOLDER": self.folders,
                "FILE:NAME": self.code,
            }
            return "|".join(form for form, allowed in forms.items() if allowed)
        by_type = {int: "N", float: "X"}.get(self.type, "TEXT")
        return self.metavar or "|".join(self.choices) or by_type

    def convert(self, value: Any) -> Any:
        """Check a value from a flag, form or recipe. Inputs stay text, to be looked up later."""
        if not self.many:
            return self._convert_one(value)
        values = value if isinstance(value, list | tuple) else [value]
        if self.count is not None and len(values) != self.count:
            raise ConfigError(f"{self.name} takes {self.count} values, not {len(values)}.")
        if self.required and not values:
            raise ConfigError(f"{self.name} is empty; give at least one {self.placeholder}.")
        return tuple(self._convert_one(item) for item in values)

    def _convert_one(self, value: Any) -> Any:
        wanted = str if self.is_input else self.type
        try:
            converted = _coerce(value, wanted)
        except (KeyError, ValueError, OverflowError):
            expected = self.placeholder if self.is_input else _TYPE_NAMES[wanted]
            raise ConfigError(f"{self.name} must be {expected}, not {value!r}.") from None
        if self.choices and converted not in self.choices:
            remedy = suggest(converted, self.choices)
            raise ConfigError(f"{self.name} cannot be '{converted}'; {remedy}")
        if self.minimum is not None and converted < self.minimum:
            raise ConfigError(f"{self.name} must be at least {self.minimum}, not {converted}.")
        if self.maximum is not None and converted > self.maximum:
            raise ConfigError(f"{self.name} must be at most {self.maximum}, not {converted}.")
        return converted


def _coerce(value: Any, wanted: type) -> Any:
    if wanted is bool:
        return _BOOLEANS[str(value).lower()]
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(value)
    if wanted is str:
        return str(value)
    number = float(value)
    if not math.isfinite(number) or (wanted is int and not number.is_integer()):
        raise ValueError(value)
    if wanted is int:
        return int(value) if str(value).lstrip("-").isdigit() else int(number)
    return number


@cache
def describe(settings: type) -> Mapping[str, Field]:
    """The fields of a settings dataclass, by name."""
    hints = get_type_hints(settings)
    described = {}
    for field in dataclasses.fields(settings):
        hint = hints[field.name]
        if get_origin(hint) in (Union, UnionType):
            (hint,) = (option for option in get_args(hint) if option is not NoneType)
        many, count = get_origin(hint) is tuple, None
        if many:
            items = get_args(hint)
            hint, count = items[0], None if items[-1] is ... else len(items)
        choices = get_args(hint) if get_origin(hint) is Literal else ()
        hint = str if choices else hint
        if hint is not Source and hint not in _TYPE_NAMES:
            raise TypeError(f"{settings.__name__}.{field.name} has an unsupported type: {hint}")
        described[field.name] = Field(
            name=field.name,
            type=hint,
            default=field.default,
            many=many,
            count=count,
            choices=choices,
            **field.metadata,
        )
    return described


def convert(settings: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the given values against a settings dataclass. `None` means not given."""
    fields = describe(settings)
    values = {}
    for key, value in given.items():
        name = key.replace("-", "_")
        if name not in fields:
            raise ConfigError(f"there is no setting '{key}'; {suggest(name, fields)}")
        if value is not None:
            values[name] = fields[name].convert(value)
    for field in fields.values():
        if field.required and field.name not in values:
            raise ConfigError(f"{field.name} is missing; set it to: {field.help}")
    return values

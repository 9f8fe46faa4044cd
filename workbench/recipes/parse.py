"""A recipe's TOML, with the overrides and parameters filled in, as steps."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.errors import ConfigError, DataError, WorkbenchError, suggest
from workbench.history.runs import check_name
from workbench.plugins import registry
from workbench.recipes.sizes import Sizes
from workbench.settings import describe
from workbench.stage import Stage

MAX_BYTES = 1 << 20
OPTIONS = ("device", "threads")
"""Keys that any step takes, for the host."""
_TOP_KEYS = ("name", "parameters", "sizes", "steps")
_STEP_KEYS = ("stage", "variants", "axis", "sweep", "seeds")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Step:
    """A named use of a stage. A variant's values win over the step's; swept ones, over both."""

    name: str
    stage: Stage
    values: dict[str, Any]
    variants: dict[str, dict[str, Any]]
    axis: str
    sweep: dict[str, list[Any]]


@dataclass(frozen=True)
class Recipe:
    name: str
    text: str
    steps: dict[str, Step]
    sized: dict[str, Any]
    """The parameters that `[sizes]` chose."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Say where in a recipe an error arose."""
    try:
        yield
    except WorkbenchError as error:
        raise type(error)(f"{where}: {error}") from error


def _read(recipe: str) -> tuple[Path, str, dict[str, Any]]:
    offered = registry().recipes
    path = Path(recipe).expanduser()
    if not path.is_file():
        if recipe not in offered:
            known = [*offered, *(str(p) for p in path.parent.glob("*.toml"))]
            raise DataError(f"there is no recipe '{recipe}'; {suggest(recipe, known)}")
        path = offered[recipe]
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{recipe} is over 1 MB, the limit for a recipe; is it the right file?")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return path, text, tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise DataError(f"{recipe} is not UTF-8; save it in that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        hint = "text needs quotes, and so does a name with + or a space"
        if place := re.search(r"at line (\d+)", str(error)):  # repr shows invisible characters
            hint = f"mend {text.split(chr(10))[int(place[1]) - 1][:80]!r} ({hint})"
        raise ConfigError(f"{recipe} is not valid TOML: {error}; {hint}.") from error


def parameters(recipe: str) -> dict[str, Any]:
    """The recipe's parameters with their defaults. Those that `[sizes]` chooses have `None`."""
    return _parameters(_read(recipe)[2])


def _parameters(document: dict[str, Any]) -> dict[str, Any]:
    own = _table(document, "parameters")
    sized = Sizes(_table(document, "sizes")).names if "sizes" in document else []
    return own | {name: None for name in sized if name not in own}


def _sized(document: dict[str, Any]) -> dict[str, Any]:
    """Values for the parameters that nobody has set."""
    known = document["parameters"]
    if not (unset := [name for name, value in known.items() if value is None]):
        return {}
    sizes = Sizes(document["sizes"])
    step = _table(document["steps"], sizes.step)
    if sizes.input not in step:
        raise ConfigError(f"[sizes] goes by {sizes.step}.{sizes.input}, which is not set; set it.")
    with located(f"step {sizes.step}"):
        field = describe(_stage(sizes.step, step).settings).get(sizes.input)
    if not (field and field.files):
        raise ConfigError(f"[sizes] goes by {sizes.input}, which is no file; name an input.")
    row = sizes.row_for(field, _fill(step[sizes.input], known))
    return {name: row[name] for name in unset}


def load(recipe: str, overrides: Sequence[str] = ()) -> Recipe:
    """`recipe` is a path, or the name of a plugin's. Overrides are `--set`'s `KEY=VALUE`."""
    path, text, document = _read(recipe)
    with located(recipe):
        for key in document:
            if key not in _TOP_KEYS:
                remedy = f"is it a step? Write [steps.{key}]."
                guess = suggest(key, _TOP_KEYS)
                raise ConfigError(f"unknown key '{key}'; {guess if '?' in guess else remedy}")
        if not _table(document, "steps"):
            raise ConfigError("it has no steps; add a table such as [steps.corpus].")
        document["parameters"] = _parameters(document)
        for override in overrides:
            _override(document, override)
        sized = _sized(document)
        known = document["parameters"] | sized
        name = str(_fill(document.get("name", path.stem), known))
        check_experiment_name(name)
        steps = {}
        for step in document["steps"]:
            with located(f"step {step}"):
                steps[step] = _step(step, _fill(_table(document["steps"], step), known))
        return Recipe(name, text, steps, sized)


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key, {})
    if not isinstance(value, dict):
        raise ConfigError(f"{key} must be a table, not {value!r}.")
    return value


def _check_part(name: str) -> None:
    if not name or "/" in name:
        raise ConfigError(f"'{name}' cannot name an experiment, step or variant; drop the /.")


def check_experiment_name(name: str) -> None:
    _check_part(name)
    check_name(name)


def assignment(override: str) -> tuple[str, Any]:
    """The key and the value of a `--set`."""
    target, equals, text = override.partition("=")
    if not equals:
        raise ConfigError(f"--set {override} has no value; write {override}=VALUE.")
    value: Any = text
    if text.startswith(("[", "{", '"')):
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError as error:
            example = """a list is '[1, 2]' or '["a", "b"]'"""
            raise ConfigError(f"--set {override} is not valid TOML; {example}.") from error
    return target.strip(), value


def _override(document: dict[str, Any], override: str) -> None:
    target, value = assignment(override)
    step, *keys = target.split(".")
    known = _table(document, "parameters")
    if not keys and step in known:
        known[step] = value
    elif not keys and step == "name":
        document["name"] = value
    elif not keys:
        raise ConfigError(f"there is no parameter '{step}'; {suggest(step, [*known, 'name'])}")
    elif step not in document["steps"]:
        raise ConfigError(f"there is no step '{step}'; {suggest(step, document['steps'])}")
    else:
        _set(_table(document["steps"], step), keys, value)


def _set(step: dict[str, Any], keys: list[str], value: Any) -> None:
    *path, key = keys
    table = step
    for part in path:
        table = table.setdefault(part, _table(table, part))
    rivals = [table]
    if not path:  # a plain key ends any sweep of it, and holds for every variant
        variants = _table(step, "variants")
        rivals += [_table(step, "sweep"), *(_table(variants, name) for name in variants)]
        if key == "seed":
            step.pop("seeds", None)
    for rival in rivals:
        for spelling in [k for k in rival if _key(k) == _key(key)]:
            del rival[spelling]
    if value != "":
        table[key] = value


def _key(key: str) -> str:
    return key.replace("-", "_")


def _fill(value: Any, known: dict[str, Any]) -> Any:
    """Replace each `{name}`. One that stands alone keeps the parameter's type."""
    if isinstance(value, dict):
        return {str(_fill(key, known)): _fill(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, known) for item in value]
    if not isinstance(value, str):
        return value
    for name in _PLACEHOLDER.findall(value):
        if name not in known:
            raise ConfigError(f"{{{name}}} is not under [parameters]; {suggest(name, known)}")
        if known[name] == "":
            raise ConfigError(f"the parameter {name} has no value; add --set {name}=VALUE.")
    if alone := _PLACEHOLDER.fullmatch(value):
        return known[alone[1]]
    return _PLACEHOLDER.sub(lambda match: str(known[match[1]]), value)


def _stage(name: str, table: dict[str, Any]) -> Stage:
    if "stage" not in table and name not in registry().stages:
        remedy = suggest(name, registry().stages)
        raise ConfigError(f'it names no stage; add stage = "..." ({remedy[:-1]}).')
    return registry().stage(str(table.get("stage", name)))


def _step(name: str, table: dict[str, Any]) -> Step:
    _check_part(name)
    stage = _stage(name, table)
    settings = (*describe(stage.settings), *OPTIONS, "pin")
    values = _checked(table, (*settings, *_STEP_KEYS))
    variants = {}
    for variant in _table(table, "variants"):
        _check_part(variant)
        variants[variant] = _checked(_table(table["variants"], variant), (*settings, "skip"))
    swept = _table(table, "sweep") | ({"seed": table["seeds"]} if "seeds" in table else {})
    sweep = _checked(swept, settings)
    for key, options in sweep.items():
        if not isinstance(options, list) or not options:
            raise ConfigError(f"the sweep of {key} must be a list of values, such as [1, 2, 3].")
        if len(set(map(str, options))) < len(options):
            raise ConfigError(f"the sweep of {key} has a value twice; keep one.")
    values = {key: value for key, value in values.items() if key not in _STEP_KEYS}
    return Step(name, stage, values, variants, str(table.get("axis", name)), sweep)


def _checked(table: dict[str, Any], allowed: Sequence[str]) -> dict[str, Any]:
    for key in table:
        if _key(key) not in allowed:
            raise ConfigError(f"there is no setting '{key}'; {suggest(_key(key), allowed)}")
    return {_key(key): value for key, value in table.items()}

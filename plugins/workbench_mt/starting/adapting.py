"""A built-in recipe with a person's own files in it. It is edited as text, to keep its comments."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from workbench.errors import ConfigError
from workbench_mt.corpus.inputs import named_language
from workbench_mt.starting.finding import PARALLEL, Found

_ADVICE = """\
#
# `workbench STAGE --help` lists the keys of each step. Paths are relative to where you run it.
# {name} stands for a parameter; change one here, or with --set NAME=VALUE.
"""
_TRAINING, _TRIAL_UPDATES = ("pretrain", "finetune"), 20
_FILE_KEYS = re.compile(r"^(languages|train|valid|test|mono) = \[[^\]]*\].*\n", re.MULTILINE)
_FILE = re.compile(r'"\{data\}/(\w+)\.\{(source|target)\}\*"')


def adapt(recipe: Path, data: str, languages: tuple[str, ...], found: Found | None) -> str:
    """With nothing `found`, the recipe keeps its own patterns, such as `{data}/train.{source}*`."""
    text = recipe.read_text(encoding="utf-8")
    document = tomllib.loads(text)
    parameters = {"data": data, "source": languages[0], "target": languages[1]}
    opening, *tables = re.split(r"^(?=\[)", text, flags=re.MULTILINE)
    # The later paragraphs of the opening comment say how to call the built-in recipe.
    about, *keys = re.split(r"^(?=\w)", opening, flags=re.MULTILINE)
    parts = [re.split(r"(?m)^#?\n", about)[0], _ADVICE, "\n"]
    parts += [key for key in keys if not key.startswith("name")]
    for table in tables:
        if table.startswith("[parameters]"):
            table = _with_values(table, parameters)
        elif found and table.startswith("[steps.corpus]"):
            start = next(_FILE_KEYS.finditer(table)).start()
            files = _corpus_keys(found, "mono" in document["steps"]["corpus"])
            table = table[:start] + files + _FILE_KEYS.sub("", table[start:])
        elif found:
            table = _FILE.sub(lambda m: _one_side(found, m[1], m[2], recipe.stem), table)
        parts.append(table)
    return "".join(parts)


def trial_changes(text: str) -> list[str]:
    """What to `--set` for a recipe to train only briefly, as an experiment of its own."""
    steps = tomllib.loads(text)["steps"]
    training = (name for name, step in steps.items() if step.get("stage", name) in _TRAINING)
    return ["name=trial", *(f"{name}.steps={_TRIAL_UPDATES}" for name in training)]


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _with_values(table: str, values: Mapping[str, str]) -> str:
    pattern = rf'(?m)^({"|".join(values)}) = "[^"]*"'
    return re.sub(pattern, lambda match: f"{match[1]} = {_toml(values[match[1]])}", table)


def _corpus_keys(found: Found, takes_mono: bool) -> str:
    """Languages are spelt out, so that exchanging `source` and `target` mislabels no file."""
    lines = [f"languages = {_toml(found.languages)}"]
    for part in (*PARALLEL, "mono") if takes_mono else PARALLEL:
        if files := found.parts.get(part):
            lines.append(f"{part} = {_toml([f'{{data}}/{file.name}' for file in files])}")
        else:
            example = _toml([f"{{data}}/{part}.{language}" for language in found.languages])
            meanwhile = "untranslated text" if part == "mono" else "or split off from train"
            lines.append(f"# {part} = {example}  # {meanwhile}")
    mono = found.parts.get("mono", []) if takes_mono else []
    if any(named_language(Path(file.name), found.languages) != file.language for file in mono):
        lines.append(f"mono_languages = {_toml([file.language for file in mono])}")
    parallel = [file for part in PARALLEL for file in found.parts.get(part, ())]
    tables = [file for file in parallel if not file.language]
    if tables == parallel:
        lines.append('format = "table"')
    is_reversed = [not f.has_heading and f.direction == found.languages[::-1] for f in tables]
    if any(is_reversed):
        if not all(is_reversed):
            raise ConfigError(
                f"the tables may not all have {found.languages[1]} first; "
                f"begin each with a line that names its columns, {' and '.join(found.languages)}."
            )
        lines.append(f"columns = [2, 1]  # {found.languages[0]} is the second, by the files' names")
    return "\n".join([*lines, ""])


def _one_side(found: Found, part: str, side: str, recipe: str) -> str:
    language = found.languages[side == "target"]
    names = [file.name for file in found.parts.get(part, ()) if file.language == language]
    if not names:
        raise ConfigError(
            f"the recipe {recipe} needs a file such as {part}.{language}; "
            "add one, or give another recipe with --like."
        )
    return ", ".join(_toml(f"{{data}}/{name}") for name in names)

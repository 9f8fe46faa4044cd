"""Text files that a person names, where their own names do not say what they are."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.errors import ConfigError, DataError, suggest
from workbench_mt.corpus.inputs import named_language
from workbench_mt.starting.finding import File, Found


def named_files(
    given: Mapping[str, Sequence[str]], languages: Sequence[str] | None
) -> tuple[Path, Found]:
    """The folder that holds them all, and the corpus. `given` has the paths of some parts."""
    if "train" not in given or not languages:
        raise ConfigError(
            f"--{next(iter(given))} needs --train and --languages, "
            "as in --languages de en --train German.txt English.txt."
        )
    parts = {part: [Path(text).expanduser() for text in texts] for part, texts in given.items()}
    every = [path for paths in parts.values() for path in paths]
    for path in every:
        if not path.is_file():
            guess = suggest(path.name, [beside.name for beside in path.parent.glob("*")])
            remedy = guess if guess.endswith("?") else "check the path."
            raise DataError(f"there is no file '{path}'; {remedy}")
    folder = Path(os.path.commonpath([path.parent.resolve() for path in every]))
    files: dict[str, list[File]] = {}
    for part, paths in parts.items():
        names = [str(path.parent.resolve().relative_to(folder) / path.name) for path in paths]
        held = _languages_held(part, paths, languages)
        files[part] = [File(name, name, code) for name, code in zip(names, held, strict=True)]
    near = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    return near, Found(tuple(languages), files, [])


def _languages_held(
    part: str, paths: Sequence[Path], languages: Sequence[str]
) -> Sequence[str | None]:
    """A table, which holds both, has none."""
    named = [named_language(path, languages) for path in paths]
    if part == "mono" and all(named):
        return named
    if len(paths) == 2:
        return languages
    if len(paths) == 1 and part != "mono":
        return [None]
    other = f"files named like news.{languages[1]}" if part == "mono" else "one that has both"
    raise ConfigError(
        f"--{part} takes a file in {languages[0]} and then one in {languages[1]}, or {other}; "
        "the recipe can then be given more."
    )

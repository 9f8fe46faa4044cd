"""From an input as it is typed to the file or run that it names."""

import glob
import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from workbench.errors import ConfigError, DataError, suggest
from workbench.files import content_hash
from workbench.history import code, parts, runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.sources import Sources, build_settings
from workbench.settings import Field, Source, convert, describe

Earlier = Callable[[str], Source | None]
"""Gives the planned run that a text names, if it names one."""


class Lookup:
    """Each file is hashed once."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.sources = Sources(history)
        self._content_hash = cache(content_hash)

    def settings(
        self, declared: type, given: Mapping[str, Any], earlier: Earlier = lambda text: None
    ) -> Any:
        """A settings object from values as they are typed, with its inputs looked up."""
        values, inputs = convert(declared, given), {}
        for name, field in describe(declared).items():
            if field.is_input and name in values:
                texts = values.pop(name) if field.many else [values.pop(name)]
                inputs[name] = tuple(s for text in texts for s in self._find(field, text, earlier))
        return build_settings(declared, values, inputs)

    def _find(self, field: Field, text: str, earlier: Earlier) -> list[Source]:
        """`text` is known to `earlier`, or a run's name or id, or a path; or a member of one."""
        if found := self._whole(field, text, earlier):
            return found
        name, step = parts.split_step(text) if field.steps else (text, "")
        if step and (whole := earlier(name) or self._named(name)):
            source = parts.narrowed(_of_right_kind(field, whole), step)
            parts.require_kept(source)
            return [source]
        if field.code:
            return [self._function(field, text)]
        if not (field.files or field.folders):
            runs.get(self.history, name)  # which says that there is none
        raise DataError(_not_found(field, text))

    def _whole(self, field: Field, text: str, earlier: Earlier) -> list[Source]:
        if planned := earlier(text):
            return [_of_right_kind(field, planned)]
        paths = matching_paths(field, text)
        if (field.runs or not paths) and (run := runs.find(self.history, text)):
            if paths:
                raise ConfigError(
                    f"{field.name}: '{text}' is both a file and a run; "
                    f"write ./{text} for the file, or another name or the id for run {run.id}."
                )
            return [_of_right_kind(field, self.run(run))]
        return [self._file(path) for path in paths]

    def _named(self, name: str) -> Source | None:
        run = runs.find(self.history, name)
        return self.run(run) if run else None

    def run(self, run: Run) -> Source:
        if run.status == "done" and not run.output.exists():
            raise DataError(f"{run.output} is gone; restore it, or run {run.label} again.")
        return self.sources.of(run)

    def _file(self, path: Path) -> Source:
        try:
            return Source(path, self._content_hash(path))
        except OSError as error:
            raise DataError(f"{error.filename}: {error.strerror}; make it readable.") from error

    def _function(self, field: Field, text: str) -> Source:
        file, _, name = text.rpartition(":")
        if not (file and name.isidentifier()):
            raise ConfigError(
                f"{field.name} must be FILE:NAME, a Python file and a function in it, not {text!r}."
            )
        path = Path(os.path.expanduser(file))  # noqa: PTH111
        if not os.path.isfile(path):  # noqa: PTH113
            raise DataError(_not_found(field, file))
        if path.stat().st_size > code.MAX_BYTES:
            raise DataError(f"{file} is over 1 MB, the limit for code; is it the right file?")
        return parts.narrowed(self._file(path.parent.resolve() / path.name), f":{name}")


def _of_right_kind(field: Field, source: Source) -> Source:
    assert source.run
    if source.run.kind in field.runs:
        return source
    from workbench.plugins import registry

    makers = [stage.name for stage in registry().stages.values() if stage.makes in field.runs]
    wanted = [f"a run of {' or '.join(makers)}"] * bool(makers) + ["a file"] * field.files
    raise ConfigError(
        f"{field.name}: '{source.run.name}' is a run of {source.run.stage}; "
        f"give {', or '.join(wanted) or field.placeholder}."
    )


def matching_paths(field: Field, text: str) -> list[Path]:
    """The path itself or, if there is none, those that it matches as a pattern."""
    typed = os.path.expanduser(text)  # noqa: PTH111 (Path's raises on an unknown user)
    found = [typed] if os.path.exists(typed) else sorted(glob.glob(typed))  # noqa: PTH110, PTH207
    paths = [
        path.parent.resolve() / path.name
        for path in map(Path, found)
        if (field.files and path.is_file()) or (field.folders and path.is_dir())
    ]
    if len(paths) > 1 and not (field.many and field.count is None):
        raise DataError(f"{field.name}: {text} matches {paths[0]} and {paths[1]}; name one file.")
    return paths


def _not_found(field: Field, text: str) -> str:
    path = Path(os.path.expanduser(text))  # noqa: PTH111
    if os.path.exists(path):  # noqa: PTH110
        if path.is_dir():
            return f"{field.name}: {text} is a folder; name a file in it."
        return f"{field.name}: {text} is not a regular file; save its content to one first."
    beside = [entry.name for entry in path.parent.glob("*")]
    guess = suggest(path.name, beside)
    remedy = guess if guess.endswith("?") else f"check the path (relative to {Path.cwd()})."
    return f"{field.name}: there is no {'run or ' * bool(field.runs)}file '{text}'; {remedy}"

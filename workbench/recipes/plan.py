"""What asking for a run comes to: its inputs looked up and checked, its fingerprint, its reuse."""

import glob
import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from workbench.errors import ConfigError, DataError, suggest
from workbench.files import content_hash
from workbench.history import queue, runs
from workbench.history.database import History
from workbench.history.model import ACTIVE, Run
from workbench.history.sources import Sources, build_settings
from workbench.settings import Field, Source, Upstream, convert, describe
from workbench.stage import Stage

DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True, kw_only=True)
class Planned:
    """A run that was asked for. `source` is what later runs of the same plan take as input."""

    stage: Stage
    settings: Any
    fingerprint: str
    source: Source
    existing: Run | None
    device: str
    threads: int | None

    @property
    def inputs(self) -> list[Source]:
        return [source for sources in _split(self.settings)[1].values() for source in sources]

    @property
    def action(self) -> Literal["new", "reuse", "wait", "resume"]:
        if self.existing is None:
            return "new"
        if self.existing.status == "done":
            return "reuse"
        return "wait" if self.existing.status in ACTIVE else "resume"


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _split(settings: Any) -> tuple[dict[str, Any], dict[str, tuple[Source, ...]]]:
    """A settings object's plain values, as they are stored, and its inputs."""
    values, inputs = {}, {}
    for name, field in describe(settings.__class__).items():
        value = getattr(settings, name)
        if not field.is_input:
            values[name] = list(value) if isinstance(value, tuple) else value
        elif value:
            inputs[name] = value if field.many else (value,)
    return values, inputs


def _fingerprint(stage: Stage, settings: Any) -> str:
    """Unset values are left out, so that a stage can gain a setting and keep its finished runs."""
    fields = describe(stage.settings)
    values, inputs = _split(settings)
    matter = {
        name: float(value) if fields[name].type is float and isinstance(value, int) else value
        for name, value in values.items()
        if value is not None and fields[name].affects_result
    }
    digests = {name: [source.digest for source in found] for name, found in inputs.items()}
    return _hash([stage.name, stage.version, matter, digests])


class Planner:
    """Plans runs without writing anything. Each file is hashed once."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._sources = Sources(history)
        self._content_hash = cache(content_hash)
        self._by_fingerprint: dict[str, Planned] = {}

    def add(
        self,
        stage: Stage,
        given: Mapping[str, Any],
        *,
        earlier: Mapping[str, Planned] | None = None,
        label: str | None = None,
        force: bool = False,
        device: str = "auto",
        threads: int | None = None,
    ) -> Planned:
        """Inputs in `given` are text: a key of `earlier`, a run's name or id, or a path."""
        if device not in DEVICES:
            raise ConfigError(f"device cannot be {device!r}; {suggest(str(device), DEVICES)}")
        if threads is not None and not (isinstance(threads, int) and threads > 0):
            raise ConfigError(f"threads must be a whole number above 0, not {threads!r}.")
        settings = self._settings(stage, given, earlier or {})
        fingerprint = _fingerprint(stage, settings)
        if twin := self._by_fingerprint.get(fingerprint):
            return twin
        previous = runs.with_fingerprint(self.history, fingerprint)
        existing = None if force else _reusable(previous)
        if stage.check and not (existing and existing.status == "done"):
            stage.check(settings)
        if existing:
            source = self._sources.of(existing)
        else:
            values, inputs = _split(settings)
            upstream = Upstream(
                name=label or stage.name,
                stage=stage.name,
                kind=stage.makes,
                done=False,
                settings=values,
                inputs=inputs,
                results={},
                folder=self.history.workspace / "runs" / "planned",
            )
            digest = _hash([fingerprint, os.urandom(16).hex()]) if previous else fingerprint
            source = Source(upstream.folder, digest, upstream)
        planned = self._by_fingerprint[fingerprint] = Planned(
            stage=stage,
            settings=settings,
            fingerprint=fingerprint,
            source=source,
            existing=existing,
            device=device if stage.uses_gpu else "cpu",
            threads=threads,
        )
        return planned

    def _settings(
        self, stage: Stage, given: Mapping[str, Any], earlier: Mapping[str, Planned]
    ) -> Any:
        values = convert(stage.settings, given)
        inputs = {}
        for name, field in describe(stage.settings).items():
            if field.is_input and name in values:
                texts = values.pop(name) if field.many else [values.pop(name)]
                inputs[name] = tuple(s for t in texts for s in self._look_up(field, t, earlier))
        settings = build_settings(stage.settings, values, inputs)
        return stage.resolve(settings) if stage.resolve else settings

    def _look_up(self, field: Field, text: str, earlier: Mapping[str, Planned]) -> list[Source]:
        if text in earlier:
            return [_of_right_kind(field, earlier[text].source)]
        if not (field.files or field.folders):
            return [_of_right_kind(field, self._run(runs.get(self.history, text)))]
        paths = _matching_paths(field, text)
        if (field.runs or not paths) and (run := runs.find(self.history, text)):
            if paths:
                raise ConfigError(
                    f"{field.name}: '{text}' is both a file and a run; "
                    f"write ./{text} for the file, or another name or the id for run {run.id}."
                )
            return [_of_right_kind(field, self._run(run))]
        if not paths:
            raise DataError(_not_found(field, text))
        try:
            return [Source(path, self._content_hash(path)) for path in paths]
        except OSError as error:
            raise DataError(f"{error.filename}: {error.strerror}; make it readable.") from error

    def _run(self, run: Run) -> Source:
        if run.status == "done" and not run.output.exists():
            raise DataError(f"{run.output} is gone; restore it, or run {run.label} again.")
        return self._sources.of(run)


def _reusable(previous: list[Run]) -> Run | None:
    """The latest finished run whose output is still there, or else the latest unfinished one."""
    finished = (run for run in previous if run.status == "done" and run.output.exists())
    unfinished = (run for run in previous if run.status != "done")
    return next(finished, None) or next(unfinished, None)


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


def _matching_paths(field: Field, text: str) -> list[Path]:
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


def enqueue(history: History, planned: Planned) -> int:
    """Record a planned run if it is new, and return its id. Follow with `queue.requeue`."""
    values, inputs = _split(planned.settings)
    with history.writing(create=True):
        run_id = queue.add(
            history,
            planned.stage,
            settings=values,
            inputs=inputs,
            fingerprint=planned.fingerprint,
            digest=planned.source.digest,
        )
        queue.ask_again(
            history,
            run_id,
            settings=values,
            inputs=inputs,
            device=planned.device,
            threads=planned.threads,
        )
        return run_id


def submit(history: History, planned: Planned, name: str | None = None) -> Run:
    """Queue a new run, or an interrupted one again; a finished one only gets the name."""
    with history.writing(create=True):
        run_id = enqueue(history, planned)
        if name is not None:
            runs.give_name(history, run_id, name)
        queue.requeue(history, [run_id])
        return runs.get(history, run_id)

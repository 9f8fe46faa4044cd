"""What asking for a run comes to: its inputs looked up and checked, its fingerprint, its reuse."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from workbench.errors import ConfigError, suggest
from workbench.history import experiments, parts, queue, runs
from workbench.history.database import History
from workbench.history.model import ACTIVE, Run
from workbench.recipes.lookup import Lookup
from workbench.settings import Source, Upstream, describe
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
    outdated: Run | None = None
    """The finished run that would be reused, but for a new version of its stage or one before."""

    @property
    def is_pinned(self) -> bool:
        """It is `existing` whatever was asked for, and so has no settings of its own."""
        return self.settings is None

    @property
    def inputs(self) -> list[Source]:
        found = {} if self.is_pinned else _split(self.settings)[1]
        return [source for sources in found.values() for source in sources]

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


def fingerprint_of(stage: Stage, settings: Any, formerly: Mapping[str, str] | None = None) -> str:
    """Unset values are left out, so that a stage can gain a setting and keep its finished runs.

    `formerly` gives other digests to some of the inputs.
    """
    fields = describe(stage.settings)
    values, inputs = _split(settings)
    matter = {
        name: float(value) if fields[name].type is float and isinstance(value, int) else value
        for name, value in values.items()
        if value is not None and fields[name].affects_result
    }
    digests = {
        name: [parts.swapped(source.digest, formerly or {}) for source in found]
        for name, found in inputs.items()
    }
    return _hash([stage.name, stage.version, matter, digests])


def _source_in(earlier: Mapping[str, Planned], text: str) -> Source | None:
    return earlier[text].source if text in earlier else None


class Planner:
    """Plans runs without writing anything. Each file is hashed once.

    An `experiment` prefers its own runs to their repeats, and alone reuses one with a caveat.
    """

    def __init__(self, history: History, experiment: str | None = None) -> None:
        self.history = history
        self._last_held = experiments.last_held(history, experiment) if experiment else {}
        self._formerly: dict[str, str] = {}
        self._lookup = Lookup(history)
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
        settings = self._lookup.settings(stage.settings, given, partial(_source_in, earlier or {}))
        settings = stage.resolve(settings) if stage.resolve else settings
        fingerprint = fingerprint_of(stage, settings)
        if twin := self._by_fingerprint.get(fingerprint):
            return twin
        previous = runs.with_fingerprint(self.history, fingerprint)
        existing = None if force else self._reusable(previous)
        if stage.check and not (existing and existing.status == "done"):
            stage.check(settings)
        if existing:
            source = self._lookup.sources.of(existing)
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
            taken = previous or runs.with_digests(self.history, [fingerprint])
            digest = _hash([fingerprint, os.urandom(16).hex()]) if taken else fingerprint
            source = Source(upstream.folder, digest, upstream)
        planned = self._by_fingerprint[fingerprint] = Planned(
            stage=stage,
            settings=settings,
            fingerprint=fingerprint,
            source=source,
            existing=existing,
            device=device if stage.uses_gpu else "cpu",
            threads=threads,
            outdated=None if force else self._outdated(stage, settings, source),
        )
        return planned

    def pin(self, stage: Stage, run: Run) -> Planned:
        """Take this run as it is."""
        if run.stage != stage.name:
            raise ConfigError(
                f"pin: {run.label} is a run of {run.stage}; give one of {stage.name}."
            )
        return Planned(
            stage=stage,
            settings=None,
            fingerprint=run.digest,
            source=self._lookup.run(run),
            existing=run,
            device=run.wanted_device,
            threads=None,
        )

    def _reusable(self, previous: list[Run]) -> Run | None:
        """The experiment's own, if done or with a caveat; else the latest, finished ones first."""
        intact = [run for run in previous if run.status != "done" or run.output.exists()]
        held = (run for run in intact if run.id in self._last_held)
        own = max(held, key=lambda run: self._last_held[run.id], default=None)
        if own and (own.status == "done" or own.caveat):
            return own
        whole = (run for run in intact if not run.caveat)
        return min(whole, key=lambda run: run.status != "done", default=None)

    def _outdated(self, stage: Stage, settings: Any, source: Source) -> Run | None:
        if (source.run and source.run.done) or (stage.version == 1 and not self._formerly):
            return None
        for version in range(stage.version, 0, -1):
            then = fingerprint_of(replace(stage, version=version), settings, self._formerly)
            run = self._reusable(runs.with_fingerprint(self.history, then))
            if run and run.status == "done":
                self._formerly[source.digest] = run.digest
                return run
        return None


def enqueue(history: History, planned: Planned) -> int:
    """Record a planned run if it is new, and return its id. Follow with `queue.requeue`."""
    if planned.is_pinned and planned.existing:
        return planned.existing.id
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
        queue.want_alone(history, [run_id])
        queue.requeue(history, [run_id])
        return runs.get(history, run_id)

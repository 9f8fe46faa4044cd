"""Resuming runs whose code has been edited since they were asked for."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from workbench.errors import ConfigError
from workbench.files import content_hash
from workbench.history import code, parts, queue, runs
from workbench.history.database import History
from workbench.history.model import INTERRUPTED, Run
from workbench.history.sources import Sources, build_settings
from workbench.plugins import registry
from workbench.recipes.plan import fingerprint_of
from workbench.settings import Source

Version = Literal["changed", "original"]


class Edit(NamedTuple):
    run: Run
    inputs: dict[str, tuple[Source, ...]]
    """All of the run's, as they are now."""
    edited: dict[str, Source]
    """Those that differ, by the digest that they had."""

    def __str__(self) -> str:
        files = " and ".join({source.path.name: 0 for source in self.edited.values()})
        return f"{files} has changed since run {self.run.id} ({self.run.label}) was queued"


def _as_it_is(source: Source) -> Source:
    if not (code.is_code(source) and source.path.is_file()):
        return source
    whole = Source(source.path, content_hash(source.path))
    return parts.narrowed(whole, parts.suffix(source.digest))


def edits(history: History, targets: Iterable[Run]) -> list[Edit]:
    """Among the runs that resuming these would queue."""
    found, sources = [], Sources(history)
    for run in runs.ancestors(history, (target.id for target in targets)):
        if run.status in INTERRUPTED and (upstream := sources.of(run).run):
            now = {name: tuple(map(_as_it_is, given)) for name, given in upstream.inputs.items()}
            pairs = (p for name in now for p in zip(upstream.inputs[name], now[name], strict=True))
            if edited := {old.digest: new for old, new in pairs if old.digest != new.digest}:
                found.append(Edit(run, now, edited))
    return found


def resume(history: History, targets: list[Run], version: Version | None = None) -> None:
    """Queue interrupted runs again, with those they need. Edited code needs a `version`."""
    with history.writing():
        for edit in edits(history, targets) if version != "original" else ():
            if version is None:
                raise ConfigError(
                    f"{edit}. Resume with --original-code or with --changed-code, "
                    "or ask for the run anew to start over."
                )
            run, stage = edit.run, registry().stage(edit.run.stage)
            fingerprint = fingerprint_of(
                stage, build_settings(stage.settings, run.settings, edit.inputs)
            )
            mixed = stage.resumable and run.has_checkpoint
            code.adopt(history, run, edit.edited, fingerprint, mixed=mixed)
        queue.requeue(history, (target.id for target in targets))

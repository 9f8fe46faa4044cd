"""Why a run is not reused: how what is asked for differs from what was done."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

from workbench.errors import ConfigError
from workbench.history import filters, parts, runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.sources import Sources
from workbench.recipes.plan import Planned
from workbench.settings import Source, describe

NEAREST_AMONG = 20
_SHOWN = 4


class Change(NamedTuple):
    kind: Literal["version", "value", "input"]
    setting: str
    text: str


def _value(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False).strip('"')


def _name(source: Source) -> str:
    return (source.run.name if source.run else source.path.name) + parts.suffix(source.digest)


def _input(setting: str, then: tuple[Source, ...], now: tuple[Source, ...]) -> str:
    if len(then) == len(now):
        old, new = next((a, b) for a, b in zip(then, now, strict=True) if a.digest != b.digest)
        if new.run is None and (old.path, old.member) == (new.path, new.member):
            return f"{new.path.name} was edited"
        if new.run and old.member == new.member and not new.run.done:
            return f"it reads the new {new.run.name}"
        then, now = (old,), (new,)
    before, after = (" ".join(map(_name, side)) or "unset" for side in (then, now))
    return f"{setting} {before} → {after}" if before != after else f"{setting} is another {after}"


class Changes:
    """Compares planned runs with recorded ones, and reads each of those once."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._sources = Sources(history)
        self._recent = cache(self._read_recent)

    def between(self, run: Run, planned: Planned) -> Iterator[Change]:
        stage, then, now = planned.stage, self._sources.of(run).run, planned.source.run
        assert then and now
        if run.stage_version != stage.version:
            text = f"{stage.name} was upgraded from version {run.stage_version} to {stage.version}"
            yield Change("version", "", text)
        for name, field in describe(stage.settings).items():
            if field.is_input:
                before, after = then.inputs.get(name, ()), now.inputs.get(name, ())
                if [s.digest for s in before] != [s.digest for s in after]:
                    yield Change("input", name, _input(name, before, after))
            elif field.affects_result:
                old, new = then.settings.get(name), now.settings.get(name)
                if old != new:
                    yield Change("value", name, f"{name} {_value(old)} → {_value(new)}")

    def _read_recent(self, stage: str) -> list[Run]:
        wanted = filters.Filter(stage=[stage])
        ids = filters.matching(self.history, wanted, reverse=True, limit=NEAREST_AMONG)
        return runs.listed(self.history, ids)

    def reason(self, planned: Planned, previous: Run | None = None) -> str:
        """What to know of a planned run. `previous` had its place; else the nearest stands in."""
        if planned.existing:
            return ", ".join(filter(None, ("pinned" * planned.is_pinned, planned.existing.caveat)))
        if same := runs.with_fingerprint(self.history, planned.fingerprint):
            run = same[0]
            gone = run.status == "done" and not run.output.exists()
            why = run.caveat or ("its output is gone" if gone else "a new one is forced")
            return f"run {run.id} matches, but {why}"
        known = planned.outdated or previous
        rivals = [known] if known else self._recent(planned.stage.name)
        if not rivals:
            return ""
        compared = ((run, [c.text for c in self.between(run, planned)]) for run in rivals)
        run, texts = min(compared, key=lambda pair: len(pair[1]))
        more = [f"and {len(texts) - _SHOWN} more"] * (len(texts) > _SHOWN)
        return f"against run {run.id}: {'; '.join(texts[:_SHOWN] + more) or 'a setting is gone'}"


def require_consent(planned: Planned) -> None:
    """Refuse a lone run that would repeat finished training only because of an upgrade."""
    if planned.outdated and planned.stage.resumable and not planned.existing:
        raise ConfigError(
            f"run {planned.outdated.id} did this before {planned.stage.name} was upgraded; "
            "use that run, or add --force to train again."
        )

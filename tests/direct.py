"""Run a stage in the test's own process, with no workspace."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name

from workbench import records
from workbench.files import content_hash
from workbench.settings import Source, Upstream, describe


@dataclass
class Recorder:
    """A stage's context that keeps its reports in memory."""

    folder: Path
    device: str = "cpu"
    threads: int = 1
    stop_requested: bool = False
    finish_requested: bool = False
    main: Path | None = None
    curves: dict = field(default_factory=lambda: defaultdict(dict))

    def main_file(self, name):
        self.main = self.folder / name
        return self.main

    def progress(self, done, total, note=""):
        pass

    def metric(self, name, step, value):
        self.curves[name][step] = value

    def rewind(self, step):
        for name, points in self.curves.items():
            self.curves[name] = {at: value for at, value in points.items() if at <= step}

    def record(self, name, record):
        records.save(self.folder, name, record)


class Killed(BaseException):
    pass


@dataclass
class Interrupted(Recorder):
    stop_at: int = 0
    kill_at: int = 0

    def progress(self, done, total, note=""):
        self.stop_requested = 0 < done == self.stop_at
        if 0 < done == self.kill_at:
            raise Killed

    def metric(self, name, step, value):
        assert step not in self.curves[name]
        super().metric(name, step, value)


def as_input(value):
    if isinstance(value, Path):
        return Source(value, content_hash(value))
    return tuple(map(as_input, value)) if isinstance(value, list | tuple) else value


def run_stage(stage, folder, context=None, **given):
    """Resolve, check and run. Paths become inputs. Returns the run, as an input for the next."""
    folder.mkdir(parents=True, exist_ok=True)
    context = context or Recorder(folder)
    settings = stage.settings(**{key: as_input(value) for key, value in given.items()})
    if stage.resolve:
        settings = stage.resolve(settings)
    if stage.check:
        stage.check(settings)
    results = json.loads(json.dumps(resolve_name(stage.run)(settings, context)))
    values, inputs = {}, {}
    for name, declared in describe(stage.settings).items():
        value = getattr(settings, name)
        if not declared.is_input:
            values[name] = json.loads(json.dumps(value))
        elif value:
            inputs[name] = value if declared.many else (value,)
    upstream = Upstream(
        name=folder.name,
        stage=stage.name,
        kind=stage.makes,
        done=True,
        settings=values,
        inputs=inputs,
        results=results,
        folder=folder,
    )
    return Source(context.main or folder, str(folder), upstream)

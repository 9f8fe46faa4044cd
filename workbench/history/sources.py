"""Recorded runs and their inputs, in the form in which a stage sees them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from workbench.history import parts, runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.settings import Source, Upstream, describe


class Sources:
    """Builds each run's `Source` once, however many others refer to it."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._built: dict[int, Source] = {}

    def of(self, run: Run) -> Source:
        if run.id not in self._built:
            # Oldest first, so that a long chain of runs needs no deep recursion.
            for ancestor in runs.ancestors(self.history, [run.id]):
                if ancestor.id not in self._built:
                    self._built[ancestor.id] = self._build(ancestor)
        return self._built[run.id]

    def _build(self, run: Run) -> Source:
        inputs: dict[str, tuple[Source, ...]] = defaultdict(tuple)
        for given in runs.inputs(self.history, run):
            if given.run_id is not None:
                whole = self._built[given.run_id]
            else:
                path = self.history.workspace / str(given.path)
                whole = Source(path, parts.whole_digest(given.digest))
            inputs[given.setting] += (parts.narrowed(whole, given.suffix),)
        upstream = Upstream(
            name=run.label,
            stage=run.stage,
            kind=run.kind,
            done=run.status == "done",
            settings=run.settings,
            inputs=dict(inputs),
            results=run.results,
            folder=run.folder,
        )
        return Source(run.output, run.digest, upstream)


def build_settings(
    settings: type, values: Mapping[str, Any], inputs: Mapping[str, tuple[Source, ...]]
) -> Any:
    """A stage's settings object, from plain values and looked-up inputs."""
    fields = describe(settings)
    arguments = {k: tuple(v) if isinstance(v, list) else v for k, v in values.items()}
    for name, sources in inputs.items():
        arguments[name] = sources if fields[name].many else sources[0]
    return settings(**arguments)


def given_values(history: History, run: Run) -> dict[str, Any]:
    """The values that would ask for this run again, with inputs as ids and paths."""
    inputs: dict[str, list[str]] = defaultdict(list)
    for given in runs.inputs(history, run):
        whole = given.run_id or history.workspace / str(given.path)
        inputs[given.setting].append(f"{whole}{given.suffix}")
    single = {name: found[0] if len(found) == 1 else found for name, found in inputs.items()}
    return {name: value for name, value in run.settings.items() if value is not None} | single

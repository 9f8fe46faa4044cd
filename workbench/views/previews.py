"""Samples made before any training, by a stage's own code in a process of its own.

Run as a module with a workspace, this is that process: it answers each line of JSON with one.
It also gives the responses to typed lines, and whatever it has loaded stays loaded.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from workbench import records
from workbench.errors import ConfigError, PluginError, WorkbenchError
from workbench.history import overview, runs
from workbench.history.database import History
from workbench.plugins import registry
from workbench.recipes.as_typed import asked_for
from workbench.recipes.plan import Planner
from workbench.records import Samples, Token
from workbench.settings import describe
from workbench.views import lineage
from workbench.views.responses import Responder, respond
from workbench.views.samples import Fed
from workbench.workers.devices import THREAD_VARIABLES
from workbench.workers.worker import python_module

MAX_TRIALS = 6


class Trial(NamedTuple):
    """Settings to preview, as they would be typed."""

    stage: str
    name: str
    given: Mapping[str, Any]

    def changed(self, changes: Mapping[str, Any]) -> Trial:
        """A change to `None` unsets the setting."""
        given = {**self.given, **changes}
        return self._replace(
            given={key: value for key, value in given.items() if value is not None}
        )


def trials_near(history: History, ids: Sequence[int]) -> list[Trial]:
    """The settings of the nearest runs that have a preview, or else new ones on the runs' data."""
    stages = {name: stage for name, stage in registry().stages.items() if stage.preview}
    having = [run for run in lineage.with_ancestors(history, ids) if run.stage in stages]
    if having:
        stage = stages[having[0].stage]
        shown = [run for run in having if run.stage == stage.name][:MAX_TRIALS]
        return [
            Trial(
                stage.name, subject.name * (len(shown) > 1), asked_for(history, stage, subject.run)
            )
            for subject in lineage.subjects(history, sorted(shown, key=lambda run: run.id))
        ]
    for stage in stages.values():
        if given := lineage.inputs_near(history, stage, ids, stage.preview_settings):
            return [Trial(stage.name, "", given)]
    raise ConfigError("there is nothing to preview here; choose a corpus or a run made from one.")


def _each_choice(trial: Trial) -> Iterator[Trial]:
    """A required choice that was left blank stands for all its values."""
    fields = describe(registry().stage(trial.stage).settings).values()
    blank = {f.name: f.choices for f in fields if f.required and f.name not in trial.given}
    blank = {name: choices for name, choices in blank.items() if choices}
    for chosen in product(*blank.values()):
        given = {**trial.given, **dict(zip(blank, chosen, strict=True))}
        yield Trial(trial.stage, " ".join(chosen) or trial.name, given)


def preview(history: History, trials: Sequence[Trial], seed: int, text: str | None) -> list[Fed]:
    """Imports the stage's code, which may be heavy."""
    feds = []
    planner = Planner(history)
    for trial in (each for asked in trials for each in _each_choice(asked)):
        stage = registry().stage(trial.stage)
        if stage.preview is None:
            raise PluginError(f"{stage.name} has no preview; choose a run of another stage.")
        planned = planner.add(stage, trial.given)
        sources = {name: getattr(planned.settings, name) for name in stage.preview_settings}
        for name, source in sources.items():
            if (run := getattr(source, "run", None)) and not run.done:
                raise ConfigError(f"{name}: {run.name} is not done; preview once it is.")
        samples = resolve_name(stage.preview)(planned.settings, seed, text)
        inputs = runs.with_digests(history, [source.digest for source in planned.inputs])
        synthetic = overview.synthetic(history, (run.id for run in inputs))
        feds.append(Fed(trial.name, samples, bool(synthetic)))
    return feds


class Previewer:
    """Starts the process on first use, and again after it has died."""

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def preview(self, trials: Sequence[Trial], seed: int, text: str | None) -> list[Fed]:
        answer = self._ask("preview", trials, seed, text)
        return [Fed(name, records.decode(Samples, made), *rest) for name, made, *rest in answer]

    def respond(self, responders: Sequence[Responder], text: str) -> list[Token | str]:
        answer = self._ask("respond", responders, text)
        return [found if isinstance(found, str) else Token(*found) for found in answer]

    def _ask(self, *request: object) -> list[Any]:
        with self._turn:
            if self._process is None or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    [*python_module(__name__), str(self.workspace)],
                    env=os.environ | dict.fromkeys(THREAD_VARIABLES, "1"),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
            process, line = self._process, b""
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps(request).encode() + b"\n")
                process.stdin.flush()
                line = process.stdout.readline()
            if not line:
                raise PluginError(f"the preview's process ended with status {process.wait()}.")
        answer = json.loads(line)
        if isinstance(answer, str):
            raise WorkbenchError(answer)
        return answer

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


def _serve(workspace: Path) -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a stage prints is no answer
    for line in sys.stdin:
        wish, asked, *rest = json.loads(line)
        try:
            with History(workspace, patience=5) as history:
                if wish == "respond":
                    answer: object = respond(history, [Responder(*each) for each in asked], *rest)
                else:
                    answer = preview(history, [Trial(*each) for each in asked], *rest)
        except (WorkbenchError, OSError) as error:
            answer = str(error)
        except Exception as error:
            command = f"{asked[0][0]} --input -" if wish == "respond" else "samples RUN --seed 1"
            answer = f"{error!r} in the preview; `workbench {command}` shows where."
        print(json.dumps(answer, default=vars), file=answers, flush=True)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))

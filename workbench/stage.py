"""The plugin seam: stages, the context they run in, and the plugin that offers them.

Declarations import nothing heavy. They name their work as `"module:function"`, which is imported
only in the process that does it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from workbench.records import Samples, Scored, Table
from workbench.settings import Source, setting


class Stopped(BaseException):
    """Ends a run in the state `stopped`, from which it can be resumed."""


class Context(Protocol):
    """What a running stage may use. Reports never wait for the database; prints go to the log."""

    folder: Path
    """The run's own folder, for everything that it writes."""
    device: str
    """`cpu` or `cuda`."""
    threads: int
    """The cores reserved for the run. OpenMP, BLAS and numba are already held to this."""
    stop_requested: bool
    """A resumable stage polls this, saves and raises `Stopped`. Others are interrupted."""
    finish_requested: bool
    """Someone wants the best result so far. See `Stage.finishes_early`."""

    def main_file(self, name: str) -> Path:
        """Declare the file that `--output` copies and later stages get; return its path."""

    def progress(self, done: float, total: float, note: str = "") -> None:
        """Say how far the run is. Cheap enough to call at every step."""

    def metric(self, name: str, step: int, value: float) -> None:
        """Add a point to a curve. `valid_ppl/ug` is the panel `ug` of the metric `valid_ppl`."""

    def rewind(self, step: int) -> None:
        """Forget the points after `step`, on resuming from a checkpoint."""

    def record(self, name: str, record: Samples | Table | Scored) -> None:
        """Store something for the host to draw, replacing any record of that kind and name."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One kind of work. It becomes a command, a recipe step and a form."""

    name: str
    help: str
    settings: type
    """A frozen, keyword-only dataclass of `setting` and `source` fields."""
    makes: str
    """The kind of its output, by which other stages accept it as an input."""
    run: str
    """`function(settings, context) -> results`, a mapping that JSON can hold."""
    version: int = 1
    """Raise it when the same settings and inputs begin to give another result."""
    resolve: Callable[[Any], Any] | None = None
    """Return the settings with derived defaults filled in, or raise `ConfigError`; read no file."""
    check: Callable[[Any], None] | None = None
    """Inspect the inputs of a new run before anything is queued; raise a `WorkbenchError`."""
    uses_gpu: bool = False
    """It gets one GPU or, if it has a setting named `devices`, that many."""
    resumable: bool = False
    """It goes on from what it saved under `checkpoints/`, which `gc` deletes once it is done.

    Other stages start again in an empty folder.
    """
    finishes_early: bool = False
    """It polls `finish_requested`, wraps up, and has `"finished_early": True` in its results."""
    preview: str | None = None
    """`function(settings, seed, text) -> Samples`, of a typed sentence or, for `None`, of any."""
    preview_settings: tuple[str, ...] = ()
    """The settings that the preview lets people change. Its inputs must be among them.

    A required choice that is left blank is previewed once for each of its values.
    """
    respond: str | None = None
    """`function(settings, text) -> Token`: its output for one typed line, with no run recorded.

    Such a stage also prints its main file when it is given `-`, standard input, for a file.
    """


class Host(Protocol):
    """What a plugin's command may use."""

    workspace: Path

    def call(self, *arguments: str) -> int:
        """Run a `workbench` command in this process and return its exit status."""

    def find(self, run: str) -> Source:
        """The run with this id or name, as a stage would get it."""


@dataclass(frozen=True, kw_only=True)
class Command:
    """A command that is not recorded as a run."""

    name: str
    help: str
    settings: type
    run: str
    """`function(settings, host) -> exit status`."""
    positional: tuple[str, ...] = ()
    """The settings that are typed without a flag."""
    adds_runs: bool = False
    """`run` is instead `function(settings, runs, named) -> Addition`, and the TUI has a form.

    The settings are an `AdditionSettings`. `named` are the `Source`s of the runs that those name
    one by one. `runs` has these, all made from them, and the experiments' runs, oldest first.
    """


@dataclass(frozen=True, kw_only=True)
class AdditionSettings:
    runs: tuple[str, ...] = setting(help="an experiment's name, or runs", metavar="RUN")
    detach: bool = setting(False, help="queue the work for a background worker and return at once")
    json: bool = setting(False, help="print JSON alone on standard output")


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """A run to add. It stands beside the run `beside` in an experiment, while that one is in it."""

    stage: str
    values: Mapping[str, Any]
    """An input is a path, a `Source` or an earlier `Request`, or a list of several."""
    beside: Source
    suffix: str = ""
    """Its step is called as that of `beside`, followed by this."""
    reported: tuple[str, ...] = ()
    """The keys of those of its results that are printed at the end."""


@dataclass(frozen=True)
class Addition:
    """Runs to add, each after its inputs. In an experiment their steps are `NAME/STEP`."""

    name: str
    requests: Sequence[Request]
    note: str = ""


@dataclass(frozen=True)
class Finding:
    """A line of `workbench doctor`. What is `absent` is optional; a `problem` fails the command."""

    subject: str
    state: Literal["ok", "absent", "warning", "problem"]
    detail: str
    remedy: str = ""


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """How `compare` takes a file of translations."""

    read: str
    """`function(path) -> lines`."""
    score: str
    """`function(lines, like: Scored) -> Scored`, on the same references and in the same way."""


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """The object behind an entry point of the group `workbench.plugins`."""

    stages: tuple[Stage, ...] = ()
    commands: tuple[Command, ...] = ()
    recipes: Mapping[str, Path] = field(default_factory=dict)
    checks: tuple[str, ...] = ()
    """Each a `function() -> findings`, for `workbench doctor`."""
    reports: tuple[str, ...] = ()
    """Each a `function(entries) -> exhibits`, for `workbench report`. See `workbench.exhibits`."""
    scorer: Scorer | None = None

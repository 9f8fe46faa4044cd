"""The host's own commands, declared as a plugin's would be."""

from dataclasses import dataclass
from typing import Literal

from workbench.cli import view_commands
from workbench.history.model import Status
from workbench.settings import setting
from workbench.stage import Command
from workbench.views.launch_options import LaunchOptions

_RUN = "a run's id or name"
_JSON = "print JSON alone on standard output"
_DETACH = "queue the work for a background worker and return at once"


@dataclass(frozen=True, kw_only=True)
class StageOptions(LaunchOptions):
    """What every stage's command takes besides the stage's settings."""

    output: str | None = setting(None, help="copy the main file here; - prints it", metavar="PATH")
    detach: bool = setting(False, help=_DETACH)
    json: bool = setting(False, help=_JSON)


@dataclass(frozen=True, kw_only=True)
class Submitting:
    dry_run: bool = setting(False, help="list the runs and why each is new, but queue nothing")
    detach: bool = setting(False, help=_DETACH)
    stop_superseded: bool = setting(False, help="stop the runs that this revision leaves behind")
    json: bool = setting(False, help=_JSON)


@dataclass(frozen=True, kw_only=True)
class RunRecipe(Submitting):
    recipe: str = setting(help="a TOML file, or the name of a built-in recipe", metavar="RECIPE")
    set: tuple[str, ...] = setting(
        (), help="change a step's setting, or a parameter with NAME=VALUE", metavar="STEP.KEY=VALUE"
    )
    force: bool = setting(False, help="make new runs even where finished ones match")
    upgrade: Literal["keep", "redo"] | None = setting(
        None, help="what to do with finished runs that only an upgrade has outdated"
    )


@dataclass(frozen=True, kw_only=True)
class Clone(Submitting):
    run: str = setting(help=_RUN, metavar="RUN")
    set: tuple[str, ...] = setting(help="the settings to change in the run", metavar="KEY=VALUE")
    name: str | None = setting(None, help="the name of the new experiment", metavar="NAME")


@dataclass(frozen=True, kw_only=True)
class Work:
    drain: bool = setting(False, help="leave when nothing can run")
    cores: int | None = setting(None, help="cores to share among runs (default: all)", minimum=1)


@dataclass(frozen=True, kw_only=True)
class Listing:
    json: bool = setting(False, help="print a list of objects")
    csv: bool = setting(False, help="print CSV")


@dataclass(frozen=True, kw_only=True)
class ListRuns(Listing):
    stage: tuple[str, ...] = setting((), help="only these stages", metavar="STAGE")
    status: tuple[Status, ...] = setting((), help="only these states", metavar="STATE")
    experiment: str | None = setting(None, help="only this experiment's", metavar="NAME")
    tag: tuple[str, ...] = setting((), help="only runs with all of these tags", metavar="TAG")
    since: str | None = setting(None, help="made from this date, or age such as 3d", metavar="TIME")
    until: str | None = setting(None, help="made up to this date or age", metavar="TIME")
    where: tuple[str, ...] = setting(
        (), help="conditions on settings and results, such as 'bleu>20'", metavar="CONDITION"
    )
    sort: str = setting("id", help="a column, setting or result to order by", metavar="KEY")
    reverse: bool = setting(False, help="largest first")
    columns: tuple[str, ...] = setting((), help="the keys to show", metavar="KEY")
    limit: int | None = setting(
        None, help="show this many, or all with 0 (default: 50 in a table, else all)", minimum=0
    )


@dataclass(frozen=True, kw_only=True)
class Query(Listing):
    sql: str = setting(help="one statement that reads", metavar="SQL")


@dataclass(frozen=True, kw_only=True)
class OneRun:
    run: str = setting(help=_RUN, metavar="RUN")
    json: bool = setting(False, help=_JSON)


@dataclass(frozen=True, kw_only=True)
class Logs:
    run: str = setting(help=_RUN, metavar="RUN")
    follow: bool = setting(False, help="keep printing until the run ends")


@dataclass(frozen=True, kw_only=True)
class Target:
    run: str = setting(help=f"{_RUN}, or an experiment's name", metavar="RUN")


@dataclass(frozen=True, kw_only=True)
class Control(Target):
    detach: bool = setting(False, help="return without waiting for the end")
    json: bool = setting(False, help=_JSON)


@dataclass(frozen=True, kw_only=True)
class Stop(Control):
    superseded: bool = setting(False, help="only what the experiment's revisions have left behind")


@dataclass(frozen=True, kw_only=True)
class Resume(Control):
    changed_code: bool = setting(False, help="go on under your code as it has since been edited")
    original_code: bool = setting(False, help="go on under your code as it was when queued")


@dataclass(frozen=True, kw_only=True)
class Remove:
    runs: tuple[str, ...] = setting(help="ids or names", metavar="RUN")
    cascade: bool = setting(False, help="also delete all that was made from them, if you agree")
    yes: bool = setting(False, help="with --cascade, delete without asking")
    json: bool = setting(False, help=_JSON)


@dataclass(frozen=True, kw_only=True)
class Label(OneRun):
    name: str | None = setting(None, help="a new name", metavar="NAME")
    tag: tuple[str, ...] = setting((), help="tags to add", metavar="TAG")
    untag: tuple[str, ...] = setting((), help="tags to take off", metavar="TAG")
    note: str | None = setting(None, help="a note, in place of the old one")


@dataclass(frozen=True, kw_only=True)
class Collect:
    yes: bool = setting(False, help="delete without asking")


@dataclass(frozen=True, kw_only=True)
class Gpus(Listing):
    allow: str | None = setting(None, help="indices such as 0,1, or all or none", metavar="GPUS")


@dataclass(frozen=True, kw_only=True)
class Configure:
    key: str | None = setting(None, help="local-workers or notify", metavar="KEY")
    value: str | None = setting(None, help="its new value", metavar="VALUE")


@dataclass(frozen=True, kw_only=True)
class Doctor:
    json: bool = setting(False, help=_JSON)


@dataclass(frozen=True, kw_only=True)
class Completion:
    shell: Literal["bash", "zsh", "fish"] = setting(help="the shell to print a script for")
    line: str | None = setting(None, help="print what may complete this line, as the script asks")


def _command(name: str, settings: type, run: str, help: str, *positional: str) -> Command:
    return Command(
        name=name, help=help, settings=settings, run=f"workbench.cli.{run}", positional=positional
    )


COMMANDS: tuple[Command, ...] = (
    _command("run", RunRecipe, "submitting:run_recipe", "Queue a recipe and follow it.", "recipe"),
    _command("clone", Clone, "submitting:clone", "Redo a run and those made from it.", "run"),
    _command("worker", Work, "controlling:work", "Execute queued runs, with no screen."),
    _command("runs", ListRuns, "reading:list_runs", "List runs."),
    _command("show", OneRun, "reading:show", "Show a run's state, settings and results.", "run"),
    _command("logs", Logs, "reading:logs", "Print a run's log.", "run"),
    _command("query", Query, "reading:query", "Ask the history a question in SQL.", "sql"),
    *view_commands.COMMANDS,
    _command("stop", Stop, "controlling:stop", "Save and stop a run or experiment.", "run"),
    _command("resume", Resume, "controlling:resume", "Go on with a run or experiment.", "run"),
    _command("finish", Control, "controlling:finish", "End training with its best so far.", "run"),
    _command("front", Target, "controlling:front", "Move runs to the front of the queue.", "run"),
    _command("label", Label, "controlling:label", "Rename, tag or annotate a run.", "run"),
    _command("rm", Remove, "deleting:remove", "Delete runs and their folders.", "runs"),
    _command("gc", Collect, "deleting:collect", "Free the checkpoints of finished runs."),
    _command("gpus", Gpus, "configuring:gpus", "List or change the GPUs that runs use.", "allow"),
    _command("config", Configure, "configuring:config", "Set up the workspace.", "key", "value"),
    _command("doctor", Doctor, "doctor:doctor", "Check the devices, workspace and optional parts."),
    _command("completion", Completion, "completion:completion", "Set up the Tab key.", "shell"),
)

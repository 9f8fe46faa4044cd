"""The `workbench` program: finds the command, reads its flags and reports its errors."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from workbench.cli.commands import COMMANDS, StageOptions
from workbench.cli.parser import Parser
from workbench.errors import ConfigError, WorkbenchError, suggest
from workbench.history.database import History, workspace_folder
from workbench.settings import Source, convert, describe
from workbench.stage import Stage
from workbench.views.launch_options import split_off, stage_fields
from workbench.views.text import clean


@dataclass
class CommandLine:
    """The `Host` that commands get."""

    workspace: Path

    def call(self, *arguments: str) -> int:
        name, *words = arguments
        command = next((command for command in COMMANDS if command.name == name), None)
        if command is None:
            from workbench.plugins import registry  # the host's own commands need no plugin

            plugins = registry()
            if name in plugins.stages:
                return self._call_stage(plugins.stages[name], words)
            if name not in plugins.commands:
                known = [
                    *(command.name for command in COMMANDS),
                    *plugins.stages,
                    *plugins.commands,
                ]
                raise ConfigError(
                    f"there is no command '{name}'; {suggest(name, known)}{plugins.disabled()}"
                )
            command = plugins.commands[name]
        parser = Parser(name, command.help, describe(command.settings).values(), command.positional)
        if command.adds_runs:
            from workbench.cli.adding import add_runs

            return add_runs(command, parser.read(words), self)
        settings = command.settings(**convert(command.settings, parser.read(words)))
        return resolve_name(command.run)(settings, self) or 0

    def find(self, run: str) -> Source:
        from workbench.history import runs
        from workbench.history.sources import Sources

        with History(self.workspace) as history:
            return Sources(history).of(runs.get(history, run))

    def _call_stage(self, stage: Stage, words: Sequence[str]) -> int:
        values = Parser(stage.name, stage.help, stage_fields(stage, StageOptions)).read(words)
        from workbench.cli.launching import run_stage

        return run_stage(stage, *split_off(StageOptions, values), self)


def overview() -> str:
    from workbench.plugins import registry

    plugins = registry()
    sections = {
        "Commands": [(c.name, c.help) for c in (*plugins.commands.values(), *COMMANDS)],
        "Stages": [(stage.name, stage.help) for stage in plugins.stages.values()],
        "Disabled plugins": list(plugins.broken.items()),
    }
    lines = [
        "usage: workbench [COMMAND ...]",
        "",
        "A workbench for low-resource translation experiments. With no command, it opens the TUI.",
        "The workspace is the current folder, or WORKBENCH_HOME. Each command has its own --help.",
    ]
    for title, entries in sections.items():
        if entries:
            lines += ["", f"{title}:", *(f"  {name:<11} {text}" for name, text in entries)]
    return clean("\n".join([*lines, "", f"Recipes: {', '.join(plugins.recipes)}"]))


def _dispatch(arguments: Sequence[str]) -> int:
    if not arguments:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise ConfigError("the TUI needs a terminal; use `ssh -t`, or see `workbench --help`.")
        gc.disable()  # until the first screen is up; starting makes little garbage
        from workbench.tui.app import run

        run(workspace_folder())
    elif arguments[0] in ("-h", "--help", "help"):
        print(overview())
    elif arguments[0] == "--version":
        from importlib.metadata import version

        print("nmt-workbench", version("nmt-workbench"))
    else:
        return CommandLine(workspace_folder()).call(*arguments)
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    # Collecting took a third of a second of each numba stage: while importing, and at the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        status = _dispatch(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (WorkbenchError, OSError) as error:
        with suppress(OSError):
            print(f"workbench: {clean(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, ConfigError) else 1

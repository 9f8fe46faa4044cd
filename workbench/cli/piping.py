"""`-` in the place of a file that a stage reads."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from workbench.cli.printing import say
from workbench.errors import ConfigError
from workbench.history import piped
from workbench.history.database import History
from workbench.settings import describe
from workbench.stage import Stage


@contextmanager
def standard_input(
    history: History, stage: Stage, given: Mapping[str, Any]
) -> Iterator[dict[str, str]]:
    """The setting that is `-`, if any, with the file in which standard input has been saved."""
    fields = describe(stage.settings)
    asking = [name for name in given if fields[name].files and given[name] in ("-", ["-"])]
    if not asking:
        yield {}
        return
    if len(asking) > 1:
        flags = " and ".join(fields[name].flag for name in asking)
        raise ConfigError(f"{flags} cannot all read standard input; give - to only one.")
    if sys.stdin.isatty():
        say("Type the text, and then Ctrl-D on a line of its own.")
    path = piped.save(history, sys.stdin.buffer)
    try:
        yield {asking[0]: str(path)}
    finally:
        piped.release(history, [path])

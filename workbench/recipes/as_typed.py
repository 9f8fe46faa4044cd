"""Values as a person would type them, and the fewest that ask for a run again."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from workbench.errors import WorkbenchError
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.sources import Sources, build_settings, given_values
from workbench.settings import describe
from workbench.stage import Stage


def words(value: Any) -> list[str]:
    """A value as it is typed."""
    items = value if isinstance(value, list | tuple) else [value]
    return [str(item).lower() if isinstance(item, bool) else str(item) for item in items]


def asked_for(history: History, stage: Stage, run: Run) -> dict[str, Any]:
    """The run's values, less the defaults and what the stage derives from the others.

    A copy of an XLM run that is switched to MASS thus gets the masking rate of MASS.
    """
    fields = describe(stage.settings)
    given = {name: value for name, value in given_values(history, run).items() if name in fields}
    upstream = Sources(history).of(run).run
    if upstream is None or run.stage_version != stage.version:
        return given
    resolve = stage.resolve or (lambda settings: settings)
    with suppress(TypeError, KeyError):  # the stage has gained or lost a setting since
        whole = fewer = build_settings(stage.settings, upstream.settings, upstream.inputs)
        for name in reversed(list(fields)):
            if name in given and not (fields[name].required or fields[name].is_input):
                without = replace(fewer, **{name: fields[name].default})
                with suppress(WorkbenchError):
                    if resolve(without) == whole:
                        fewer = without
                        del given[name]
    return given

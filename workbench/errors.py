"""Errors that a person can act on. Each message gives the cause and the remedy."""

from collections.abc import Iterable


class WorkbenchError(Exception):
    """Shown as its message alone. Any other exception is a bug and keeps its traceback."""


class ConfigError(WorkbenchError):
    """A setting, recipe or command is wrong."""


class DataError(WorkbenchError):
    """A file is missing, damaged or not what the stage needs."""


class PluginError(WorkbenchError):
    """A plugin is missing or cannot be loaded."""


class DeviceBusy(WorkbenchError):
    """The GPU's memory ran out, perhaps to others. The run is queued again, a few times."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else all of them."""
    from difflib import get_close_matches

    names = sorted(known)
    if close := get_close_matches(word, names, n=1):
        return f"did you mean '{close[0]}'?"
    return f"choose from {', '.join(names)}." if names else "there are none."

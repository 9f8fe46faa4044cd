"""A workspace's own settings, which every process reads anew when it needs them."""

from workbench.errors import ConfigError, suggest
from workbench.history.database import History

LOCAL_WORKERS, NOTIFY = "local-workers", "notify"
HELP = {
    LOCAL_WORKERS: "on, or off to leave all work to workers that you start yourself",
    NOTIFY: "a shell command to run when an experiment ends or fails",
}
_DEFAULTS = {LOCAL_WORKERS: "on"}


def get(history: History, key: str) -> str:
    rows = history.read("SELECT value FROM preferences WHERE key = ?", [key])
    return rows[0][0] if rows else _DEFAULTS.get(key, "")


def put(history: History, key: str, value: str) -> None:
    with history.writing(create=True) as db:
        db.execute("REPLACE INTO preferences VALUES (?, ?)", [key, value])


def check(key: str, value: str | None = None) -> None:
    """Refuse a key or value that a person has mistyped."""
    if key not in HELP:
        raise ConfigError(f"a workspace has no setting '{key}'; {suggest(key, HELP)}")
    if key == LOCAL_WORKERS and value not in (None, "on", "off"):
        raise ConfigError(f"{key} cannot be '{value}'; choose on or off.")


def works_locally(history: History) -> bool:
    return get(history, LOCAL_WORKERS) == "on"

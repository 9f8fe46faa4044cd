"""A run's records, read as a view needs them: one that is gone or damaged is simply absent."""

from workbench import records
from workbench.history.model import Run
from workbench.records import Record


def load(run: Run, kind: type[Record], name: str) -> Record | None:
    try:
        return records.load(run.folder, kind, name)
    except OSError, ValueError, TypeError, KeyError:
        return None


def load_all(run: Run, kind: type[Record]) -> dict[str, Record]:
    found = {name: load(run, kind, name) for name in records.names(run.folder, kind)}
    return {name: record for name, record in found.items() if record is not None}

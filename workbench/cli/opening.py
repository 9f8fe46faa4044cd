"""The history, as every command opens it."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.history.database import History
from workbench.stage import Host
from workbench.workers.liveness import reconcile


@contextmanager
def opened(host: Host) -> Iterator[History]:
    """The workspace's history, with its states true."""
    with History(host.workspace) as history:
        reconcile(history)
        yield history

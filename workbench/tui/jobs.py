"""Blocking work, kept off the event loop."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from textual.dom import DOMNode

from workbench.errors import WorkbenchError
from workbench.history.database import History
from workbench.views.text import clean

if TYPE_CHECKING:
    from workbench.tui.app import Workbench

READ_PATIENCE = 0.5
WRITE_PATIENCE = 5.0
Result = TypeVar("Result")
Failed = Callable[[Exception], object]


def app_of(node: DOMNode) -> "Workbench":
    return cast("Workbench", node.app)


def _with_history(workspace: Path, patience: float, work: Callable[[History], Result]) -> Result:
    with History(workspace, patience) as history:
        return work(history)


async def _run(
    node: DOMNode,
    patience: float,
    work: Callable[[History], Result],
    then: Callable[[Result], object],
    failed: Failed | None,
) -> None:
    app = app_of(node)
    try:
        result = await asyncio.to_thread(_with_history, app.workspace, patience, work)
    except (WorkbenchError, OSError) as error:
        if node.is_attached:
            (failed or app.complain)(error)
    else:
        if node.is_attached:
            then(result)


def perform(
    node: DOMNode,
    work: Callable[[History], Result],
    then: Callable[[Result], object],
    failed: Failed | None = None,
) -> None:
    """Do something once, in a thread. An error is shown as a notice unless `failed` takes it."""
    node.run_worker(_run(node, WRITE_PATIENCE, work, then, failed))


class Reader:
    """Reads for one widget, a request at a time. A waiting request gives way to a newer one."""

    def __init__(self, node: DOMNode) -> None:
        self._node = node
        self._waiting: tuple[Any, Any, Failed | None] | None = None
        self.busy = False

    def ask(
        self,
        work: Callable[[History], Result],
        then: Callable[[Result], object],
        failed: Failed | None = None,
    ) -> None:
        self._waiting = work, then, failed
        if not self.busy:
            self.busy = True
            self._node.run_worker(self._drain)

    async def _drain(self) -> None:
        while request := self._waiting:
            self._waiting = None
            await _run(self._node, READ_PATIENCE, *request)
        self.busy = False


def explain(error: Exception) -> str:
    return clean(str(error))

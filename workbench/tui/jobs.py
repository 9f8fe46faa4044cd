"""Blocking work, kept off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any, cast

from textual.dom import DOMNode

from workbench.errors import WorkbenchError
from workbench.history.database import History
from workbench.views.text import clean
lazy from workbench.tui.app import Workbench

READ_PATIENCE = 0.5
WRITE_PATIENCE = 5.0
_EXPECTED = (WorkbenchError, OSError)
Failed = Callable[[Exception], object]


def app_of(node: DOMNode) -> Workbench:
    return cast("Workbench", node.app)


def _in_thread[Result](
    workspace: Path, work: Callable[[History], Result], *, writes: bool
) -> asyncio.Future[Result]:
    """Quitting waits for a thread that writes, but not for one that only reads."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def execute() -> None:
        try:
            with History(workspace, WRITE_PATIENCE if writes else READ_PATIENCE) as history:
                future.set_result(work(history))
        except Exception as error:
            future.set_exception(error)

    Thread(target=execute, daemon=not writes).start()
    return asyncio.wrap_future(future)


async def _run[Result](
    node: DOMNode,
    work: Callable[[History], Result],
    then: Callable[[Result], object],
    failed: Failed | None,
    *,
    writes: bool = False,
) -> None:
    app = app_of(node)
    try:
        result = await _in_thread(app.workspace, work, writes=writes)
    except Exception as error:
        if not isinstance(error, _EXPECTED) and not app.bugs:
            app.bugs.append(error)
        if node.is_attached:
            (failed or app.complain)(error)
    else:
        if node.is_attached:
            then(result)


def start(node: DOMNode, work: Callable[[], Any], replacing: str = "") -> None:
    """The work ends with the node, or when other work replaces it."""
    node.run_worker(work, group=replacing or "default", exclusive=bool(replacing))


def perform[Result](
    node: DOMNode,
    work: Callable[[History], Result],
    then: Callable[[Result], object],
    failed: Failed | None = None,
) -> None:
    """Do something once, in a thread. An error is shown as a notice unless `failed` takes it."""
    start(node, partial(_run, node, work, then, failed, writes=True))


class Reader:
    """Reads for one widget, a request at a time. A waiting request gives way to a newer one."""

    def __init__(self, node: DOMNode) -> None:
        self._node = node
        self._waiting: tuple[Any, Any, Failed | None] | None = None
        self.busy = False

    def ask[Result](
        self,
        work: Callable[[History], Result],
        then: Callable[[Result], object],
        failed: Failed | None = None,
    ) -> None:
        self._waiting = work, then, failed
        if not self.busy:
            self.busy = True
            start(self._node, self._drain)

    async def _drain(self) -> None:
        while request := self._waiting:
            self._waiting = None
            await _run(self._node, *request)
        self.busy = False


def after_pause(node: DOMNode, seconds: float, then: Callable[[], object]) -> None:
    """Call once the node has not asked for this for a while, as when typing stops."""

    async def wait() -> None:
        await asyncio.sleep(seconds)
        then()

    start(node, wait, replacing="pause")


def explain(error: Exception) -> str:
    if isinstance(error, _EXPECTED):
        return clean(str(error))
    return clean(f"A bug: {error!r}. Its traceback is printed when you quit.")

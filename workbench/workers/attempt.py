"""One attempt at a claimed run, in this process: from checking its inputs to its last event."""

import errno
import json
import os
import platform
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pkgutil import resolve_name
from typing import Any

from workbench.errors import DeviceBusy, PluginError, WorkbenchError
from workbench.files import members, remove_partials, remove_tree
from workbench.history import code, events, queue
from workbench.history.database import History
from workbench.history.model import Run
from workbench.history.queue import Slot
from workbench.history.sources import Sources, build_settings
from workbench.plugins import registry
from workbench.settings import Source
from workbench.stage import Stopped
from workbench.workers import devices, liveness
from workbench.workers.context import RunContext
from workbench.workers.inputs import Inputs

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
BALLAST_BYTES = 1 << 18
"""Held from the start and given up at the end, so that a full disk has room for the cause."""
MAX_COLLISIONS = 3
"""How often a run is queued again because its GPU's memory ran out."""
_QUEUED_AGAIN: dict[str, Any] = {"status": "queued", "finished": None}


def claim(history: History, run: Run, slot: Slot) -> tuple[Run, int] | None:
    """Lock a queued run and mark it running. Returns it and the lock, or None if another has it.

    Call it inside the transaction that chose the slot.
    """
    lock = liveness.take_lock(run.state_file("lock"))
    if lock is None:
        return None
    try:
        if claimed := queue.claim(history, run, slot):
            for request in ("stop", "requeue"):
                run.state_file(request).unlink(missing_ok=True)
            events.begin(claimed)
            return claimed, lock
    except BaseException:
        os.close(lock)
        raise
    os.close(lock)
    return None


class Attempt:
    """Executes a run. `worker` is the process whose death ends it, if a worker started it."""

    def __init__(self, history: History, run: Run, lock: int, worker: int | None = None) -> None:
        self.history, self.run, self.lock, self.worker = history, run, lock, worker
        self.log = events.EventLog(run)
        self.context = RunContext(run, self.log)
        self._saves_itself = False
        self._orphaned = False
        self._over = threading.Event()

    def execute(self) -> None:
        os.environ.update(devices.environment(self.run))
        os.register_at_fork(after_in_child=self._leave_to_parent)
        self.log.add("columns", pid=os.getpid())
        for watch in (self._watch, self._report):
            threading.Thread(target=watch, daemon=True).start()
        with self._signals_handled():
            ending = self._outcome()
            self._over.set()
            self.run.state_file("ballast").unlink(missing_ok=True)
            finished = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime())
            if self.run.gives_way and ending["status"] != "done":
                ending = _QUEUED_AGAIN
            self.log.add("columns", **{"finished": finished, "seconds_left": None, **ending})
            self.log.sync()
        with self.history.patient(1), suppress(WorkbenchError):  # or whoever looks next does it
            events.ingest(self.history, self.run)

    def _outcome(self) -> dict[str, Any]:
        resume = f"`workbench resume {self.run.id}`"
        try:
            try:
                results = json.dumps(self._work(), ensure_ascii=False, allow_nan=False)
            finally:
                self._over.set()
        except Stopped, KeyboardInterrupt:
            if self._orphaned:
                return {"status": "lost", "cause": f"its worker vanished; go on with {resume}."}
            return {"status": "stopped"}
        except DeviceBusy as error:
            if self.context.stop_requested:
                return {"status": "stopped"}
            if self.run.collisions < MAX_COLLISIONS:
                print("The GPU's memory ran out, so the run is queued again.", file=sys.stderr)
                return _QUEUED_AGAIN | {"collisions": self.run.collisions + 1}
            cause = f"after {MAX_COLLISIONS + 1} tries, {error}"
        except WorkbenchError as error:
            cause = str(error)
        except (Exception, SystemExit) as error:
            self.run.state_file("ballast").unlink(missing_ok=True)
            with suppress(OSError):
                traceback.print_exc()
            cause = _explain(error, self.run, resume)
        else:
            return {"status": "done", "results": results, "progress": 1, "progress_note": None}
        with suppress(OSError):
            print(cause, file=sys.stderr)
        return {"status": "failed", "cause": cause}

    def _work(self) -> Mapping[str, Any]:
        run = self.run
        run.state_file("ballast").write_bytes(os.urandom(BALLAST_BYTES))
        stage = registry().stage(run.stage)
        if stage.version != run.stage_version:
            raise PluginError(
                f"{stage.name} has changed since the run was queued; ask for it anew."
            )
        upstream = Sources(self.history).of(run).run
        assert upstream
        if stage.resumable:
            remove_partials(run.folder)
        else:
            self._start_afresh()
        given = {name: tuple(map(self._held, found)) for name, found in upstream.inputs.items()}
        inputs = Inputs(source for found in given.values() for source in found)
        inputs.verify()
        settings = build_settings(stage.settings, run.settings, given)
        if stage.check:
            stage.check(settings)
        work = resolve_name(stage.run)
        self.log.add("columns", versions=json.dumps(_versions()))
        self._saves_itself = stage.resumable
        results = work(settings, self.context)
        self._saves_itself = True  # the work is done, and too near the end to give up
        inputs.verify()
        for path in members(run.folder):  # a power cut must not leave a finished run half on disk
            with suppress(FileNotFoundError), path.open("rb") as written:
                os.fsync(written.fileno())
        return results or {}

    def _held(self, source: Source) -> Source:
        """Code is read from a copy, so that its author can go on editing."""
        if code.is_code(source):
            return replace(source, path=code.write_copy(self.history, self.run, source))
        return source

    def _start_afresh(self) -> None:
        if self.run.attempt > 1:
            self.context.rewind(-1)
        for entry in self.run.folder.iterdir():
            if entry not in (self.run.log, self.run.state_file("lock").parent):
                remove_tree(entry)

    @contextmanager
    def _signals_handled(self) -> Iterator[None]:
        # A signal that is ignored, as SIGHUP is under nohup, stays so. SIGTERM is our own means.
        usual = {number: signal.getsignal(number) for number in STOP_SIGNALS}
        for number, handler in usual.items():
            if handler != signal.SIG_IGN or number == signal.SIGTERM:
                signal.signal(number, self._on_signal)
        try:
            yield
        finally:
            for number, handler in usual.items():
                signal.signal(number, handler)

    def _on_signal(self, number: int, frame: object) -> None:
        insists = self.context.stop_requested and number == signal.SIGINT
        first = not self.context.stop_requested
        self.context.stop_requested = True
        if not self._over.is_set() and (insists or (first and not self._saves_itself)):
            raise Stopped

    def _leave_to_parent(self) -> None:
        """A forked helper must neither keep the run looking alive nor take its signals."""
        with suppress(OSError):
            os.close(self.lock)
        self.lock = -1
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def _watch(self) -> None:
        """Beat, and pass on a request to stop or finish. Never touches the database."""
        last_beat = -float(liveness.HEARTBEAT_SECONDS)
        while not self._over.wait(0.2):
            if time.monotonic() - last_beat >= liveness.HEARTBEAT_SECONDS:
                last_beat = time.monotonic()
                liveness.beat(self.run.state_file("heartbeat"))
            self.context.finish_requested = self.run.finish_requested
            if not self.context.stop_requested:
                self._orphaned = self.worker is not None and os.getppid() != self.worker
                asked = self.run.gives_way or os.access(self.run.state_file("stop"), os.F_OK)
                if self._orphaned or asked:
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    def _report(self) -> None:
        """Copy events into the database, less often while that is crowded or slow."""
        pause = 1.0
        with History(self.history.workspace, patience=0.2) as history:
            while not self._over.wait(pause):
                self.log.sync()
                started = time.monotonic()
                with suppress(WorkbenchError, OSError):
                    if history.exists and not events.ingest(history, self.run):
                        # It was taken for lost and given to another; two must never write.
                        os._exit(1)
                pause = min(10, max(1, 30 * (time.monotonic() - started)))


def _explain(error: BaseException, run: Run, resume: str) -> str:
    full = (errno.ENOSPC, errno.EDQUOT)
    # Libraries that write from native code give the system's words but not its number.
    if any(os.strerror(number) in str(error) for number in full):
        return f"the disk is full; free some space (try `workbench gc`), then {resume}."
    if isinstance(error, MemoryError):
        return f"out of memory; free some and {resume}, or ask for a smaller run."
    text = " ".join(str(error).split())[:300]
    return f"{type(error).__name__}: {text}; the traceback is in `workbench logs {run.id}`."


def _versions() -> dict[str, str]:
    """Of Python, the workbench and the libraries that the stage has loaded."""
    found = {"python": platform.python_version(), "nmt-workbench": version("nmt-workbench")}
    loaded = {name.partition(".")[0] for name in list(sys.modules)} - sys.stdlib_module_names
    for name in sorted(loaded):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found

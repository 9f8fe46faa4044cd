"""A worker: claims the runs that are ready, and gives each a process and a device."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbench.history import queue, runs
from workbench.history.database import History, Unavailable
from workbench.history.model import Run
from workbench.workers import allowance, announcing, attempt, devices, liveness


def presence_folder(history: History) -> Path:
    """Where each of this host's workers holds a `.lock` file for as long as it takes work.

    One that stays when the queue is empty also keeps a `.beat` file fresh, for other hosts to see.
    """
    return history.workspace / "runs" / ".workers" / liveness.this_host()


def has_work(history: History) -> bool:
    """Whether anything in the queue can run on this host, now or when a running run ends."""
    if not queue.has(history, "queued"):
        return any(run.gives_way for run in runs.with_status(history, "running"))
    if queue.has(history, "running"):
        return True
    machine = devices.Machine([], devices.gpus(), devices.cores())
    return any(map(machine.can_ever_run, queue.ready(history)))


@dataclass
class Child:
    """A run's process. The worker shares its lock, so that it is first to say how it died."""

    run: Run
    lock: int
    process: subprocess.Popen[bytes]

    def has_ended(self) -> bool:
        if self.process.returncode is None:
            if not os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                return False
            # Until it is reaped its id cannot be reused, so this group is surely its helpers.
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        return True

    def ending(self) -> tuple[str, str]:
        """The cause and state, should the process have left no word of its own."""
        code, run_id = self.process.returncode, self.run.id
        resume = f"go on with `workbench resume {run_id}`."
        if -code == signal.SIGKILL:
            return f"its process was killed, by someone or for lack of memory; {resume}", "lost"
        if -code in attempt.STOP_SIGNALS:
            return resume, "stopped"
        if code == 0:
            return f"it could not record how it ended; check the free space, and {resume}", "failed"
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return f"its process crashed ({how}); see `workbench logs {run_id}`.", "failed"


class Worker:
    def __init__(self, history: History, cores: int | None = None) -> None:
        self.history = history
        self.cores = cores or devices.cores()
        self.children: list[Child] = []
        self.leaving = False
        self._preempted = False
        self._unannounced: list[Run] = []
        self._presence = presence_folder(history) / f"{os.getpid()}.lock"

    def serve(self, drain: bool) -> None:
        """Work until told to leave or, with `drain`, until nothing can run."""
        for number in attempt.STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._leave)
        while not self.leaving:
            lock = self._announce()
            while self._turn() or not (drain or self.leaving):
                if not (drain or self.leaving):
                    liveness.beat(self._presence.with_suffix(".beat"))
                self._pause()
            self._withdraw()
            os.close(lock)
            # Whoever queued a run just now saw this worker alive, and started no other.
            self.leaving = self.leaving or not has_work(self.history)

    def _announce(self) -> int:
        # Locked before it has its name, lest it be cleared away as a dead worker's.
        unnamed = self._presence.with_suffix(".new")
        lock = liveness.take_lock(unnamed)
        assert lock is not None
        unnamed.replace(self._presence)
        return lock

    def _leave(self, number: int, frame: object) -> None:
        """On SIGTERM, as from a scheduler, the runs go back to the queue; else they stop."""
        self.leaving = True
        self._preempted |= number == signal.SIGTERM
        self._give_way()  # at once, since the runs may have had the signal too
        self._withdraw()

    def _give_way(self) -> None:
        for child in self.children if self._preempted else ():
            with suppress(OSError):
                child.run.request("requeue")

    def _withdraw(self) -> None:
        for path in (self._presence, self._presence.with_suffix(".beat")):
            path.unlink(missing_ok=True)

    def _pause(self) -> None:
        for _ in range(20):
            time.sleep(0.025)
            if any(child.has_ended() for child in self.children):
                return

    def _turn(self) -> bool:
        """Record what has ended and start what can. Returns whether there is reason to stay."""
        try:
            with self.history.patient(1):
                if self.leaving:
                    self._give_way()
                    for child in self.children:
                        if not child.has_ended():
                            os.kill(child.process.pid, signal.SIGTERM)
                for child in [child for child in self.children if child.has_ended()]:
                    liveness.conclude(self.history, child.run, *child.ending())
                    self.children.remove(child)
                    os.close(child.lock)
                    self._unannounced.append(child.run)
                    for run in runs.by_ids(self.history, [child.run.id]):
                        _say(run, run.status)
                self._unannounced += liveness.reconcile(self.history)
                announcing.announce(self.history, self._unannounced)
                self._unannounced.clear()
                if self.leaving:
                    return bool(self.children)
                while not self.leaving and self._start_one():
                    pass
                return bool(self.children) or has_work(self.history)
        except Unavailable:
            return not self.leaving or not all(child.has_ended() for child in self.children)

    def _choices(self, cards: list[devices.Gpu]) -> list[tuple[Run, queue.Slot]]:
        machine = allowance.machine(self.history, cards, self.cores)
        ready = list(filter(machine.can_ever_run, queue.ready(self.history)))
        rivals = sum(not machine.wants_gpu(run) for run in ready)
        chosen = []
        for run in ready:
            if slot := machine.reserve(run, max(1, rivals)):
                chosen.append((run, slot))
            rivals -= not machine.wants_gpu(run)
        return chosen

    def _start_one(self) -> bool:
        if not queue.has(self.history, "queued"):
            return False
        cards = devices.gpus()
        if not self._choices(cards):  # look first, so that waiting takes no write lock
            return False
        claimed = None
        try:
            with self.history.writing():
                for run, slot in self._choices(cards):
                    try:
                        claimed = attempt.claim(self.history, run, slot)
                    except OSError as error:
                        self._refuse(run, error)
                    if claimed:
                        break
        except Unavailable:
            if claimed:
                os.close(claimed[1])
            raise
        if claimed:
            self._spawn(*claimed)
        return claimed is not None

    def _refuse(self, run: Run, error: OSError) -> None:
        cause = f"it could not start ({error}); mend that, then `workbench resume {run.id}`."
        with self.history.writing():
            queue.interrupt(self.history, runs.get(self.history, run.id), "failed", cause)
            queue.settle(self.history)

    def _spawn(self, run: Run, lock: int) -> None:
        arguments = (self.history.workspace, run.id, run.attempt, lock, os.getpid())
        try:
            with run.log.open("ab") as log:
                process = subprocess.Popen(
                    [*python_module("workbench.workers.child"), *map(str, arguments)],
                    env=os.environ | devices.environment(run),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock],
                    start_new_session=True,
                )
        except OSError as error:
            os.close(lock)
            self._refuse(run, error)
        else:
            self.children.append(Child(run, lock, process))
            _say(run, f"started on {run.device}, {run.threads} thread(s)")


def python_module(name: str) -> list[str]:
    """The command for one of our modules: unbuffered, and blind to `.py` files in its folder."""
    return [sys.executable, "-P", "-u", "-X", "faulthandler", "-m", name]


def _say(run: Run, what: str) -> None:
    with suppress(OSError):
        print(time.strftime("%Y-%m-%d %H:%M:%S"), run.id, run.label, what, file=sys.stderr)

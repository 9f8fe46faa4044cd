"""Executing a run in the calling process, as a worker would in one of its own."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from workbench.errors import ConfigError, WorkbenchError
from workbench.history.database import History
from workbench.history.model import Run
from workbench.workers import allowance, attempt, devices


class NotYet(WorkbenchError):
    """What the run needs is in use; the message says what."""


def claim_here(
    history: History, submit: Callable[[], Run], *, uses_gpu: bool
) -> tuple[Run, int | None]:
    """Queue a run and claim it in one transaction, so that no worker gets it first.

    There is no lock if it is done or running already. It never waits for cores, so a quick
    command is not held up behind training.
    """
    cards = devices.gpus() if uses_gpu else []  # the driver can be slow, so before the lock
    with history.writing(create=True):
        run = submit()
        if run.status != "queued":
            return run, None
        machine = allowance.machine(history, cards, devices.cores())
        if not machine.can_ever_run(run):
            raise ConfigError(
                f"it needs {run.wanted_devices} GPU(s), and {len(cards)} can be seen here; "
                "check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu."
            )
        slot = machine.reserve(run, wait_for_cores=False)
        if slot is None:
            raise NotYet("Waiting for a free GPU; --detach would queue the run instead.")
        claimed = attempt.claim(history, run, slot)
        if claimed is None:
            raise NotYet(f"Waiting for the last process of run {run.id} to leave.")
        return claimed


@contextmanager
def output_to_log(run: Run) -> Iterator[TextIO]:
    """Send all that this process prints to the run's log. Yields the real standard error."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    usual = sys.stdout, sys.stderr
    with run.log.open("a", buffering=1, encoding="utf-8", errors="replace") as log:
        sys.stdout = sys.stderr = log
        for descriptor in saved:  # for libraries that print from native code
            os.dup2(log.fileno(), descriptor)
        try:
            yield open(saved[2], "w", errors="replace", closefd=False)  # noqa: SIM115
        finally:
            sys.stdout, sys.stderr = usual
            for descriptor, copy in saved.items():
                os.dup2(copy, descriptor)
                os.close(copy)

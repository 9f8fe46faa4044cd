"""Running the workspace's `notify` command when an experiment ends or fails."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence

from workbench.history import experiments, preferences
from workbench.history.database import History
from workbench.history.model import ACTIVE, Run

SECONDS = 60


def _state(members: Sequence[Run]) -> str | None:
    """`None` while there is nothing to tell, as when somebody has stopped it."""
    states = {run.status for run in members}
    if states & {"failed", "lost"}:
        return "failing" if states.intersection(ACTIVE) else "failed"
    return "done" if states == {"done"} else None


def announce(history: History, ended: Sequence[Run]) -> None:
    """Tell what these runs' ends mean for their experiments, if that has not been told yet."""
    if not (ended and (command := preferences.get(history, preferences.NOTIFY))):
        return
    for experiment in experiments.having(history, (run.id for run in ended)):
        state = _state(experiments.runs_of(history, experiment))
        if state and experiments.mark_announced(history, experiment, state):
            facts = {
                "WORKBENCH_HOME": str(history.workspace),
                "WORKBENCH_EXPERIMENT": experiment.name,
                "WORKBENCH_STATE": state,
            }
            # Not a daemon, so that the process stays for it.
            threading.Thread(target=_execute, args=(command, facts), daemon=False).start()


def _execute(command: str, facts: dict[str, str]) -> None:
    try:
        subprocess.run(
            command,
            shell=True,
            cwd=facts["WORKBENCH_HOME"],
            env=os.environ | facts,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            timeout=SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        print(f"notify: {error}", file=sys.stderr)

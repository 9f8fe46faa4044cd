"""The process that a worker starts for one run: `child WORKSPACE RUN ATTEMPT LOCK WORKER`."""

import os
import sys
from pathlib import Path

from workbench.history import runs
from workbench.history.database import History
from workbench.workers.attempt import Attempt


def main() -> None:
    run_id, attempt, lock, worker = map(int, sys.argv[2:])
    os.set_inheritable(lock, False)
    with History(Path(sys.argv[1]), patience=float("inf")) as history:
        run = runs.get(history, run_id)
        if run.attempt == attempt:
            Attempt(history, run, lock, worker).execute()


if __name__ == "__main__":
    main()
    os._exit(0)  # all is on disk, and taking torch down in order costs a third of a second

"""The share of a training run that goes to recording it.

Two runs differ by more than this share from noise alone, so it is measured within one: the time
inside the stage's reports, plus the processor time of the threads that beat, sync and copy events
into the database. The network is the demo's, whose quick updates make the share its largest.
"""

import os
import time
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory

from _timing import seconds
from workbench.history import runs
from workbench.history.database import History
from workbench.plugins import registry
from workbench.recipes.plan import Planner, submit
from workbench.workers.attempt import Attempt
from workbench.workers.context import RunContext
from workbench.workers.foreground import claim_here, output_to_log
from workbench_mt.demo.generator import write_corpus

SETTINGS = {"corpus": "1", "direction": "ug-zh", "steps": 1500, "patience": 0}
SETTINGS |= {"layers": 2, "width": 64, "feed_forward": 128, "batch_tokens": 512}


def timed(owner: type, name: str, clock, spent: list[float]) -> None:
    method = getattr(owner, name)

    @wraps(method)
    def timing(*arguments, **keywords):
        started = clock()
        method(*arguments, **keywords)
        spent.append(clock() - started)

    setattr(owner, name, timing)


def main(folder: Path) -> None:
    write_corpus(folder)
    parts = [f"--{part} {part}.ug {part}.zh" for part in ("train", "valid", "test")]
    seconds(folder, *f"prepare --languages ug zh --merges 600 {' '.join(parts)}".split())
    reports, threads = [], []
    for name in ("progress", "metric", "record", "rewind"):
        timed(RunContext, name, time.perf_counter, reports)
    for name in ("_watch", "_report"):
        timed(Attempt, name, time.thread_time, threads)
    with History(folder) as history:
        planned = Planner(history).add(registry().stage("finetune"), SETTINGS, threads=1)
        run, lock = claim_here(history, lambda: submit(history, planned), uses_gpu=False)
        with output_to_log(run):
            Attempt(history, run, lock).execute()
        os.close(lock)
        while len(threads) < 2:
            time.sleep(0.01)
        results = runs.get(history, run.id).results
    updates = results["target_tokens"] / results["tokens_per_second"]
    print(
        f"recording: {sum(reports):.3f} s in reports and {sum(threads):.3f} s in threads, "
        f"{sum(reports + threads) / updates:.2%} of {updates:.0f} s of updates"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as made:
        main(Path(made))

"""The `Context` that a stage gets in a workspace."""

import math
import time
from pathlib import Path

from workbench import records
from workbench.history.events import EventLog
from workbench.history.model import Run
from workbench.records import Samples, Scored, Table

PROGRESS_SECONDS = 0.5


class RunContext:
    """Turns a stage's reports into events and record files."""

    def __init__(self, run: Run, log: EventLog) -> None:
        self.folder = run.folder
        self.device = "cuda" if run.gpu else "cpu"
        self.threads = run.threads or 1
        self.stop_requested = False
        self.finish_requested = run.finish_requested
        self._log = log
        self._last_report = -math.inf
        self._first: tuple[float, float] | None = None
        self._fraction = 0.0

    def main_file(self, name: str) -> Path:
        self._log.add("columns", main_file=name)
        return self.folder / name

    def progress(self, done: float, total: float, note: str = "") -> None:
        now = time.monotonic()
        fraction = min(1.0, float(done) / total) if total else 0.0
        if self._first is None or fraction < self._fraction:
            self._first = (now, fraction)
        self._fraction = fraction
        if now - self._last_report >= PROGRESS_SECONDS:
            self._last_report = now
            elapsed, gained = now - self._first[0], fraction - self._first[1]
            left = (1 - fraction) * elapsed / gained if gained > 0 and elapsed > 2 else None
            self._log.add("columns", progress=fraction, progress_note=note, seconds_left=left)

    def metric(self, name: str, step: int, value: float) -> None:
        self._log.add("metric", name=name, step=int(step), value=float(value))

    def rewind(self, step: int) -> None:
        self._log.add("rewind", step=int(step))

    def record(self, name: str, record: Samples | Table | Scored) -> None:
        records.save(self.folder, name, record)
        if isinstance(record, Scored):
            labels = ("direction", "test_set", "signature", "references_hash")
            self._log.add(
                "score",
                name=name,
                **{label: getattr(record, label) for label in labels},
                **{metric: record.metrics.get(metric) for metric in ("bleu", "chrf")},
            )

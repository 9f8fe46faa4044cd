"""The TUI on a 200×50 pseudo-terminal, with 10,000 runs, a million-point curve and a 1 GB log.

A key counts as answered at the first output after it. Each key is sent to a quiet screen, except
those that race the drawing of the long curve, which wait for the line that they move to.
"""

import os
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from _terminal import DOWN, ESCAPE, PAGE_DOWN, PAGE_UP, UP, Terminal
from _workspaces import build, lengthen_curve
from workbench.history import runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.workers import liveness

RUNS, POINTS, LOG_BYTES = 10_000, 1_000_000, 10**9
LOG_LINE = b"step %d  loss 2.345  tokens/s 98,765  epoch 12.34\n"
KEYS = {
    "move and mark": [*[DOWN] * 30, *" j j j u", *[PAGE_DOWN] * 8, *"ooooo", *"Gg"],
    "filter": [*"/seed=4", *"\x7f" * 6, ESCAPE],
    "change pane, zoom": [*"2345", *"zz1zz", *"\t" * 5],
    "change the long curve's plot": [*"2yywwwwfffffxxx"],
    "scroll the log": ["5", *[UP] * 10, *[PAGE_UP] * 10, *"gG1"],
    "open and close a screen": ["?", ESCAPE, "n", ESCAPE, DOWN, "\r", ESCAPE],
}


def make(folder: Path) -> Run:
    """The newest run has the long curve and the long log, and is what the first screen shows."""
    build(folder, RUNS, points=POINTS)
    lengthen_curve(folder, RUNS, POINTS)
    with History(folder) as history, history.writing() as db:
        db.execute("DELETE FROM members WHERE run_id = ?", [RUNS])
        run = runs.get(history, RUNS)
    run.folder.mkdir(parents=True)
    with run.log.open("wb") as log:
        block = b"".join(LOG_LINE % step for step in range(100_000))
        while log.tell() < LOG_BYTES:
            log.write(block)
        os.fsync(log.fileno())
    return run


def first_paint(folder: Path) -> float:
    """Until the list of runs is on the screen."""
    terminal = Terminal(folder)
    seconds = terminal.wait_for("seed=15") - terminal.started
    terminal.close()
    return seconds


def key_times(terminal: Terminal) -> dict[str, list[float]]:
    racing = []
    for label in ("seed=49", "study199", *(f"seed={row}" for row in range(18))):
        racing.append(terminal.press(DOWN, label))
        time.sleep(0.03)
    terminal.press("g")
    while b" 1M" not in terminal.received:  # the end of the long curve's axis
        terminal.wait_for("")
    times = {"move while the curve loads": racing}
    for kind, keys in KEYS.items():
        times[kind] = []
        for key in keys:
            terminal.settle()
            times[kind].append(terminal.press(key))
    terminal.settle()
    terminal.press("g")
    terminal.settle()
    return times


def while_training(terminal: Terminal, run: Run) -> tuple[float, float]:
    """As a run reports: progress twice a second, a log line and a loss every five seconds."""
    lock = liveness.take_lock(run.state_file("lock"))

    def report(tick: int) -> None:
        with History(run.workspace) as history, history.writing() as db:
            db.execute(
                "UPDATE runs SET status = 'running', host = ?, progress = ?, seconds_left = ? "
                "WHERE id = ?",
                [liveness.this_host(), tick / 200, 90 - tick / 2, run.id],
            )
            if tick % 10 == 9:
                point = [run.id, POINTS + tick]
                db.execute("INSERT INTO metrics VALUES (?, 'train_loss', ?, 2, 0)", point)
                with run.log.open("ab") as log:
                    log.write(LOG_LINE % tick)

    report(0)
    terminal.wait_for("running")
    terminal.settle()
    measured = terminal.idle(report)
    os.close(lock)
    return measured


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def measure(folder: Path, run: Run) -> None:
    paint = statistics.median(first_paint(folder) for _ in range(7))
    terminal = Terminal(folder)
    terminal.wait_for("seed=15")
    times = key_times(terminal)
    every = [each for found in times.values() for each in found]
    rows = [
        ("first paint, median of 7", f"{paint:.2f} s", "0.7 s"),
        (f"key, 95th percentile of {len(every)}", f"{p95(every):.0f} ms", "50 ms"),
        *((f"  {kind}", f"{p95(found):.0f} ms", "") for kind, found in times.items()),
    ]
    terminal.press("2")
    redrawn = statistics.median(map(terminal.redraw, "yywwwwfffff"))
    rows.append(("long curve redrawn, median", f"{redrawn:.0f} ms", ""))
    terminal.press("1")
    terminal.settle()
    idle = {"idle": terminal.idle(lambda _: None), "a run training": while_training(terminal, run)}
    for state, (share, rate) in idle.items():
        rows.append((f"{state}: share of a core", f"{share:.1f}%", "2%"))
        rows.append((f"{state}: output", f"{rate:.0f} B/s", "1,000 B/s"))
    has_torch = any("torch" in mapped.path for mapped in terminal.process.memory_maps())
    rows.append(("torch loaded", "yes" if has_torch else "no", "no"))
    terminal.close()
    for row in [("TUI", "measured", "goal"), *rows]:
        print("{:34}{:>10}{:>12}".format(*row))


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        measure(Path(temporary), make(Path(temporary)))

"""Each stage, command and view of the TUI, on ten lines, a usual input and ten times that.

Arguments choose parts: sizes (first, small, usual, large), groups (stages, commands, tui) or single
features, as in `features.py small usual prepare compare`. `first` is `small` with nothing compiled.
"""

import os
import re
import shlex
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from _features import COMMANDS, RECIPE, STAGES, VIEWS
from _made_up import SIZES, write_files
from _terminal import CLEAR, DELETE, ESCAPE, HOME, Terminal
from _timing import WORKBENCH, environment
from _workspaces import build, lengthen_curve

FEATURES = STAGES | COMMANDS
GROUPS = {"stages": [*STAGES], "commands": [*COMMANDS], "tui": ["tui"]}
COLUMNS = ("first", *SIZES)
MOST_RUNS, ENOUGH_SECONDS = 3, 1.5
# A child's peak memory starts at its parent's, so the parent is a bare interpreter.
METER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 2 else 1}f} s, {self.megabytes:,.0f} MB"


def fastest(once: Callable[[], Cost]) -> Cost:
    costs = [once()]
    while len(costs) < MOST_RUNS and sum(cost.seconds for cost in costs) < ENOUGH_SECONDS:
        costs.append(once())
    return min(costs)


class Workspace:
    """The files and the history of one size."""

    def __init__(self, folder: Path, size: str) -> None:
        self.folder, self.used = folder, set()
        folder.mkdir()
        write_files(folder, SIZES[size])
        build(folder, SIZES[size].runs, 100 * SIZES[size].runs)
        lengthen_curve(folder, 1, SIZES[size].points)
        (folder / "study.toml").write_text(RECIPE)

    def call(self, command: str, program: Sequence[str | Path] = (WORKBENCH,)) -> Cost:
        words = shlex.split(command.format(unique=uuid.uuid4().hex))
        result = subprocess.run(
            [sys.executable, "-S", "-c", METER, *program, *words],
            cwd=self.folder,
            env=environment(self.folder),
            capture_output=True,
            text=True,
        )
        if result.returncode:
            sys.exit(f"{command}: {result.stderr}")
        return Cost(*map(float, result.stdout.split()))

    def require(self, names: str) -> None:
        for name in names.split():
            if name not in self.used:
                self.use(name)

    def use(self, name: str) -> Cost:
        self.require(FEATURES[name].needs)
        for command in FEATURES[name].before:
            self.call(command)
        self.used.add(name)
        return self.call(FEATURES[name].command)

    def features(self, names: Sequence[str]) -> Iterator[tuple[str, Cost]]:
        for name in names:
            use = partial(self.use, name)
            yield f"`{name}`", fastest(use) if FEATURES[name].repeats else use()
            if peer := FEATURES[name].peer:
                once = partial(self.call, peer, (sys.executable, "-m"))
                yield f"its peer, {peer.split()[0]}", fastest(once)

    def views(self) -> Iterator[tuple[str, Cost]]:
        """Each is opened once, in one session, whose peak memory so far it is given."""
        self.call("config local-workers on")
        self.require("run")
        terminal = Terminal(self.folder)

        def cost(seconds: float) -> Cost:
            status = Path(f"/proc/{terminal.child.pid}/status").read_text()
            return Cost(seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024)

        yield "TUI: first screen", cost(terminal.wait_for("single runs") - terminal.started)
        for name, view in VIEWS.items():
            # The filter matches nothing until its first character is deleted.
            *leading, last = (f"1/{CLEAR}!{view.runs}{HOME}", f"{DELETE}\r", *view.keys)
            for keys in leading:
                terminal.type(keys)
            yield f"TUI: {name}", cost(terminal.press(last, view.sign) / 1000)
            terminal.type(ESCAPE if view.keys else "")
        terminal.close()


def measure(folder: Path, column: str, names: Sequence[str]) -> Iterator[tuple[str, Cost]]:
    workspace = Workspace(folder, "small" if column == "first" else column)
    if column == "first":
        yield from ((f"`{name}`", workspace.use(name)) for name in names if name in STAGES)
        return
    yield from workspace.features([name for name in names if name in FEATURES])
    if "tui" in names:
        yield from workspace.views()


def main(arguments: Sequence[str]) -> None:
    if unknown := set(arguments) - {*COLUMNS, *GROUPS, *FEATURES}:
        sys.exit(f"There is no part '{min(unknown)}'.\n\n{__doc__}\n{', '.join(FEATURES)}")
    columns = [column for column in COLUMNS if column in arguments] or COLUMNS
    asked = {name for word in arguments for name in GROUPS.get(word, [word])}
    names = [name for name in (*FEATURES, "tui") if name in asked] or [*FEATURES, "tui"]
    rows: dict[str, dict[str, Cost]] = {}
    with TemporaryDirectory() as temporary:
        if "first" in columns:
            os.environ["NUMBA_CACHE_DIR"] = temporary
        for column in columns:
            for label, cost in measure(Path(temporary, column), column, names):
                print(f"{column}, {label}: {cost}", file=sys.stderr)
                rows[label] = rows.pop(label, {}) | {column: cost}  # in the last column's order
    print(f"| Feature | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for label, costs in rows.items():
        print(f"| {label} | {' | '.join(str(costs.get(column, '')) for column in columns)} |")


if __name__ == "__main__":
    main(sys.argv[1:])

"""Standard output: JSON, CSV, tables and single runs."""

import csv
import json
import math
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from workbench.cli.commands import Listing
from workbench.errors import ConfigError
from workbench.history import runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.views.details import sections
from workbench.views.states import STYLES, SYMBOLS
from workbench.views.text import clean, one_line, value_text

if TYPE_CHECKING:
    from rich.console import Console

_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\ud800-\udfff]")


def console(stderr: bool = False) -> Console:
    """Treats no text as markup. Into a pipe or file, lines are as long as they need to be."""
    from rich.console import Console

    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if on_terminal else 400,
    )


def say(text: str) -> None:
    """Tell the person something, apart from the command's output."""
    print(clean(text), file=sys.stderr)


def agrees(question: str) -> bool:
    """Ask on the terminal. Without one, the answer is no."""
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def print_json(value: Any) -> None:
    print_json_text(json.dumps(value, ensure_ascii=False))


def print_json_text(text: str) -> None:
    if not text.isascii() or "\x7f" in text:  # which is much quicker to ask than the pattern
        text = _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    print(text)


def _csv_cell(value: Any) -> Any:
    if type(value) is str:
        return f"'{value}" if _FORMULA_START.match(value) else value  # lest a spreadsheet run it
    return json.dumps(value, ensure_ascii=False) if type(value) in (dict, list) else value


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], form: Listing) -> None:
    if form.json and form.csv:
        raise ConfigError("--json and --csv exclude each other; give one.")
    if form.json:
        print_json([dict(zip(columns, map(finite, row), strict=True)) for row in rows])
    elif form.csv:
        lines = [list(map(_csv_cell, row)) for row in (columns, *rows)]
        if sys.stdout.isatty():
            lines = [[clean(v) if type(v) is str else v for v in line] for line in lines]
        csv.writer(sys.stdout).writerows(lines)
    else:
        print_table(columns, rows)


def finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Aligned by hand: Rich's tables take a millisecond a row, and a query may give a million."""
    from shutil import get_terminal_size

    from rich.cells import cell_len, set_cell_size

    padded = []
    for heading, *values in zip(columns, *rows, strict=True):
        cells = [one_line(heading), *(str(v) if type(v) is int else value_text(v) for v in values)]
        sizes = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
        width = min(200, max(sizes))
        pad = str.rjust if {*map(type, values)} <= {int, float, type(None)} else str.ljust
        padded.append([pad(c, width + len(c) - n) for c, n in zip(cells, sizes, strict=True)])
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    if sys.stdout.isatty():
        room = get_terminal_size().columns
        lines = [t if cell_len(t) <= room else set_cell_size(t, room - 1) + "…" for t in lines]
    print(*lines, sep="\n")


def run_object(history: History, run: Run) -> dict[str, Any]:
    inputs: dict[str, list[dict[str, Any]]] = {}
    for given in runs.inputs(history, run):
        where: dict[str, Any] = {"run": given.run_id} if given.run_id else {"path": given.path}
        where |= {"member": given.suffix[1:]} if given.suffix else {}
        inputs.setdefault(given.setting, []).append(where | {"digest": given.digest})
    return runs.summaries(history, [run])[0] | {"inputs": inputs, "caveat": run.caveat or None}


def print_run(history: History, run: Run, *, as_json: bool, brief: bool = False) -> None:
    """`brief` leaves out what the person has just typed: the settings and the inputs."""
    if as_json:
        print_json(run_object(history, run))
        return
    out = console()
    title = f"{SYMBOLS[run.status]} run {run.id}  {run.name or run.stage}  {run.status}"
    out.print(one_line(title), style=STYLES[run.status])
    if run.cause:
        out.print(clean(run.cause), soft_wrap=True)
    for heading, shown in sections(history, run, brief=brief).items():
        out.print(heading, style="bold")
        width = max(map(len, shown))
        print("\n".join(f"  {key:<{width}}  {value_text(v)}" for key, v in shown.items()))
    if run.status == "done" and run.main_file:
        print(one_line(f"main file: {run.output}"))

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


def console(stderr: bool = False) -> "Console":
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


def print_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False)
    print(_UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = clean(value) if sys.stdout.isatty() else value
    return f"'{text}" if _FORMULA_START.match(value) else text  # or a spreadsheet would run it


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[Any]], form: Listing) -> None:
    if form.json and form.csv:
        raise ConfigError("--json and --csv exclude each other; give one.")
    if form.json:
        print_json([dict(zip(columns, map(_finite, row), strict=True)) for row in rows])
    elif form.csv:
        csv.writer(sys.stdout).writerows(map(_csv_cell, row) for row in (columns, *rows))
    else:
        print_table(columns, rows)


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Aligned by hand: Rich's tables take a millisecond a row, and a query may give a million."""
    from shutil import get_terminal_size

    from rich.cells import cell_len, set_cell_size

    cells = [list(map(one_line, columns))]
    cells += [[str(v) if type(v) is int else value_text(v) for v in row] for row in rows]
    widths = [min(200, max(map(cell_len, column))) for column in zip(*cells, strict=True)]
    numeric = [
        all(isinstance(row[i], int | float | None) for row in rows) for i in range(len(columns))
    ]
    room = get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for row in cells:
        padded = (
            " " * (width - cell_len(cell)) + cell
            if right
            else cell + " " * (width - cell_len(cell))
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        line = "  ".join(padded).rstrip()
        print(line if cell_len(line) <= room else set_cell_size(line, room - 1) + "…")


def run_object(history: History, run: Run) -> dict[str, Any]:
    inputs: dict[str, list[dict[str, Any]]] = {}
    for given in runs.inputs(history, run):
        where = {"run": given.run_id} if given.run_id else {"path": given.path}
        inputs.setdefault(given.setting, []).append(where | {"digest": given.digest})
    return run.summary() | {"inputs": inputs}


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

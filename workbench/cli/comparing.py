"""`compare`: scores as tables, and their data as JSON."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from workbench.cli.opening import opened
from workbench.cli.printing import finite, print_json
from workbench.cli.view_commands import Compare
from workbench.cli.view_printing import print_parts
from workbench.errors import ConfigError, DataError
from workbench.history import experiments, runs
from workbench.history.database import History
from workbench.stage import Host
from workbench.views import axes, comparison, pivot, score_sheets, sentences, sheets
from workbench.views.contests import (
    Contest,
    candidates_named,
    contests_among,
    narrowed,
    system_named,
)
from workbench.views.differences import differences
from workbench.views.elsewhere import with_files
from workbench.views.standings import Standing, standings


def print_compare(settings: Compare, host: Host) -> None:
    is_text = settings.format == "text"
    if settings.json and not is_text:
        raise ConfigError("--json and --format exclude each other; give one.")
    if settings.sentences and (settings.by or not is_text):
        raise ConfigError("--sentences goes with the plain table; drop --by and --format.")
    with opened(host) as history:
        contests = _contests(history, settings)
        if settings.by or not is_text:
            _print_pivoted(history, contests, settings)
            return
        baseline = system_named(history, contests, settings.baseline)
        if settings.json:
            print_json(scores_data(history, contests, baseline))
            return
        parts = [comparison.comparison(history, contests, baseline)]
    for contest in contests if settings.sentences else ():
        parts += _sentences(contest, baseline, settings.sentences, settings.script == "latin")
    print_parts(*parts)


def _contests(history: History, settings: Compare) -> list[Contest]:
    files = [
        text
        for text in settings.runs
        if not (experiments.find(history, text) or runs.find(history, text))
        if os.path.isfile(text)  # noqa: PTH113 (Path's raises on a very long name)
    ]
    named = [text for text in settings.runs if text not in files]
    if not named:
        raise ConfigError(
            "files alone have no references; name a scored run or experiment too, or give each "
            "to `workbench score` and compare those runs."
        )
    contests = contests_among(history, candidates_named(history, named))
    if not contests:
        raise DataError("nothing made from these runs is scored; use `workbench score` first.")
    contests = narrowed(contests, settings.test_set, settings.direction)
    return with_files(contests, list(map(Path, files)))


def _print_pivoted(history: History, contests: Sequence[Contest], settings: Compare) -> None:
    grids = pivot.grids(contests, axes.axis_named(contests, settings.by or axes.DIRECTION))
    baseline = score_sheets.baseline_named(history, contests, grids, settings.baseline)
    if settings.json:
        print_json(
            [
                {"by": grid.axis, "row": row, "column": column}
                | _standing_data(grid.cells[row, column].contest, found)
                for grid in grids
                for (row, column), found in grid.standings(baseline).items()
            ]
        )
        return
    made = [score_sheets.sheet(grid, baseline) for grid in grids]
    if settings.format == "text":
        print_parts(*(part for sheet in made for part in (sheets.Printed(sheet), Text())))
    else:
        write = sheets.markdown if settings.format == "markdown" else sheets.latex
        print("\n".join(write(sheet) for sheet in made), end="")


def _sentences(
    contest: Contest, baseline: str | None, count: int, second: bool
) -> list[RenderableType]:
    every = sentences.entrants(contest, baseline)
    base, rival = sentences.pair(every, baseline)
    ranked = sentences.ordered(base, rival, "wins")
    parts: list[RenderableType] = []
    for index in dict.fromkeys([*ranked[:count], *ranked[: -count - 1 : -1]]):
        lead = f"{rival.name} {rival.bleu[index] - base.bleu[index]:+.1f} over {base.name}"
        heading = Text(f"{contest.title} · line {index + 1} · {lead}", "bold")
        parts += [Text(), heading, sentences.side_by_side(every, base, rival, index, second=second)]
    return parts


def _standing_data(contest: Contest, found: Standing) -> dict[str, Any]:
    return {
        "direction": contest.direction,
        "test_set": contest.test_set,
        **{name: finite(value) for name, value in asdict(found).items()},
        "signature": contest.signature,
    }


def scores_data(
    history: History, contests: Sequence[Contest], baseline: str | None
) -> list[dict[str, Any]]:
    return [
        _standing_data(contest, found) | {"differs_in": differing}
        for contest in contests
        for found, differing in zip(
            standings(contest, baseline), differences(history, contest.systems), strict=True
        )
    ]

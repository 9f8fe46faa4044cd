"""A pivoted comparison as a table of text, with the notes that make it honest."""

from collections.abc import Sequence

from workbench.exhibits import Sheet
from workbench.history.database import History
from workbench.views import axes, comparison, pivot
from workbench.views.contests import Contest, system_named
from workbench.views.pivot import Grid
from workbench.views.standings import Standing
from workbench.views.text import listed


def baseline_named(
    history: History, contests: Sequence[Contest], grids: Sequence[Grid], text: str | None
) -> str | None:
    """A row, a column, or the system that was made from a run."""
    if text is None or pivot.names_a_baseline(grids, text):
        return text
    others = [n for g in grids for n in (*g.rows, *map(g.heading, g.columns * g.is_one_contest))]
    return system_named(history, contests, text, others)


def baselines(contests: Sequence[Contest], axis: str | None) -> list[str]:
    """The names that the baseline can have."""
    names = [system.name for contest in contests for system in contest.systems]
    if axis:
        grids = pivot.grids(contests, axis)
        names = [row for grid in grids for row in grid.rows]
        names += [g.heading(column) for g in grids if g.is_one_contest for column in g.columns]
    return list(dict.fromkeys(names))


def _figures(found: Standing) -> dict[str, str]:
    spread = "" if found.seed_deviation is None else f" ± {found.seed_deviation:.2f}"
    return {
        "seeds": str(len(found.runs) or 1),
        "BLEU": comparison.figure(found.bleu).plain + spread,
        "chrF": comparison.figure(found.chrf).plain,
        "Δ": "base" if found.baseline else comparison.lead(found.difference, found.p_value).plain,
        "p": comparison.chance(found.p_value).plain,
    }


def sheet(grid: Grid, baseline: str | None, number: int = 0) -> Sheet:
    standings = grid.standings(baseline)
    figures = {place: _figures(found) for place, found in standings.items()}
    counts = {len(found.runs) or 1 for found in standings.values()}
    left_out = ["seeds"] * (len(counts) == 1) + ["chrF"] * (len(grid.columns) > 2)
    shown = [
        (column, name)
        for column in grid.columns
        for name in next(iter(figures.values()))
        if name not in left_out
        if any(figures[place][name] not in ("", "base") for place in figures if place[1] == column)
        or name == "BLEU"
    ]
    bold = []
    for position, (column, name) in enumerate(shown, 1):
        scores = {row: found.bleu or 0 for (row, c), found in standings.items() if c == column}
        if name == "BLEU" and len(scores) > 1:
            best = max(scores.values())
            bold += [(grid.rows.index(row), position) for row in scores if scores[row] == best]
    absent = {"BLEU": axes.NO_VALUE}
    by = grid.axis.replace(axes.TEST_SET, "test set")
    is_synthetic = any(found.synthetic for found in standings.values())
    return Sheet(
        number=number,
        caption=f"BLEU by {by}: {grid.title}",
        columns=["system", *(name for _, name in shown)],
        groups=["", *(grid.heading(column) for column, _ in shown)],
        rows=[
            [row, *(figures.get((row, c), absent).get(name, "") for c, name in shown)]
            for row in grid.rows
        ],
        bold=bold,
        notes=[comparison.SYNTHETIC_NOTE] * is_synthetic + _notes(grid, baseline, counts),
    )


def _notes(grid: Grid, baseline: str | None, counts: set[int]) -> list[str]:
    cells = list(grid.cells.values())
    row, column = grid.baseline(baseline)
    notes = [f"{baseline} has no score here, so nothing is compared."]
    if row or column:
        against = f"{row} in the same column" if row else f"{grid.heading(str(column))} in its row"
        notes = [f"Δ: BLEU less that of {against}."]
    every = [cell.system for cell in cells]
    notes.append(comparison.footnote(every))
    if max(counts) > 1:
        notes.append(
            f"±: standard deviation of {max(counts) if len(counts) == 1 else 'the'} seeds."
        )
    notes += comparison.seed_notes(cells[0].contest.ancestry, every)
    if grid.moving:
        notes.append(f"The columns also differ in {listed(grid.moving)}.")
    signatures: dict[str, dict[str, None]] = {}
    for cell in cells:
        signatures.setdefault(cell.contest.signature, {})[grid.heading(cell.column)] = None
    for signature, columns in signatures.items():
        notes.append(f"Signature{f' of {listed(columns)}' * (len(signatures) > 1)}: {signature}")
    return notes

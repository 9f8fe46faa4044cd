"""Systems down the side, and the values of a setting, the directions or the test sets across."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from workbench.errors import ConfigError
from workbench.views import axes
from workbench.views.ancestry import SEED
from workbench.views.axes import DIRECTION, TEST_SET
from workbench.views.contests import Contest, arrow
from workbench.views.standings import Standing, standing
from workbench.views.systems import RERANKED, System, name_of


@dataclass(eq=False)
class Cell:
    contest: Contest
    system: System
    column: str
    suffix: str
    """`RERANKED`, or nothing."""
    row: str = ""


@dataclass
class Grid:
    """Two of its cells are compared only if they are of one contest."""

    title: str
    axis: str
    cells: dict[tuple[str, str], Cell]
    """By row and column."""
    rows: list[str]
    columns: list[str]
    moving: list[str] = field(default_factory=list)
    """Other settings that change from column to column."""

    @property
    def is_one_contest(self) -> bool:
        return self.axis not in (DIRECTION, TEST_SET)

    def column_named(self, text: str | None) -> str | None:
        names = {c: c for c in self.columns} | {self.heading(c): c for c in self.columns}
        names |= {f"{self.axis}={column}": column for column in self.columns}
        return names.get(str(text))

    def heading(self, column: str) -> str:
        if self.axis == DIRECTION:
            return arrow(column)
        return f"{self.axis.rpartition('.')[2]}={column}" if "." in self.axis else column

    def row_named(self, text: str | None) -> str | None:
        """A row goes by its own name, and by those of its systems."""
        if text in self.rows:
            return text
        cells = self.cells.values()
        return next((c.row for c in cells if c.system.name + c.suffix == text), None)

    def baseline(self, text: str | None) -> tuple[str | None, str | None]:
        """A row, or else a column. By default the first row or, if it is alone, column."""
        if text is None:
            is_alone = len(self.rows) == 1 and self.is_one_contest
            return (None, self.columns[0]) if is_alone else (self.rows[0], None)
        column = self.column_named(text) if self.is_one_contest and text not in self.rows else None
        return (None, column) if column else (self.row_named(text), None)

    def standings(self, baseline: str | None) -> dict[tuple[str, str], Standing]:
        base_row, base_column = self.baseline(baseline)
        found = {}
        for (row, column), cell in self.cells.items():
            base = self.cells.get((row, base_column) if base_column else (str(base_row), column))
            rival = base.system if base else None
            found[row, column] = standing(cell.contest.ancestry, cell.system, rival)
        return found


def grids(contests: Sequence[Contest], axis: str) -> list[Grid]:
    """One for each test set, direction or both: whatever does not run across."""
    tables: dict[str, list[Cell]] = defaultdict(list)
    for contest in contests:
        title = {DIRECTION: contest.label, TEST_SET: arrow(contest.direction)}.get(axis)
        for system in contest.systems:
            tables[contest.title if title is None else title] += _cells(contest, system, axis)
    return [_grid(title or "scores", axis, cells) for title, cells in tables.items()]


def names_a_baseline(found: Sequence[Grid], text: str) -> bool:
    """Whether it is a row or a column."""
    if any(any(grid.baseline(text)) for grid in found):
        return True
    if any(grid.column_named(text) for grid in found):
        raise ConfigError(
            f"'{text}' cannot be the baseline, since scores on other references do not compare; "
            f"name a system, such as {found[0].rows[0]}."
        )
    return False


def _cells(contest: Contest, system: System, axis: str) -> Iterable[Cell]:
    fixed = {DIRECTION: contest.direction, TEST_SET: contest.label}.get(axis)
    for suffix, outputs in (("", system.outputs), (RERANKED, system.reranked)):
        by_value = defaultdict(list)
        for output in outputs:
            value = axes.value_on(axis, contest, system, output) if fixed is None else fixed
            by_value[value or axes.NO_VALUE].append(output)
        for value, own in by_value.items():
            yield Cell(contest, replace(system, outputs=own, reranked=[], before=[]), value, suffix)


def _of_columns[Item: Hashable](held: Mapping[Cell, set[Item]]) -> dict[Item, set[str]]:
    """What comes with a column: every cell has it in those columns, and none in the others."""
    sizes = Counter(cell.column for cell in held)
    counts: dict[Item, Counter[str]] = defaultdict(Counter)
    for cell, items in held.items():
        for item in items:
            counts[item][cell.column] += 1
    return {
        item: set(found)
        for item, found in counts.items()
        if len(found) < len(sizes) and all(sizes[c] == count for c, count in found.items())
    }


def _traits(cell: Cell) -> set[tuple[str, str, str]]:
    """Stage, setting and value, with a blank setting for each run of a stage."""
    output = cell.system.outputs[0]
    family = cell.contest.ancestry.family(output.run.id) if output.run else []
    counts = Counter(run.stage for run in family)
    facts = (f for f in axes.facts_of(cell.contest, output) if not f.is_run and f.setting != SEED)
    runs = {(stage, "", str(number)) for stage, count in counts.items() for number in range(count)}
    return runs | {(fact.stage, fact.setting, fact.value) for fact in facts}


def _grid(title: str, axis: str, cells: list[Cell]) -> Grid:
    """A row has the cells with one name, less what the column says, or else made in one way."""
    said = _of_columns({cell: set(cell.system.parts) for cell in cells})
    names = {c: name_of(["" if part in said else part for part in c.system.parts]) for c in cells}
    traits = {cell: _traits(cell) for cell in cells}
    moving = _of_columns(traits)
    making = {c: (c.suffix, frozenset(traits[c] - moving.keys())) for c in cells}
    uses = Counter((making[cell], cell.column) for cell in cells)

    by_name: dict[object, list[Cell]] = defaultdict(list)
    for cell in cells:
        by_name[names[cell] + cell.suffix if names[cell] else cell].append(cell)
    rows: list[list[Cell]] = []
    by_making: dict[object, list[Cell]] = {}
    for named in by_name.values():
        first = named[0]
        is_known = traits[first] and uses[making[first], first.column] == 1
        row = by_making.setdefault(making[first], named) if is_known else named
        if row is named or {c.column for c in row} & {c.column for c in named}:
            rows.append(named)
        else:
            row += named
    for row in rows:
        own = [names[c] for c in row if names[c]] or [c.system.name for c in row]
        label = ", ".join(dict.fromkeys(own)) if any(names.values()) or not row[1:] else "all"
        for cell in row:
            cell.row = label + cell.suffix
    placed = {(cell.row, cell.column): cell for row in rows for cell in row}
    columns = _ordered(dict.fromkeys(cell.column for cell in cells))
    grid = Grid(title, axis, placed, list(dict.fromkeys(row[0].row for row in rows)), columns)
    if grid.is_one_contest:
        grid.moving = _moving(axis, moving, traits)
    return grid


def _moving(
    axis: str,
    moving: Mapping[tuple[str, str, str], set[str]],
    traits: Mapping[Cell, set[tuple[str, str, str]]],
) -> list[str]:
    """A stage that some columns lack is named, rather than all of its settings."""
    found = set()
    for (stage, setting, _), columns in moving.items():
        having = {cell.column for cell, own in traits.items() if (stage, "", "0") in own}
        if not setting or columns != having:
            found.add(f"{stage}.{setting}".rstrip("."))
    return sorted(name for name in found if name.rpartition(".")[2] != axis.rpartition(".")[2])


def _ordered(values: Iterable[str]) -> list[str]:
    """Numbers in rising order; anything else as it came."""
    found = list(values)
    try:
        return sorted(found, key=lambda value: -1e308 if value == axes.NO_VALUE else float(value))
    except ValueError:
        return found

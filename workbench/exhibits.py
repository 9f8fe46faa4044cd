"""What a plugin is given for an experiment's report, and what it can put in it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from workbench.settings import Source

SCORES = 2
"""The number of the table of scores, which the host makes."""


@dataclass(frozen=True)
class Entry:
    """A run of the experiment, or one that those were made from. It may not be done."""

    source: Source
    step: str
    system: str
    """Its variants and swept values, which are the same for all its seeds. It may be empty."""


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """A table of text. Those with the same `number` get letters after it."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    number: int = 0
    labels: int = 1
    """The columns of words, which come before those of figures. If all are, the last wraps."""
    groups: Sequence[str] = ()
    """For each column, a heading above its own, which it shares with its neighbours."""
    bold: Collection[tuple[int, int]] = ()
    """Rows and columns."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Panel:
    title: str
    metric: str
    lines: Mapping[str, Sequence[Source]]
    """The runs to draw under each name in the legend."""


@dataclass(frozen=True, kw_only=True)
class Figure:
    """Curves by epoch, on a logarithmic scale."""

    number: int
    caption: str
    measure: str
    """What runs up the side."""
    panels: Sequence[Panel]
    across: int = 2
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Missing:
    """What the report lacks, such as `Table 3`, and a sentence with the cause and the remedy."""

    what: str
    why: str


Exhibit = Sheet | Figure | Missing

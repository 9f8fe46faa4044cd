"""The table of scores."""

from collections import defaultdict
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from workbench.history.database import History
from workbench.history.model import Experiment
from workbench.significance import RESAMPLES
from workbench.views.ancestry import Ancestry
from workbench.views.contests import Contest, contests_among, in_experiment
from workbench.views.differences import described, differences
from workbench.views.layout import labelled
from workbench.views.standings import Standing, standings
from workbench.views.systems import System, run_ids
from workbench.views.text import listed, one_line

SIGNIFICANT = 0.05
SYNTHETIC = "synthetic data: no measure of real quality"
SYNTHETIC_NOTE = f"{SYNTHETIC.capitalize()}."
_FIRST_TO_GO = ("sd", "p ", "seeds", "gain", "chrF", "95% CI")
_DIFFERING = "differs in"


def experiment_scores(history: History, experiment: Experiment) -> RenderableType | None:
    """The tables that end `workbench run`; `None` if nothing is scored."""
    found = contests_among(history, in_experiment(history, experiment.name))
    return comparison(history, found) if found else None


def comparison(
    history: History, contests: Sequence[Contest], baseline: str | None = None
) -> RenderableType:
    parts: list[RenderableType] = []
    for contest in contests:
        differing = list(map(described, differences(history, contest.systems)))
        parts += [heading(contest), ScoreTable(standings(contest, baseline), differing)]
        notes = seed_notes(contest.ancestry, contest.systems)
        if baseline not in (None, *(system.name for system in contest.systems)):
            notes.append(f"{baseline} has no score here, so the first is the baseline.")
        parts += [*(Text(one_line(note), "dim") for note in (*notes, contest.signature)), Text()]
    return Group(
        *parts, Text(footnote([s for contest in contests for s in contest.systems]), "dim")
    )


def heading(contest: Contest) -> Text:
    text = Text.assemble((contest.title, "bold"))
    if any(system.synthetic for system in contest.systems):
        text.append(f" · {SYNTHETIC}", "yellow")
    return text


def seed_notes(ancestry: Ancestry, every: Sequence[System]) -> list[str]:
    """Which steps the seeds varied, and so whose luck the figures cover."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    shared: dict[str, dict[str, None]] = defaultdict(dict)
    for system in every:
        seeding = ancestry.seeding(run_ids(system.reranked or system.outputs))
        if varied := listed(seeding.varied):
            names[varied][system.name] = None
            shared[varied] |= dict.fromkeys(seeding.shared)
    return [
        f"Seeds{'' if len(names) == 1 else f' of {listed(names[varied])}'} vary {varied}"
        + (f"; they share one run of {listed(shared[varied])}." if shared[varied] else ".")
        for varied in names
    ]


def footnote(every: Sequence[System]) -> str:
    notes = [f"p: paired bootstrap, {RESAMPLES:,} resamples; * marks p < {SIGNIFICANT}."]
    has_seeds = [len(system.outputs) > 1 for system in every]
    if any(has_seeds):
        notes.append("Scores are means over seeds, which are resampled too.")
    if not any(has_seeds):
        notes.append("With one seed, it does not cover the luck of training.")
    elif not all(has_seeds):
        notes.append("A lone seed is taken to vary as its rival's seeds do, if that has several.")
    if any(system.reranked for system in every):
        notes.append("Gain: over the decoder's first choice from the same n-best lists.")
    return " ".join(notes)


def columns(rows: Sequence[Standing]) -> dict[str, list[Text]]:
    """The cells under each heading, without the columns that would be empty."""
    best = max((row.bleu or 0 for row in rows), default=0) if len(rows) > 1 else None
    seeds = any(len(row.runs) > 1 for row in rows)
    cells = {
        "system": [Text(row.system) for row in rows],
        "seeds": [Text(str(len(row.runs) or 1) if seeds else "") for row in rows],
        "BLEU": [figure(row.bleu, "bold" if row.bleu == best else "") for row in rows],
        "95% CI": [Text("{:.1f}–{:.1f}".format(*r.interval) if r.interval else "") for r in rows],
        "sd": [figure(row.seed_deviation) for row in rows],
        "chrF": [figure(row.chrf) for row in rows],
        "Δ": [
            Text("base", "dim") if r.baseline and len(rows) > 1 else lead(r.difference, r.p_value)
            for r in rows
        ],
        "p": [chance(row.p_value) for row in rows],
        "reranked": [figure(row.reranked_bleu) for row in rows],
        "gain": [lead(row.reranked_gain, row.reranked_p_value) for row in rows],
        "p ": [chance(row.reranked_p_value) for row in rows],
    }
    return {name: column for name, column in cells.items() if any(column)}


class ScoreTable:
    """Drops its lesser columns until it fits. The differing settings go beside it or beneath."""

    def __init__(self, rows: Sequence[Standing], differing: Sequence[str]) -> None:
        self.columns = columns(rows)
        self.differing = [Text(text, "dim") for text in differing]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        widths = {
            name: 2 + max(cell_len(name), *(cell.cell_len for cell in cells))
            for name, cells in self.columns.items()
        }
        for name in _FIRST_TO_GO:
            if sum(widths.values()) - 2 > options.max_width:
                widths.pop(name, None)
        table = Table(box=None, pad_edge=False, header_style="dim")
        for name in widths:
            if name == "system":
                table.add_column(name, overflow="fold")
            else:
                table.add_column(name, justify="right", no_wrap=True)
        cells = [self.columns[name] for name in widths]
        needed = max(len(_DIFFERING), *(text.cell_len for text in self.differing))
        beside = any(self.differing) and sum(widths.values()) + needed <= options.max_width
        if beside:
            table.add_column(_DIFFERING)
            cells.append(self.differing)
        for row in zip(*cells, strict=True):
            table.add_row(*row)
        yield table
        if any(self.differing) and not beside:
            named = zip(self.columns["system"], self.differing, strict=True)
            yield Text(_DIFFERING, "dim")
            yield labelled((name, text) for name, text in named if text)


def figure(value: float | None, style: str = "") -> Text:
    return Text("" if value is None else f"{value:.2f}", style)


def lead(difference: float | None, p_value: float | None) -> Text:
    if difference is None:
        return Text()
    if p_value is None or p_value >= SIGNIFICANT:
        return Text(f"{difference:+.2f}")
    return Text(f"*{difference:+.2f}", "green" if difference > 0 else "red")


def chance(p_value: float | None) -> Text:
    return Text("" if p_value is None else f"{p_value:.3f}")

"""The lines of the list of runs."""

from collections import Counter
from collections.abc import Mapping

from rich.text import Text

from workbench.history.model import Run
from workbench.views.catalog import Catalog
from workbench.views.layout import fitted
from workbench.views.plans import caution
from workbench.views.states import STYLES, SYMBOLS
from workbench.views.text import duration, one_line, short_number, value_text

_HEADLINES = ("bleu", "bleu_after", "valid_bleu", "test_ppl", "valid_ppl")
_BAR = 10


def tally(states: Mapping[str, int], *, words: bool = True) -> Text:
    """Such as `✓ 11 done  ▶ 2 running`."""
    counts = (
        Text.assemble((f"{symbol} {states[state]:,}{f' {state}' * words}", STYLES[state]))
        for state, symbol in SYMBOLS.items()
        if states.get(state)
    )
    return Text("  ").join(counts)


def heading(catalog: Catalog, group: str, *, folded: bool) -> Text:
    members = catalog.groups[group]
    text = Text.assemble(("▸ " if folded else "▾ ", "dim"))
    text.append(one_line(group) or "single runs", "bold")
    if group and not catalog.synthetic.isdisjoint(members):
        text.append(" synthetic", "yellow")
    states = Counter[str](catalog.runs[run_id].status for run_id in members)
    return Text.assemble(text, "  ", tally(states, words=False))


def line(catalog: Catalog, group: str, run: Run, name_width: int, width: int) -> Text:
    name = Text(one_line(catalog.label(group, run)))
    state = Text.assemble((SYMBOLS[run.status], STYLES[run.status]), " ")
    digits = len(str(catalog.stamp.last_run)) if catalog.stamp else 0
    text = Text.assemble((f"{run.id:{digits}} ", "dim"), state, fitted(name, name_width + 1), " ")
    if not group and run.id in catalog.synthetic:
        text.append("synthetic ", "yellow")
    if words := caution(run):
        text.append(f"{words} ", "yellow")
    text.append_text(_detail(run, catalog.speeds.get(run.id), width - text.cell_len))
    for tag in run.tags:
        text.append(f" #{one_line(tag)}", "magenta")
    if run.note:
        text.append(f" ✎ {one_line(run.note)}", "dim")
    return text


def _detail(run: Run, speed: float | None, room: int) -> Text:
    if run.status == "running":
        return _progress(run, speed, room)
    if run.status == "done":
        text = Text.assemble((f"{duration(run.seconds):>6}  ", "dim"))
        # A stage's first result stands in where it has none of the usual ones.
        for name in [*(name for name in _HEADLINES if name in run.results), *run.results][:1]:
            text.append(f"{one_line(name)} ", "dim").append(value_text(run.results[name]))
        return text
    done = f" at {run.progress:.0%}" if run.progress and run.status == "stopped" else ""
    cause = f": {one_line(run.cause)}" if run.cause else ""
    return Text.assemble((f"{run.status}{done}{cause}", STYLES[run.status].removeprefix("bold ")))


def _progress(run: Run, speed: float | None, room: int) -> Text:
    facts = [
        "running" if run.progress is None else f"{run.progress:4.0%}",
        "" if run.seconds_left is None else f"{duration(run.seconds_left)} left",
        f"{short_number(speed)} tok/s" if speed else "",
        run.device or "",
    ]
    text = Text("  ".join(filter(None, facts)))
    cells = min(_BAR, room - text.cell_len - 1)
    if run.progress is not None and cells >= 4:
        filled = round(cells * min(1, max(0, run.progress)))
        text = Text.assemble(("━" * filled, "cyan"), ("┄" * (cells - filled), "dim"), " ", text)
    return text.append(f"  {one_line(run.progress_note)}" if run.progress_note else "", "dim")

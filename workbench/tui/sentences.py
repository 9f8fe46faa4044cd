"""Two systems held against each other sentence by sentence, with all systems' translations."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, get_args

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size

from workbench.history.database import History
from workbench.tui.canvas import Canvas, Drawing, empty
from workbench.tui.dialogs import Prompt
from workbench.tui.jobs import app_of, explain
from workbench.tui.page import Page
from workbench.tui.panes import after
from workbench.tui.rows import Rows
from workbench.views import sentences
from workbench.views.contests import Contest
from workbench.views.sentences import Entrant, Order
from workbench.views.text import one_line

_WIDEST_NAME = 20


@dataclass(frozen=True)
class Duel:
    every: Sequence[Entrant]
    base: Entrant
    rival: Entrant
    order: Order = "wins"
    wanted: str = ""
    indices: Sequence[int] = field(default=())


class SentenceRows(Rows):
    duel: Duel | None = None

    def show(self, duel: Duel, cursor: int) -> None:
        self.duel = duel
        names = [entrant.name[-_WIDEST_NAME:].rjust(5) for entrant in (duel.base, duel.rival)]
        self._widths = [Text(name).cell_len for name in names]
        self.header = Text(f"  line  {names[0]}  {names[1]}       Δ  reference", "bold")
        self.reset(len(duel.indices), cursor)
        self.move_to(cursor)

    def line(self, index: int, width: int) -> Text:
        assert self.duel
        base, rival, sentence = self.duel.base, self.duel.rival, self.duel.indices[index]
        theirs, ours = base.bleu[sentence], rival.bleu[sentence]
        text = Text.assemble(
            (f"{sentence + 1:6}  ", "dim"),
            f"{theirs:{self._widths[0]}.1f}  {ours:{self._widths[1]}.1f}  ",
            (
                f"{ours - theirs:+6.1f}  ",
                "green" if ours > theirs else "red" if ours < theirs else "dim",
            ),
            *base.references(sentence, app_of(self).second_spelling)[:1],
        )
        text.truncate(max(1, width), overflow="ellipsis")
        return text


class SentencesScreen(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "next('rival')", "rival", tooltip="Hold the next system against the baseline"),
        Binding("b", "next('base')", "baseline", tooltip="Take the next system as the baseline"),
        Binding(
            "o", "order", "order", tooltip="Put the rival's wins first, its losses, or neither"
        ),
        Binding("n", "lists", "n-best", tooltip="Show the rival's n-best list, features and moves"),
        Binding("slash", "search", "search", tooltip="Keep the sentences that have some text"),
        Binding("d", "marking", "diff", tooltip="Mark against the reference, or the baseline"),
        Binding("t", "turn", "test set", tooltip="Go to the next direction or test set"),
        Binding("a", "app.script", "script", tooltip="Switch between Latin and Arabic script"),
    ]

    def __init__(self, contests: Sequence[Contest], baseline: str | None) -> None:
        super().__init__()
        self.contests, self.contest, self.baseline = contests, contests[0], baseline
        self.list = SentenceRows(classes="pane")
        self.list.when_empty = "Reading the translations…"
        self.detail = Canvas(self._draw, "Sentence")
        self._wanted: Duel | None = None
        self._with_lists = self._against_reference = False

    def panes(self) -> ComposeResult:
        yield self.list
        yield self.detail

    def on_mount(self) -> None:
        self.watch(self.app, "second_spelling", self._repaint, init=False)
        self.action_turn(0)

    def _repaint(self) -> None:
        self.list.repaint()
        self.detail.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "lists":
            return any(system.reranked for system in self.contest.systems)
        return action != "turn" or len(self.contests) > 1

    def action_turn(self, step: int = 1) -> None:
        contest = self.contest = after(self.contest, self.contests, step)
        self._wanted = None

        def loaded(every: list[Entrant]) -> None:
            self._wanted = Duel(every, *sentences.pair(every, self.baseline))
            self._change()
            self.refresh_bindings()

        def failed(error: Exception) -> None:
            self.list.duel, self.list.when_empty = None, explain(error)
            self.list.reset(0)
            self.detail.redraw()

        self.reader.ask(lambda _: sentences.entrants(contest, self.baseline), loaded, failed)

    def _change(self, **changes: Any) -> None:
        if self._wanted is None:
            return
        duel = self._wanted = replace(self._wanted, **changes)
        self.reader.ask(
            lambda _: sentences.ordered(duel.base, duel.rival, duel.order, duel.wanted),
            lambda indices: self._show(replace(duel, indices=indices)),
        )

    def _show(self, duel: Duel) -> None:
        lead = duel.rival.bleu - duel.base.bleu
        notes = [
            self.contest.title,
            "synthetic" * any(system.synthetic for system in self.contest.systems),
            f"{duel.rival.name} wins {(lead > 0).sum():,}, loses {(lead < 0).sum():,}",
            "in test order" if duel.order == "test" else f"{duel.order} first",
            duel.wanted and f"/{duel.wanted}",
        ]
        self.list.border_title = Content(one_line(" · ".join(filter(None, notes))))
        self.list.when_empty = "No sentence has that text. Press / to search for something else."
        self.list.show(duel, self.list.cursor if duel.order == "test" else 0)
        self.detail.redraw()

    def _draw(self, history: History, size: Size) -> Drawing:
        duel, cursor = self.list.duel, self.list.cursor
        if duel is None or cursor >= len(duel.indices):
            return empty("")
        index, second = duel.indices[cursor], app_of(self).second_spelling
        against_reference = self._against_reference or duel.base is duel.rival
        shown = [e for e in duel.every if e in (duel.base, duel.rival) or not self._with_lists]
        body = sentences.side_by_side(
            shown, duel.base, duel.rival, index, second=second, against_reference=against_reference
        )
        if self._with_lists:
            body = Group(body, Text(), sentences.candidates(duel.rival, index, second=second))
        other = "the reference" if against_reference else duel.base.name
        return Drawing(body, f"{index + 1} · underlined: differs from {other}")

    def on_rows_moved(self) -> None:
        self.detail.redraw()

    def action_next(self, side: str) -> None:
        if duel := self._wanted:
            other = duel.base if side == "rival" else duel.rival
            ring = [entrant for entrant in duel.every if entrant is not other]
            if len(duel.every) == 2:
                self._change(base=duel.rival, rival=duel.base)
            elif ring:
                self._change(**{side: after(getattr(duel, side), ring)})

    def action_order(self) -> None:
        if self._wanted:
            self._change(order=after(self._wanted.order, get_args(Order)))

    def action_search(self) -> None:
        if self._wanted:
            Prompt.live(self.app, "Search", self._wanted.wanted, lambda t: self._change(wanted=t))

    def action_lists(self) -> None:
        self._with_lists = not self._with_lists
        self.detail.redraw()

    def action_marking(self) -> None:
        self._against_reference = not self._against_reference
        self.detail.redraw()

"""Systems' translations sentence by sentence: who won, what differs, and what reranking moved."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal

import numpy as np
from rich.console import RenderableType
from rich.text import Text

from workbench import significance
from workbench.errors import DataError
from workbench.history.model import Run
from workbench.records import Cell, Scored, Table
from workbench.views import stored, tables
from workbench.views.contests import Contest
from workbench.views.layout import labelled
from workbench.views.systems import RERANKED
from workbench.views.text import one_line

Order = Literal["wins", "losses", "test"]
NBEST = "nbest"
"""A reranking's table. It has the columns `sentence`, `rank` and `was`, and any others."""
MAX_SYSTEMS = 24
_PIECES = re.compile(r"\s+|[^\W\u2e80-\u9fff]+|.")  # words, but Chinese by the character
_LONGEST_COMPARED = 1000


@dataclass(frozen=True, eq=False)
class Entrant:
    """One system's translations; of a system with several seeds, the first seed's."""

    name: str
    scored: Scored
    reranking: Run | None
    is_reranked: bool

    @cached_property
    def bleu(self) -> np.ndarray:
        rows = np.array(self.scored.statistics["bleu"], dtype=np.float64)
        return significance.bleu(rows, effective_order=True)

    def spelt(self, line: str, second: bool) -> str:
        return one_line(self.scored.spellings.get(line, line) if second else line)

    def output(self, index: int, second: bool) -> str:
        return self.spelt(self.scored.hypotheses[index], second)

    def references(self, index: int, second: bool) -> list[str]:
        return [self.spelt(lines[index], second) for lines in self.scored.references]

    @cached_property
    def lists(self) -> dict[Cell, Table]:
        """Each sentence's candidates, with the places that reranking moved them by."""
        table = self.reranking and stored.load(self.reranking, Table, NBEST)
        if not table or list(table.columns[:3]) != ["sentence", "rank", "was"]:
            return {}
        rows: dict[Cell, list[list[Cell]]] = defaultdict(list)
        for sentence, rank, was, *rest in table.rows:
            gained = int(was or 0) - int(rank or 0)
            move = f"{'↑' if gained > 0 else '↓'}{abs(gained)}" if gained else ""
            rows[sentence].append([rank, move, *rest])
        columns = ["rank", "move", *table.columns[3:]]
        return {sentence: Table(columns, found) for sentence, found in rows.items()}


def entrants(contest: Contest, baseline: str | None = None) -> list[Entrant]:
    """Each system, followed by its reranking. Of very many, the first and the baseline."""
    found = []
    for position, system in enumerate(contest.systems):
        if position >= MAX_SYSTEMS and system.name != baseline:
            continue
        reranking = system.reranked[0].run if system.reranked else None
        for suffix, outputs in (("", system.outputs), (RERANKED, system.reranked)):
            scored = outputs and outputs[0].load()
            if scored and scored.statistics.get("bleu"):
                found.append(Entrant(system.name + suffix, scored, reranking, bool(suffix)))
    if not found:
        raise DataError("the translations are gone from the runs' folders; score them again.")
    return found


def pair(every: Sequence[Entrant], baseline: str | None) -> tuple[Entrant, Entrant]:
    """The baseline, and the best of the others to hold against it."""
    base = next((entrant for entrant in every if entrant.name == baseline), every[0])
    others = [entrant for entrant in every if entrant is not base]
    plain = [entrant for entrant in others if not entrant.is_reranked]
    return base, max(plain or others, key=lambda e: e.scored.metrics.get("bleu", 0), default=base)


def ordered(base: Entrant, rival: Entrant, order: Order, wanted: str = "") -> list[int]:
    """The sentences that have the wanted text. With one system, `wins` puts its best first."""
    lead = rival.bleu - (0 if base is rival else base.bleu)
    key = {"wins": -lead, "losses": lead, "test": np.zeros(len(lead))}[order]
    indices: list[int] = np.argsort(key, kind="stable").tolist()
    if not (wanted := wanted.casefold()):
        return indices

    def has_it(entrant: Entrant, index: int) -> bool:
        scored = entrant.scored
        lines = [ls[index] for ls in (scored.sources, scored.hypotheses, *scored.references) if ls]
        return any(wanted in f"{x}\n{scored.spellings.get(x, '')}".casefold() for x in lines)

    return [index for index in indices if has_it(base, index) or has_it(rival, index)]


def marked(line: str, other: str, references: Sequence[str]) -> Text:
    """Underlines what `other` lacks: in green where a reference has it, or else in red."""
    pieces, theirs = _PIECES.findall(line), _PIECES.findall(other)
    if max(len(pieces), len(theirs)) > _LONGEST_COMPARED:
        return Text(line)
    right = {piece for reference in references for piece in _PIECES.findall(reference)}
    text = Text()
    for kind, start, end, *_ in SequenceMatcher(None, pieces, theirs, autojunk=False).get_opcodes():
        for piece in pieces[start:end]:
            differs = kind != "equal" and not piece.isspace()
            text.append(piece, f"underline {'green' if piece in right else 'red'}" * differs)
    return text


def side_by_side(
    every: Sequence[Entrant],
    base: Entrant,
    rival: Entrant,
    index: int,
    *,
    second: bool,
    against_reference: bool = False,
) -> RenderableType:
    """Each output is marked against the baseline's, and the baseline's against the rival's."""
    references = base.references(index, second)
    told = next((entrant for entrant in every if entrant.scored.sources), None)
    given = [("source", told.spelt(told.scored.sources[index], second))] if told else []
    given += [("reference", line) for line in references]
    rows = [(Text(name, "dim"), Text(), Text(line)) for name, line in given]
    for position, entrant in enumerate(every):
        line, chosen = entrant.output(index, second), entrant in (base, rival)
        if entrant.is_reranked and not chosen and line == every[position - 1].output(index, second):
            continue
        other = (rival if entrant is base else base).output(index, second)
        if (against_reference or base is rival) and references:
            other = references[0]
        name = Text(entrant.name, "bold" if chosen else "")
        score = Text(f"{entrant.bleu[index]:5.1f}", "dim")
        rows.append((name, score, marked(line, other, references)))
    return labelled(rows)


def candidates(entrant: Entrant, index: int, *, second: bool) -> RenderableType:
    """The n-best list in its order after reranking."""
    if table := entrant.lists.get(index):
        return tables.Wrapped(tables.in_script(table, second))
    why = "kept no list for this sentence" if entrant.reranking else "has no reranking"
    return Text(f"{entrant.name} {why}.", "dim")

"""What models were fed, aligned word by word, with the same sentence across runs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from workbench import records
from workbench.history.database import History
from workbench.records import Samples, Token
from workbench.views import lineage, stored
from workbench.views.layout import fitted, flow
from workbench.views.text import one_line, value_text

MAX_RUNS = 12
_TAGS = {
    "masked": ("{}", "bold magenta"),
    "random": ("~{}", "red"),
    "kept": ("={}", "cyan"),
    "substituted": ("«{}»", "bold green"),
    "target": ("{}", "yellow"),
}
_MAX_NAME = 22


class Fed(NamedTuple):
    name: str
    samples: Samples
    synthetic: bool = False


class _Row(NamedTuple):
    run: str
    name: str
    tokens: Sequence[Token]


def gather(history: History, ids: Sequence[int]) -> list[Fed]:
    """The samples of these runs, and of those they were made from."""
    family = lineage.with_ancestors(history, ids)
    having = [run for run in family if records.names(run.folder, Samples)][:MAX_RUNS]
    stages = {run.stage for run in having}
    found = []
    for subject in lineage.subjects(history, sorted(having, key=lambda run: run.id)):
        every = stored.load_all(subject.run, Samples)
        for name, samples in every.items():
            parts = subject.run.stage * (len(stages) > 1), subject.name, name * (len(every) > 1)
            found.append(Fed(one_line(" ".join(filter(None, parts))), samples, subject.synthetic))
    return found


def keys(feds: Sequence[Fed]) -> list[str]:
    """The sentences that any run has."""
    return list(dict.fromkeys(sample.key for fed in feds for sample in fed.samples.samples))


def legend() -> Text:
    examples = [Token("[MASK]", "masked"), Token("random", "random"), Token("kept", "kept")]
    return Text(" ").join(cell(t, False) for t in (*examples, Token("substituted", "substituted")))


def spelt(token: Token, second: bool) -> str:
    return one_line(token.spelling if second and token.spelling else token.text)


def cell(token: Token, second: bool) -> Text:
    form, style = _TAGS.get(token.tag, ("{}", ""))
    return Text.assemble((form.format(spelt(token, second)), style))


def sentence(feds: Sequence[Fed], key: str, width: int, *, second: bool = True) -> list[Text]:
    """One sentence as each run saw it, folded to the width. `second` prefers second spellings."""
    rows: list[_Row] = []
    notes: dict[str, Text] = {}
    for fed in feds:
        for sample in (sample for sample in fed.samples.samples if sample.key == key):
            named = list(sample.rows.items())
            if not named:
                continue
            (first_name, first), *others = named
            if not any(row.name == first_name and row.tokens == first for row in rows):
                rows.append(_Row("", first_name, first))
            for position, (name, tokens) in enumerate(others):
                rows.append(_Row(fed.name if len(feds) > 1 and not position else "", name, tokens))
                notes |= {note.plain: note for note in _notes(first, tokens, second)}
    return [*_fold(rows, width, second), *flow(list(notes.values()), width)]


def _notes(original: Sequence[Token], tokens: Sequence[Token], second: bool) -> Iterator[Text]:
    for position, token in enumerate(tokens):
        if token.tag == "substituted":
            note = cell(token, second)
            if len(original) == len(tokens):
                note.append(f" for {spelt(original[position], second)}")
            yield note.append(f" ({one_line(token.note)})" if token.note else "", "dim")


def _fold(rows: Sequence[_Row], width: int, second: bool) -> Iterator[Text]:
    if not rows:
        return
    run_width = min(max(cell_len(row.run) for row in rows), _MAX_NAME, width // 4)
    name_width = max(cell_len(one_line(row.name)) for row in rows)
    margins = [
        fitted(Text.assemble((row.run, "bold")), run_width + bool(run_width))
        + fitted(Text.assemble((one_line(row.name), "dim")), name_width + 1)
        for row in rows
    ]
    room = max(4, width - margins[0].cell_len)
    cells = [[cell(token, second) for token in row.tokens] for row in rows]
    widths = [
        min(room, 1 + max(row[column].cell_len for row in cells if column < len(row)))
        for column in range(max(map(len, cells)))
    ]
    start = 0
    while start < len(widths):
        end = start + 1
        while end < len(widths) and sum(widths[start : end + 1]) <= room:
            end += 1
        if start:
            yield Text("┄" * min(width, margins[0].cell_len - 1), "dim")
        for margin, row in zip(margins, cells, strict=True):
            line = Text.assemble(margin, *map(fitted, row[start:end], widths[start:end]))
            line.rstrip()
            yield line
        start = end


def facts(feds: Sequence[Fed], width: int) -> list[Text]:
    """The realised rates and the like, a run after another."""
    lines = []
    for fed in feds:
        items = [
            Text.assemble((f"{one_line(name)} ", "dim"), value_text(value))
            for name, value in fed.samples.facts.items()
        ]
        lines += flow([Text.assemble((fed.name, "bold")), *items], width) if items else []
    return lines


def page(
    feds: Sequence[Fed], wanted: Sequence[str], width: int, height: float, *, second: bool
) -> list[Text]:
    """As many of the sentences as fit above the facts, and at least one."""
    below = facts(feds, width)
    lines: list[Text] = []
    for key in wanted:
        block = sentence(feds, key, width, second=second)
        if lines and len(lines) + len(block) + len(below) + 1 > height:
            break
        lines += [*block, Text()]
    return lines + below

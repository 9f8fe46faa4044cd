"""What models were fed, aligned word by word, with the same sentence across runs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from workbench import records
from workbench.history.database import History
from workbench.records import Cell, Samples, Token
from workbench.views import lineage, stored
from workbench.views.layout import aligned, ending, fitted, flow
from workbench.views.text import one_line, value_text

MAX_RUNS = 24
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
    """The samples of these runs, and of those they were made from. Runs fed alike count once."""
    family = lineage.with_ancestors(history, ids)
    having = [run for run in family if records.names(run.folder, Samples)][:MAX_RUNS]
    subjects = lineage.subjects(history, sorted(having, key=lambda run: run.id))
    alike: list[list[tuple[str, Fed]]] = []
    for subject in subjects:
        stage = subject.run.stage
        every = stored.load_all(subject.run, Samples)
        for name, samples in every.items():
            parts = stage * (stage != subjects[0].run.stage), subject.name, name * (len(every) > 1)
            fed = Fed(one_line(" ".join(filter(None, parts))), samples, subject.synthetic)
            twins = (group for group in alike if (stage, samples) == (group[0][0], group[0][1][1]))
            if group := next(twins, None):
                group.append((stage, fed))
            else:
                alike.append([(stage, fed)])
    return [
        fed._replace(name=f"{one_line(stage)} ×{len(others) + 1}") if others else fed
        for (stage, fed), *others in alike
    ]


def keys(feds: Sequence[Fed]) -> list[str]:
    """The sentences that any run has."""
    return list(dict.fromkeys(sample.key for fed in feds for sample in fed.samples.samples))


def legend() -> Text:
    examples = [Token("[MASK]", "masked"), Token("random", "random"), Token("kept", "kept")]
    return Text("  ").join(cell(t, False) for t in (*examples, Token("substituted", "substituted")))


def cell(token: Token, second: bool) -> Text:
    form, style = _TAGS.get(token.tag, ("{}", ""))
    spelt = token.spelling if second and token.spelling else token.text
    return Text.assemble((form.format(one_line(spelt)), style))


def sentence(feds: Sequence[Fed], key: str, width: int, *, second: bool = True) -> list[Text]:
    """One sentence as each run saw it, folded to the width. `second` prefers second spellings.

    Runs that begin with the same row share it, and their columns.
    """
    blocks: list[list[_Row]] = []
    for fed in feds:
        for sample in (s for s in fed.samples.samples if s.key == key and s.rows):
            first, *others = (_Row("", name, tokens) for name, tokens in sample.rows.items())
            if others and len(feds) > 1:
                others[0] = others[0]._replace(run=fed.name)
            if block := next((block for block in blocks if block[0] == first), None):
                block += others
            else:
                blocks.append([first, *others])
    for block in blocks:
        if len(block) > 1 and not any(row.run for row in block[2:]):  # one run's alone
            block[:2] = block[0]._replace(run=block[1].run), block[1]._replace(run="")
    rows = [row for block in blocks for row in block]
    run_width = min(max((cell_len(row.run) + 2 for row in rows), default=0), _MAX_NAME, width // 4)
    name_width = max((cell_len(one_line(row.name)) + 2 for row in rows), default=0)

    def margin(row: _Row) -> Text:
        run = Text.assemble((ending(row.run, max(1, run_width - 1)), "bold"))
        run = fitted(run, run_width if run_width > 2 else 0)
        return run + fitted(Text.assemble((one_line(row.name), "dim")), name_width)

    lines: list[Text] = []
    for block in blocks:
        abreast = [row for row in block if len(row.tokens) == len(block[0].tokens)]
        for part in (abreast, *([row] for row in block if row not in abreast)):
            cells = [[cell(token, second) for token in row.tokens] for row in part]
            lines += _fold([margin(row) for row in part], cells, width)
        lines += _notes(abreast, width, second)
    return lines


def _notes(rows: Sequence[_Row], width: int, second: bool) -> list[Text]:
    notes = {}
    for row in rows:
        for token, original in zip(row.tokens, rows[0].tokens, strict=True):
            if token.tag == "substituted":
                said = (second and token.note_spelling) or token.note
                said = said or f"replaces {cell(original, second).plain}"
                note = cell(token, second).append(f" {one_line(said)}", "dim")
                notes[note.plain] = note
    return flow(notes.values(), width)


def _fold(margins: list[Text], cells: list[list[Text]], width: int) -> Iterator[Text]:
    room = max(4, width - margins[0].cell_len)
    widths = [min(room, 1 + max(c.cell_len for c in column)) for column in zip(*cells, strict=True)]
    start = 0
    while start < len(widths):
        end = start + 1
        while end < len(widths) and sum(widths[start : end + 1]) <= room:
            end += 1
        if start and len(cells) > 1:
            yield Text("┄" * min(width, margins[0].cell_len - 1), "dim")
        for margin, row in zip(margins, cells, strict=True):
            line = Text.assemble(
                margin, *map(fitted, row[start:end], widths[start:end], strict=True)
            )
            line.rstrip()
            if not start or any(cell.plain for cell in row[start:end]):
                yield line
        start = end


def facts(feds: Sequence[Fed], width: int) -> list[Text]:
    """The realised rates and the like, by run. `ug: NAME` and `zh: NAME` share a row."""
    table: dict[str, dict[str, dict[int, Cell]]] = {}
    for position, fed in enumerate(feds):
        for key, value in fed.samples.facts.items():
            group, _, name = one_line(key).rpartition(": ")
            table.setdefault(name, {}).setdefault(group, {})[position] = value
    by_groups: dict[tuple[str, ...], list[str]] = {}
    for name, found in table.items():
        by_groups.setdefault(tuple(found), []).append(name)
    lines = []
    for groups, names in by_groups.items():
        columns = [[Text(" / ".join(groups), "dim"), *(Text(name, "dim") for name in names)]]
        for position, fed in enumerate(feds):
            values = [[table[name][group].get(position) for group in groups] for name in names]
            shown = [" / ".join(value_text(v) for v in row if v is not None) for row in values]
            if any(shown):
                columns.append([Text(fed.name, "bold"), *map(Text, shown)])
        lines += aligned(columns, width)
    return lines


def page(
    feds: Sequence[Fed], wanted: Sequence[str], width: int, height: float, *, second: bool
) -> list[Text]:
    """As many of the sentences as fit above the legend and the facts, and at least one."""
    below = [legend(), *facts(feds, width)]
    lines: list[Text] = []
    for key in wanted:
        block = sentence(feds, key, width, second=second)
        if lines and len(lines) + len(block) + len(below) + 1 > height:
            break
        lines += [*block, Text()]
    return lines + below

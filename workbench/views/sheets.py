"""A table of text, set out for the terminal, in Markdown and in LaTeX."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from workbench.exhibits import Sheet
from workbench.views.layout import aligned, labelled
from workbench.views.text import one_line

_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|^[-+](?= )")
ARABIC_SCRIPT = "[\u0600-\u06ff\u0750-\u077f\ufb50-\ufdff\ufe70-\ufefc]"
_RIGHT_TO_LEFT = re.compile(rf"{ARABIC_SCRIPT}(?:[\d\s.!:,«»\u200c\u200d-]*{ARABIC_SCRIPT})*[.!]?")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # lest they follow \\
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}\allowbreak{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        "Δ": r"$\Delta$",
        "±": r"$\pm$",
        "→": r"$\to$",
        "↔": r"$\leftrightarrow$",
    }
)


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def latex_text(text: str, *, wraps: bool = False) -> str:
    """Arabic script is boxed unless it must wrap: babel reverses a cell that starts with it."""
    escaped = re.sub("-(?=-)", r"-\\mbox{}", one_line(text).translate(_LATEX))
    marked = r"\\foreignlanguage{uyghur}{\g<0>}"
    return _RIGHT_TO_LEFT.sub(marked if wraps else rf"\\mbox{{{marked}}}", escaped)


def _is_prose(sheet: Sheet) -> bool:
    return sheet.labels >= len(sheet.columns)


def _spans(sheet: Sheet) -> Iterator[tuple[str, list[int]]]:
    """Each group of columns. A column that is in none stands alone."""
    groups = sheet.groups or [""] * len(sheet.columns)
    for _, found in groupby(range(len(groups)), lambda column: groups[column] or column):
        columns = list(found)
        yield groups[columns[0]], columns


def _cells(sheet: Sheet, escapes: Sequence[Callable[[str], str]], bold: str) -> Iterator[list[str]]:
    for row, cells in enumerate(sheet.rows):
        yield [
            bold.replace("@", escape(text)) if (row, column) in sheet.bold else escape(text)
            for column, (text, escape) in enumerate(zip(cells, escapes, strict=True))
        ]


def markdown(sheet: Sheet, label: str = "") -> str:
    groups = sheet.groups or [""] * len(sheet.columns)
    firsts = {columns[0] for _, columns in _spans(sheet)}
    headings = [
        markdown_text(f"{groups[column] * (column in firsts)} {name}".strip())
        for column, name in enumerate(sheet.columns)
    ]
    rule = ["---" if column < sheet.labels else "--:" for column in range(len(headings))]
    rows = (headings, rule, *_cells(sheet, [markdown_text] * len(rule), "**@**"))
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    caption = f"**{label}.** " * bool(label) + markdown_text(sheet.caption)
    return "\n\n".join(filter(None, (caption, table, markdown_text(" ".join(sheet.notes))))) + "\n"


def tabular(sheet: Sheet) -> str:
    """It needs booktabs and, if its last column wraps, array."""
    kinds = ["l" if column < sheet.labels else "r" for column in range(len(sheet.columns))]
    escapes: list[Callable[[str], str]] = [latex_text] * len(kinds)
    if _is_prose(sheet):
        escapes[-1] = partial(latex_text, wraps=True)
        kinds[-1] = r">{\raggedright\arraybackslash}p{0.65\linewidth}"
    lines = [rf"\begin{{tabular}}{{{''.join(kinds)}}}", r"\toprule"]
    if any(sheet.groups):
        spans = list(_spans(sheet))
        above = (rf"\multicolumn{{{len(c)}}}{{c}}{{{latex_text(group)}}}" for group, c in spans)
        rules = (rf"\cmidrule(lr){{{c[0] + 1}-{c[-1] + 1}}}" for group, c in spans if group)
        lines += [" & ".join(above) + r" \\", "".join(rules)]
    lines += [" & ".join(map(latex_text, sheet.columns)) + r" \\", r"\midrule"]
    lines += [" & ".join(cells) + r" \\" for cells in _cells(sheet, escapes, r"\textbf{@}")]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def latex_float(kind: str, body: str, caption: str, notes: Sequence[str], name: str) -> str:
    lines = [rf"\begin{{{kind}}}", r"\centering", body]
    lines += [rf"\caption{{{latex_text(caption)}}}" + rf"\label{{{name}}}" * bool(name)]
    if notes:
        lines.append(rf"{{\footnotesize\raggedright {latex_text(' '.join(notes))}\par}}")
    return "\n".join([*lines, rf"\end{{{kind}}}"]) + "\n"


def shrunk(body: str) -> str:
    """No wider than the text. It needs graphicx."""
    return (
        f"\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n{body}}}"
    )


def latex(sheet: Sheet, name: str = "") -> str:
    return latex_float("table", shrunk(tabular(sheet)), sheet.caption, sheet.notes, name)


class Printed:
    """For the terminal. Groups of columns that do not fit follow beneath."""

    def __init__(self, sheet: Sheet, label: str = "") -> None:
        self.sheet, self.label = sheet, label

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        sheet = self.sheet
        yield Text(f"{self.label}. " * bool(self.label) + one_line(sheet.caption), "bold")
        rows = [[Text.assemble((one_line(name), "dim")) for name in sheet.columns]]
        rows += [
            [
                Text.assemble((one_line(text), "bold" * ((row, column) in sheet.bold)))
                for column, text in enumerate(cells)
            ]
            for row, cells in enumerate(sheet.rows)
        ]
        if _is_prose(sheet):
            yield labelled(rows)
        else:
            yield from aligned(
                [self._block(rows, *span) for span in _spans(sheet)], options.max_width
            )
        yield from (Text(one_line(note), "dim") for note in sheet.notes)

    def _block(self, rows: list[list[Text]], group: str, columns: list[int]) -> list[Text]:
        """A group of columns as one, with all its lines of one width."""
        for column in columns:
            width = max(row[column].cell_len for row in rows)
            for row in rows:
                row[column].align("left" if column < self.sheet.labels else "right", width)
        lines = [Text("  ").join(row[column] for column in columns) for row in rows]
        if not any(self.sheet.groups):
            return lines
        name = f" {one_line(group)} " * bool(group)
        spare = max(0, lines[0].cell_len - cell_len(name)) * bool(group)
        return [Text("─" * (spare // 2) + name + "─" * (spare - spare // 2)), *lines]

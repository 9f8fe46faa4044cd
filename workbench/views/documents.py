"""A report as a folder of files: Markdown, LaTeX, pictures and the recipe."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from workbench.errors import ConfigError
from workbench.exhibits import Figure, Missing, Sheet
from workbench.files import atomic_path, content_hash
from workbench.views import sheets
from workbench.views.appendices import RECIPE, again
from workbench.views.report import Numbered, Report
from workbench.views.sheets import latex_text, markdown_text
from workbench.views.text import clean, one_line

_WRITTEN = ".report.json"
"""The hash of each file that the last report wrote."""
_PREAMBLE = r"""% Typeset with: lualatex report.tex
\documentclass{article}
\usepackage[margin=25mm]{geometry}
\usepackage{array, booktabs, graphicx, float}
\usepackage[english, bidi=basic]{babel}
\floatplacement{table}{H}
\floatplacement{figure}{H}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
"""
_SCRIPTS = {
    sheets.ARABIC_SCRIPT: ("uyghur", "Amiri"),
    "[\u2e80-\u9fff\uff00-\uffef]": ("chinese-simplified", "FandolSong"),
}
"""The language and the font, both in TeX Live, to which babel turns for each script."""


def _lower_parts(report: Report) -> dict[str, list[Sheet]]:
    return {
        "Samples": [*report.samples, *report.translations],
        "To run it again": report.provenance,
    }


def markdown(report: Report, pictures: Mapping[str, bytes]) -> str:
    parts = [f"# {markdown_text(report.title)}\n"]
    parts += ["".join(f"- {markdown_text(remark)}\n" for remark in report.remarks)]
    for numbered in report.numbered:
        label, exhibit, _ = numbered
        if isinstance(exhibit, Sheet):
            parts.append(sheets.markdown(exhibit, label))
        elif f"{numbered.stem}.png" in pictures:
            caption = markdown_text(" ".join([f"{exhibit.caption}.", *exhibit.notes]))
            parts.append(f"![{label}]({numbered.stem}.png)\n\n**{label}.** {caption}\n")
    for heading, found in _lower_parts(report).items():
        parts += [f"## {heading}\n", *map(sheets.markdown, found)] if found else []
    parts.append(f"With those files in place:\n\n    {one_line(again(report.experiment))}\n")
    recipe = clean(report.experiment.recipe.replace("\r\n", "\n")).split("\n")
    parts += [f"`{RECIPE}`:\n", "\n".join(f"    {line}".rstrip() for line in recipe)]
    return "\n".join(filter(None, parts)).rstrip() + "\n"


def _float(numbered: Numbered) -> str:
    exhibit, stem = numbered.exhibit, numbered.stem
    if isinstance(exhibit, Sheet):
        return sheets.latex(exhibit, f"tab:{stem}")
    picture = sheets.shrunk(rf"\includegraphics{{{stem}.pdf}}")
    return sheets.latex_float("figure", picture, exhibit.caption, exhibit.notes, f"fig:{stem}")


def latex(report: Report, pictures: Mapping[str, bytes]) -> dict[str, str]:
    """A file for each table and figure, to be put in a paper, and a document that has them all."""
    files = {}
    body = [rf"\section*{{{latex_text(report.title)}}}", *map(latex_text, report.remarks)]
    for numbered in report.numbered:
        if isinstance(numbered.exhibit, Sheet) or f"{numbered.stem}.pdf" in pictures:
            files[f"{numbered.stem}.tex"] = _float(numbered)
            kind, number = numbered.label.lower().split()
            body.append(rf"\renewcommand{{\the{kind}}}{{{number}}}\input{{{numbered.stem}}}")
    for heading, found in _lower_parts(report).items():
        body += [rf"\section*{{{heading}}}"] * bool(found)
        for sheet in found:
            parts = rf"\textbf{{{latex_text(sheet.caption)}}}", sheets.shrunk(sheets.tabular(sheet))
            body += [
                "\\bigskip" + "\\par\\nopagebreak\n".join([*parts, *map(latex_text, sheet.notes)])
            ]
    run = latex_text(again(report.experiment))
    body.append(rf"With those files in place:\par{{\raggedright\ttfamily {run}\par}}")
    text = "\n\n".join(body)
    fonts = [
        f"\\babelprovide[onchar=ids fonts]{{{language}}}\n"
        f"\\babelfont[{language}]{{rm}}{{{font}}}\n\\babelfont[{language}]{{tt}}{{{font}}}\n"
        for script, (language, font) in _SCRIPTS.items()
        if any(re.search(script, written) for written in (text, *files.values()))
    ]
    document = f"{_PREAMBLE}{''.join(fonts)}\\begin{{document}}\n\n{text}\n\n\\end{{document}}\n"
    return files | {"report.tex": document}


def _pictures(report: Report) -> dict[str, bytes]:
    """Those that cannot be drawn whole are noted in the report."""
    found: dict[str, bytes] = {}
    for numbered in report.numbered:
        label, figure, chart = numbered
        if not (isinstance(figure, Figure) and chart):
            continue
        if not find_spec("matplotlib"):
            remedy = "It needs matplotlib; in the checkout, pip install '.[figures]'."
            report.missing.append(Missing(label, remedy))
            continue
        from workbench.views import pictures

        drawn, lacking = pictures.draw(figure, chart)
        found |= {f"{numbered.stem}.{suffix}": data for suffix, data in drawn.items()}
        if lacking:
            what = f"a font for {''.join(sorted(lacking))} in {label}"
            remedy = f"Install one, such as Noto's, and delete {pictures.FONT_LIST}."
            report.missing.append(Missing(what, remedy))
    return found


def write(report: Report, output: str) -> list[str]:
    """Write every file to the folder `output`, and return their paths."""
    folder, pictures = Path(os.path.expanduser(output)), _pictures(report)  # noqa: PTH111
    texts = {"report.md": markdown(report, pictures), **latex(report, pictures)}
    texts[RECIPE] = report.experiment.recipe
    files = {name: text.encode() for name, text in texts.items()} | pictures
    _save(folder, files)
    return [str(folder / name) for name in files]


def _save(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replace an earlier report, but no file that anyone else has written or edited."""
    if folder.is_file():
        raise ConfigError(f"{folder} is a file; name a folder for the report.")
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / _WRITTEN
    try:
        earlier = dict(json.loads(record.read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        earlier = {}
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    present = {
        path.name: content_hash(path)
        for path in sorted(folder.iterdir())
        if path.name in files or path.name in earlier
    }
    ours = {name for name, found in present.items() if found == earlier.get(name)}
    for name in (name for name in present if name in files and name not in ours):
        if present[name] != hashes[name]:
            raise ConfigError(
                f"{folder / name} is not as a report left it, and would be lost; "
                "move it, or write the report to another folder."
            )
        del hashes[name]  # a file of the user's with the same content stays theirs
    for name in ours - files.keys():
        (folder / name).unlink()
    written = {name: files[name] for name in hashes} | {_WRITTEN: json.dumps(hashes).encode()}
    for name, data in written.items():
        with atomic_path(folder / name) as partial:
            partial.write_bytes(data)

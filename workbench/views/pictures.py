"""A report's figures as PDF and PNG. It needs matplotlib."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ft2font import FT2Font

from workbench.exhibits import Figure
from workbench.views.curves import Chart, Curve
from workbench.views.text import one_line

FONT_LIST = f"{matplotlib.get_cachedir()}/fontlist-*.json"
"""Where matplotlib remembers the fonts that it once found."""
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which the colour-blind tell apart. In grey, the dashes do that."""
_DASHES = ("-", "--", "-.", ":")
_PANEL_INCHES = 3.2, 2.3
_LEGEND_WIDTH = 28
_FONT = "DejaVu Sans"
_STYLE: Any = {
    "font.size": 8,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Installed fonts that between them have the text's characters, and those that none has."""
    lacking, families = {c for c in text if c.isprintable()}, []
    installed = sorted(
        font_manager.fontManager.ttflist, key=lambda f: (f.name != _FONT, "Sans" not in f.name)
    )
    for font in installed:
        if lacking and font.style == "normal" and "Last Resort" not in font.name:
            has = FT2Font(font.fname).get_char_index
            if covered := {character for character in lacking if has(ord(character))}:
                families.append(font.name)
                lacking -= covered
    return families, lacking


def draw(figure: Figure, chart: Chart) -> tuple[dict[str, bytes], set[str]]:
    """The picture by suffix, and the characters for which there is no font."""
    titles = [one_line(title) for title, _ in chart.panels]
    names = list(dict.fromkeys(c.subject.name for found in chart.panels.values() for c in found))
    families, lacking = fonts_for("".join([figure.measure, *titles, *names]))
    across = min(figure.across, len(titles))
    down = -(-len(titles) // across)
    style = ["default", _STYLE | {"font.family": families}]
    with matplotlib.style.context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        size = across * _PANEL_INCHES[0], down * _PANEL_INCHES[1]
        canvas = Canvas(figsize=size, layout="constrained")
        for place, (title, found) in enumerate(zip(titles, chart.panels.values(), strict=True), 1):
            axes = canvas.add_subplot(down, across, place)
            axes.set_title(title, loc="left", fontsize=9)
            axes.set(xlabel="Epoch", ylabel=figure.measure)
            _panel(axes, found, names)
        pictures = {}
        for suffix, undated in (("pdf", "CreationDate"), ("png", "Software")):
            canvas.savefig(file := io.BytesIO(), format=suffix, dpi=300, metadata={undated: None})
            pictures[suffix] = file.getvalue()
    return pictures, lacking


def _panel(axes: Axes, found: Sequence[Curve], every: Sequence[str]) -> None:
    """The seeds of one system look alike."""
    own = list(dict.fromkeys(curve.subject.name for curve in found))
    handles = {}
    for curve in (curve for curve in found if len(curve.x)):
        name = curve.subject.name
        (handles[name],) = axes.plot(
            curve.x,
            curve.y,
            color=_COLOURS[every.index(name) % len(_COLOURS)],
            linestyle=_DASHES[own.index(name) % len(_DASHES)],
            linewidth=1.2,
            marker="o" if len(curve.x) <= 30 else "",
            markersize=2,
        )
    if not handles:
        axes.text(0.5, 0.5, "not measured yet", ha="center", transform=axes.transAxes)
        return
    axes.set_yscale("log")
    axes.set_xlim(left=0)
    low, high = axes.get_ylim()
    steps = ticker.LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,))
    axes.yaxis.set_major_locator(steps if high > 8 * low else ticker.MaxNLocator(5))
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_locator(ticker.NullLocator())
    axes.grid(linewidth=0.3, alpha=0.6)
    labels = [textwrap.fill(name, _LEGEND_WIDTH) for name in handles]
    axes.legend(handles.values(), labels, frameon=False, handlelength=2.8).set_in_layout(False)

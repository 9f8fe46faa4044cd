"""Lines drawn by plotext, which must be given only a few hundred finite points."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import plotext
from rich.text import Text

from workbench.views.palette import Look
from workbench.views.series import outline
from workbench.views.text import short_number

_TURN_CELLS = 2
_one_figure = threading.Lock()


class Line(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    look: Look
    marked: tuple[float, float] | None


def plot(
    lines: Sequence[Line], width: int, height: int, *, log: bool, x_text: Callable[[float], str]
) -> Text:
    """Every value must be finite, and positive for `log`."""
    scale = np.log10 if log else np.asarray
    left, right = min(line.x[0] for line in lines), max(line.x[-1] for line in lines)
    marks = [(*line.marked, line.look) for line in lines if line.marked]
    ends = [end for line in lines for end in (line.y.min(), line.y.max())] + [m[1] for m in marks]
    low, high = float(scale(min(ends))), float(scale(max(ends)))

    def across(x: np.ndarray | list[float]) -> list[float]:
        return _shares(np.asarray(x), left, right)

    def up(y: np.ndarray | list[float]) -> list[float]:
        return _shares(scale(y), low, high)

    shares = np.linspace(0, 1, max(2, min(6, height // 3)) if high > low else 1)
    levels = [float(low * (1 - share) + high * share) for share in shares]
    y_labels = _distinct([10 ** min(level, 308) if log else level for level in levels])
    x_ticks = _round_ticks(left, right, max(2, width // 7))
    with _one_figure:
        figure = plotext.figure
        plotext.terminal.limit(False, False)
        figure.clear()
        figure.theme("colorless").plot_size(width, height).axes(False)
        paths = []
        for line in lines:
            kept = outline(line.y, 2 * width)
            paths.append((across(line.x[kept]), up(line.y[kept]), _marker("braille", line.look)))
        for xs, ys, dots in paths:
            figure.draw(figure.signal(xs, ys, marker=dots).lines())
        # A cell has one colour, the last drawn. Curves that coincide take turns at being on top.
        for turn, (xs, ys, dots) in enumerate(paths if len(paths) > 1 else ()):
            places = np.linspace(0, 1, width)
            is_turn = np.arange(width) // _TURN_CELLS % len(paths) == turn
            places = places[is_turn & (xs[0] <= places) & (places <= xs[-1])]
            if len(places):
                heights = np.interp(places, xs, ys).tolist()
                figure.draw(figure.signal(places.tolist(), heights, marker=dots))
        for x, y, look in marks:
            figure.draw(figure.signal(across([x]), up([y]), marker=_marker(look.symbol, look)))
        figure.ruler("x").lim(0, 1).ticks(across(x_ticks), list(map(x_text, x_ticks)))
        figure.ruler("y").lim(0, 1).ticks(_shares(np.array(levels), low, high), y_labels)
        return Text.from_ansi(figure.build().string().rstrip("\n"), no_wrap=True, overflow="crop")


def _marker(symbol: str, look: Look) -> object:
    return plotext.marker(symbol, pixel=plotext.pixel(foreground=look.colour))


def _shares(values: np.ndarray, low: float, high: float) -> list[float]:
    """Positions from 0 to 1. The halves keep the largest floats from overflowing."""
    span = high / 2 - low / 2
    if span <= 0:
        return [0.5] * len(values)
    return np.clip((values / 2 - low / 2) / span, 0, 1).tolist()


def _distinct(levels: list[float]) -> list[str]:
    labels = list(map(short_number, levels))
    if len(set(labels)) < len(labels):
        labels = [f"{level:.6g}" for level in levels]
    widest = max(map(len, labels))
    return [f"{label:>{widest}} " for label in labels]


def _round_ticks(low: float, high: float, most: int) -> list[float]:
    if high <= low:
        return [low]
    unit = 10 ** math.floor(math.log10((high - low) / most))
    gap = next(unit * f for f in (1, 2, 5, 10, 20) if (high - low) / (unit * f) <= most)
    ticks = [gap * n for n in range(math.ceil(low / gap), math.floor(high / gap) + 1)]
    return ticks if len(ticks) > 1 else [low, high]

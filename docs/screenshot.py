"""Regenerate docs/screenshot.svg from the demo: `python docs/screenshot.py [WORKSPACE]`.

The demo is run in the workspace, or reused if it is already there. The default is a temporary one.
"""

import asyncio
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from workbench.tui.app import Workbench
from workbench.tui.still import screen_lines, settle

SIZE = 168, 44
# Mark the four pre-training runs, take a log scale, and turn to a sentence with all kinds of noise.
KEYS = ("down", "down", "down", *["down", "space"] * 4, "2", "y", "4", *"d" * 13, "1")
CELL, LINE = 9, 18
FONTS = "'DejaVu Sans Mono', Menlo, Consolas, monospace"
# Placing each piece by itself keeps the columns straight in whatever fonts the reader has.
PIECES = re.compile(r" +|[!-~]+|─+|.")


def _piece(text: str, x: int, y: int, style: Style) -> Iterator[str]:
    colours = [c.get_truecolor().hex if c else "#000" for c in (style.color, style.bgcolor)]
    ink, paper = reversed(colours) if style.reverse else colours
    width = CELL * cell_len(text)
    yield f'<path fill="{paper}" d="M{x} {y}h{width}v{LINE}h-{width}z"/>'
    for piece in PIECES.findall(text):
        width = CELL * cell_len(piece)
        if not piece.isspace():
            marks = ' font-weight="bold"' * bool(style.bold)
            marks += ' text-decoration="underline"' * bool(style.underline)
            marks += f' textLength="{width}"' * (len(piece) > 1)
            yield f'<text x="{x}" y="{y + 14}" fill="{ink}"{marks}>{escape(piece)}</text>'
        x += width


def svg(lines: list[list[Segment]]) -> str:
    shapes: list[str] = []
    for row, line in enumerate(lines):
        x = 0
        for text, style, _ in Segment.simplify(line):
            shapes += _piece(text, x, row * LINE, style or Style())
            x += CELL * cell_len(text)
    width, height = CELL * max(map(Segment.get_line_length, lines)), LINE * len(lines)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        f'font-family="{FONTS}" font-size="15" shape-rendering="crispEdges">\n'
        + "\n".join(sorted(shapes, key=lambda shape: shape.startswith("<text")))
        + "\n</svg>\n"
    )


async def picture(workspace: Path, keys: Iterable[str]) -> str:
    app = Workbench(workspace)
    async with app.run_test(size=SIZE) as pilot:
        await settle(pilot)
        await pilot.press(*keys)
        await settle(pilot)
        return svg(screen_lines(app))


def main() -> None:
    with TemporaryDirectory() as temporary:
        workspace = Path(sys.argv[1] if sys.argv[1:] else f"{temporary}/workspace").resolve()
        environment = os.environ | {"WORKBENCH_HOME": str(workspace)}
        subprocess.run([sys.executable, "-m", "workbench", "demo"], env=environment, check=True)
        target = Path(__file__).with_suffix(".svg")
        target.write_text(asyncio.run(picture(workspace, KEYS)), encoding="utf-8")
        print("Wrote", target)


if __name__ == "__main__":
    main()

"""How curves are drawn: the flags of `workbench curves`, and the state of the Curves pane."""

from dataclasses import dataclass
from typing import Literal

from workbench.settings import setting


@dataclass(frozen=True, kw_only=True)
class CurveOptions:
    metric: str | None = setting(
        None, help="The metric to draw. By default valid_ppl, or else the first.", metavar="NAME"
    )
    axis: Literal["step", "epoch", "time"] = setting("step", help="What runs along the bottom.")
    log: bool = setting(False, help="Use a logarithmic scale.")
    smooth: float = setting(
        0.0, help="Average over this share of a curve's points.", minimum=0, maximum=1
    )
    skip: float = setting(
        0.0, help="Hide this share of the axis at its start.", minimum=0, maximum=0.99
    )

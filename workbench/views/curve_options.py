"""How curves are drawn: the flags of `workbench curves`, and the state of the Curves pane."""

from dataclasses import dataclass
from typing import Literal

from workbench.settings import setting


@dataclass(frozen=True, kw_only=True)
class CurveOptions:
    metric: str | None = setting(
        None, help="the metric to draw (default: valid_ppl, or else the first)", metavar="NAME"
    )
    axis: Literal["step", "epoch", "time"] = setting("step", help="what runs along the bottom")
    log: bool = setting(False, help="use a logarithmic scale")
    smooth: float = setting(
        0.0, help="average over this share of a curve's points", minimum=0, maximum=1
    )
    skip: float = setting(
        0.0, help="hide this share of the axis at its start", minimum=0, maximum=0.99
    )

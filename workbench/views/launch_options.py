"""What can be said about a run besides its stage's settings, as a flag or in a form."""

from dataclasses import dataclass
from typing import Literal

from workbench.settings import setting


@dataclass(frozen=True, kw_only=True)
class LaunchOptions:
    name: str | None = setting(None, help="a label by which to refer to the run", metavar="NAME")
    force: bool = setting(False, help="make a new run even if a finished one matches")
    threads: int | None = setting(None, help="cores to use (default: the free ones)", minimum=1)
    device: Literal["auto", "cpu", "cuda"] = setting(
        "auto", help="auto takes a GPU if there is one"
    )

"""What can be said about a run besides its stage's settings, as a flag or in a form."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from workbench.settings import Field, convert, describe, setting
from workbench.stage import Stage


@dataclass(frozen=True, kw_only=True)
class LaunchOptions:
    name: str | None = setting(None, help="a label by which to refer to the run", metavar="NAME")
    force: bool = setting(False, help="make a new run even if a finished one matches")
    threads: int | None = setting(None, help="cores to use (default: the free ones)", minimum=1)
    device: Literal["auto", "cpu", "cuda"] = setting(
        "auto", help="auto takes a GPU if there is one"
    )


def stage_fields(stage: Stage, options: type) -> list[Field]:
    """The stage's settings, and then those of the options that apply to it."""
    applying = [f for f in describe(options).values() if stage.uses_gpu or f.name != "device"]
    return [*describe(stage.settings).values(), *applying]


def split_off[Options: LaunchOptions](
    options: type[Options], values: Mapping[str, Any]
) -> tuple[dict[str, Any], Options]:
    """The values for the stage, and the options."""
    given = dict(values)
    ours = {field.name: given.pop(field.name) for field in fields(options) if field.name in given}
    return given, options(**convert(options, ours))

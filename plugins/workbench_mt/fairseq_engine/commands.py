"""The command `export`."""

from dataclasses import dataclass
from typing import Literal

from workbench.settings import setting
from workbench.stage import Command


@dataclass(frozen=True, kw_only=True)
class ExportSettings:
    run: str = setting(help="the id or name of a prepare or finetune run", metavar="RUN")
    format: Literal["fairseq"] = setting("fairseq", help="the toolkit to write for")
    output: str | None = setting(
        None, help="the folder to make (default: data-bin or fairseq-model)", metavar="FOLDER"
    )
    json: bool = setting(False, help="print the folder and its files as JSON")


EXPORT = Command(
    name="export",
    help="Write a corpus or a translation model in fairseq's format.",
    settings=ExportSettings,
    run="workbench_mt.fairseq_engine.exporting:export",
    positional=("run",),
)

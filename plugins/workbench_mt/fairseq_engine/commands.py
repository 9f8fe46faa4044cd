"""The commands `setup` and `export`."""

from dataclasses import dataclass
from typing import Literal

from workbench.settings import setting
from workbench.stage import Command
from workbench_mt.fairseq_engine.installation import PYTHON_HELP


@dataclass(frozen=True, kw_only=True)
class SetupSettings:
    part: Literal["fairseq"] = setting(help="what to install")
    python: str | None = setting(None, help=PYTHON_HELP, metavar="PATH")


@dataclass(frozen=True, kw_only=True)
class ExportSettings:
    run: str = setting(help="the id or name of a prepare or finetune run", metavar="RUN")
    format: Literal["fairseq"] = setting("fairseq", help="the toolkit to write for")
    output: str | None = setting(
        None, help="the folder to make (default: data-bin or fairseq-model)", metavar="FOLDER"
    )
    json: bool = setting(False, help="print the folder and its files as JSON")


COMMANDS = (
    Command(
        name="setup",
        help="Install fairseq, the second engine.",
        settings=SetupSettings,
        run="workbench_mt.fairseq_engine.installing:setup",
        positional=("part",),
    ),
    Command(
        name="export",
        help="Write a corpus or a translation model in fairseq's format.",
        settings=ExportSettings,
        run="workbench_mt.fairseq_engine.exporting:export",
        positional=("run",),
    ),
)

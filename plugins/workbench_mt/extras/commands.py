"""The command `setup`."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal

from workbench.settings import setting
from workbench.stage import Command, Host
from workbench_mt.fairseq_engine.installation import PYTHON_HELP

_INSTALLERS = {
    "fairseq": "workbench_mt.fairseq_engine.installing:install",
    "gensim": "workbench_mt.extras.gensim:install",
}


@dataclass(frozen=True, kw_only=True)
class SetupSettings:
    part: Literal["fairseq", "gensim"] = setting(help="what to install")
    python: str | None = setting(None, help=PYTHON_HELP, metavar="PATH")


def setup(settings: SetupSettings, host: Host) -> int:
    resolve_name(_INSTALLERS[settings.part])(settings.python)
    return 0


SETUP = Command(
    name="setup",
    help="Install fairseq, the second engine, or gensim, which the stage fasttext needs.",
    settings=SetupSettings,
    run="workbench_mt.extras.commands:setup",
    positional=("part",),
)

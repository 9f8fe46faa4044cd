"""The command `evaluate`."""

from dataclasses import dataclass

from workbench.settings import setting
from workbench.stage import AdditionSettings, Command
from workbench_mt.evaluate.stages import TestSetFiles


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(TestSetFiles, AdditionSettings):
    name: str | None = setting(
        None, help="The test set's name. By default the start of the source's.", metavar="NAME"
    )
    direction: str | None = setting(
        None,
        help="The files' languages, such as ug-zh. By default the source's name says it, or else "
        "the models do.",
        metavar="SRC-TGT",
    )


EVALUATE = Command(
    name="evaluate",
    help="Translate and score a new test set with every model of an experiment.",
    settings=EvaluateSettings,
    run="workbench_mt.evaluate.repeating:plan",
    positional=("runs",),
    adds_runs=True,
)

"""The declarations of the stage `testset` and the command `evaluate`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.errors import ConfigError
from workbench.settings import Source, Upstream, setting
from workbench.settings import source as declare_input
from workbench.stage import AdditionSettings, Command, Stage
from workbench_mt.corpus.lines import check_encoding
from workbench_mt.neural.stages import split_direction

if TYPE_CHECKING:
    from workbench_mt.evaluate.pairing import Paired

REFERENCE_FILE = "reference-{}.txt"


@dataclass(frozen=True, kw_only=True)
class Files:
    source: Source = declare_input(
        help="The text to translate: a sentence a line, or the SGML or XML of WMT or CCMT.",
        files=True,
    )
    references: tuple[Source, ...] = declare_input(
        (), help="Its translations, in any of those forms. WMT's XML has its own.", files=True
    )
    encoding: str = setting("utf-8", help="The files' text encoding.", metavar="NAME")


@dataclass(frozen=True, kw_only=True)
class TestSetSettings(Files):
    corpus: Source = declare_input(help="The corpus in which to look for it.", runs=("corpus",))
    direction: str = setting(help="The files' languages, such as ug-zh.", metavar="SRC-TGT")
    reverse: bool = setting(
        False, help="Turn it round, so that its first reference is the text to translate."
    )
    title: str | None = setting(
        None, help="Its name in tables. By default the start of the source's.", metavar="NAME"
    )

    @property
    def languages(self) -> tuple[str, str]:
        """From which and into which it is to be translated."""
        first, second = split_direction(self.direction, self.corpus)
        return (second, first) if self.reverse else (first, second)

    def read(self) -> "Paired":
        from workbench_mt.evaluate.pairing import read_test_set

        languages = split_direction(self.direction, self.corpus)
        paths = [file.path for file in self.references]
        found = read_test_set(self.source.path, paths, languages, self.encoding)
        if self.reverse:
            return found._replace(sources=found.references[0], references=[found.sources])
        return found


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(Files, AdditionSettings):
    name: str | None = setting(
        None, help="The test set's name. By default the start of the source's.", metavar="NAME"
    )
    direction: str | None = setting(
        None,
        help="The files' languages, such as ug-zh. By default the source's name says it, or else "
        "the models do.",
        metavar="SRC-TGT",
    )


def title_of(file: Source) -> str:
    return file.path.name.lstrip(".").partition(".")[0]


def reference_files(test_set: Upstream) -> list[Path]:
    numbers = range(1, test_set.results["references"] + 1)
    return [test_set.folder / REFERENCE_FILE.format(number) for number in numbers]


def _resolve(settings: TestSetSettings) -> TestSetSettings:
    title = settings.title or title_of(settings.source)
    if title in ("test", "valid"):
        raise ConfigError(
            f"tables call a part of the corpus '{title}'; give this set another name."
        )
    return replace(settings, title=title, encoding=check_encoding(settings.encoding))


def _check(settings: TestSetSettings) -> None:
    settings.read()


TEST_SET = Stage(
    name="testset",
    help="Read a test set for translate and score, and look for its sentences in a corpus.",
    settings=TestSetSettings,
    makes="testset",
    run="workbench_mt.evaluate.testset:run",
    resolve=_resolve,
    check=_check,
)
EVALUATE = Command(
    name="evaluate",
    help="Translate and score a new test set with every model of an experiment.",
    settings=EvaluateSettings,
    run="workbench_mt.evaluate.repeating:plan",
    positional=("runs",),
    adds_runs=True,
)

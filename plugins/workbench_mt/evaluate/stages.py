"""The declarations of `score` and `testset`."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from workbench.errors import ConfigError
from workbench.settings import Source, Upstream, setting
from workbench.settings import source as declare_input
from workbench.stage import Stage
from workbench_mt.corpus.lines import check_encoding, check_parallel
from workbench_mt.directions import split_direction
from workbench_mt.evaluate.origin import Origin, trace
from workbench_mt.lineage import name_of

if TYPE_CHECKING:
    from workbench_mt.evaluate.pairing import Paired

REFERENCE_FILE = "reference-{}.txt"


@dataclass(frozen=True, kw_only=True)
class MetricSettings:
    """How translations are compared with references, wherever that is done."""

    references: tuple[Source, ...] = declare_input(
        (),
        help="Reference translations, one file for each. A run on a corpus's split has its own, "
        "and so may a log of fairseq.",
        files=True,
    )
    language: str | None = setting(
        None,
        help="The target language, which picks BLEU's tokeniser. By default that of the run, "
        "or else judged from the script of the references.",
        metavar="CODE",
    )
    tokenizer: Literal["13a", "zh", "intl", "char", "none"] | None = setting(
        None, help="A sacreBLEU tokeniser to use in place of the language's."
    )
    ignore_case: bool = setting(False, help="Compare with the references in lower case.")
    encoding: str = setting("utf-8", help="The encoding of the files given.")


@dataclass(frozen=True, kw_only=True)
class ScoreSettings(MetricSettings):
    hypotheses: Source = declare_input(
        help="The translations: a translate or rerank run, a file with one on each line, "
        "or a log of fairseq-generate.",
        runs=("translations", "reranking"),
        files=True,
    )

    @cached_property
    def origin(self) -> Origin:
        return trace(self.hypotheses, self.references, self.language, self.encoding)


@dataclass(frozen=True, kw_only=True)
class TestSetFiles:
    source: Source = declare_input(
        help="The text to translate: a sentence a line, or the SGML or XML of WMT or CCMT.",
        files=True,
    )
    references: tuple[Source, ...] = declare_input(
        (), help="Its translations, in any of those forms. WMT's XML has its own.", files=True
    )
    encoding: str = setting("utf-8", help="The files' text encoding.", metavar="NAME")


@dataclass(frozen=True, kw_only=True)
class TestSetSettings(TestSetFiles):
    corpus: Source = declare_input(help="The corpus in which to look for it.", runs=("corpus",))
    direction: str = setting(help="The files' languages, such as ug-zh.", metavar="SRC-TGT")
    reverse: bool = setting(
        False, help="Turn it round, so that its first reference is the text to translate."
    )
    title: str | None = setting(
        None, help="Its name in tables. By default the start of the source's.", metavar="NAME"
    )

    def read(self) -> Paired:
        from workbench_mt.evaluate.pairing import read_test_set

        languages = split_direction(self.direction, self.corpus)
        paths = [file.path for file in self.references]
        found = read_test_set(self.source.path, paths, languages, self.encoding)
        if self.reverse:
            return found._replace(sources=found.references[0], references=[found.sources])
        return found


def title_of(file: Source) -> str:
    return file.path.name.lstrip(".").partition(".")[0]


def reference_files(test_set: Upstream) -> list[Path]:
    numbers = range(1, test_set.results["references"] + 1)
    return [test_set.folder / REFERENCE_FILE.format(number) for number in numbers]


def _resolve_test_set(settings: TestSetSettings) -> TestSetSettings:
    title = settings.title or title_of(settings.source)
    if title in ("test", "valid"):
        raise ConfigError(
            f"tables call a part of the corpus '{title}'; give this set another name."
        )
    return replace(settings, title=title, encoding=check_encoding(settings.encoding))


def _check_test_set(settings: TestSetSettings) -> None:
    settings.read()


def check_score(settings: ScoreSettings) -> None:
    origin, hypotheses = settings.origin, settings.hypotheses
    if not origin.has_references:
        name = name_of(hypotheses)
        raise ConfigError(f"there is nothing to compare {name} with; give --references FILE.")
    if hypotheses.run:
        origin.require_sentences(origin.count_sources(), hypotheses.run.name)
    elif origin.log:
        origin.require_sentences(len(origin.log), hypotheses.path)
    else:
        origin.count_references()
        check_parallel(hypotheses.path, origin.references[0].path, encoding=settings.encoding)


SCORE = Stage(
    name="score",
    help="Score translations with BLEU and chrF.",
    settings=ScoreSettings,
    makes="score",
    run="workbench_mt.evaluate.score:run",
    check=check_score,
)
TEST_SET = Stage(
    name="testset",
    help="Read a test set for translate and score, and look for its sentences in a corpus.",
    settings=TestSetSettings,
    makes="testset",
    run="workbench_mt.evaluate.testset:run",
    resolve=_resolve_test_set,
    check=_check_test_set,
)
STAGES: tuple[Stage, ...] = (SCORE, TEST_SET)

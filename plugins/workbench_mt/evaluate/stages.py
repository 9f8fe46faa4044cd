"""The `score` stage."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from workbench.errors import ConfigError
from workbench.settings import Source, setting, source
from workbench.stage import Stage
from workbench_mt.evaluate.new_sets import TEST_SET
from workbench_mt.evaluate.origin import Origin, trace


@dataclass(frozen=True, kw_only=True)
class MetricSettings:
    """How translations are compared with references, wherever that is done."""

    references: tuple[Source, ...] = source(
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
    hypotheses: Source = source(
        help="The translations: a translate or rerank run, a file with one on each line, "
        "or a log of fairseq-generate.",
        runs=("translations", "reranking"),
        files=True,
    )

    @cached_property
    def origin(self) -> Origin:
        return trace(self.hypotheses, self.references, self.language, self.encoding)


def check_score(settings: ScoreSettings) -> None:
    from workbench_mt.corpus.lines import check_parallel

    origin, hypotheses = settings.origin, settings.hypotheses
    if not origin.has_references:
        name = hypotheses.run.name if hypotheses.run else hypotheses.path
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
STAGES: tuple[Stage, ...] = (SCORE, TEST_SET)

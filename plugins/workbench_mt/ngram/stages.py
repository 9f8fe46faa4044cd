"""The `lm` and `lm-score` stages."""

import os
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from workbench.errors import ConfigError, suggest
from workbench.settings import Source, setting, source
from workbench.stage import Stage

MINIMUM_MEMORY = 1 << 20


@dataclass(frozen=True, kw_only=True)
class LmSettings:
    text: tuple[Source, ...] = source((), help="Tokenised text, a sentence a line.", files=True)
    counts: tuple[Source, ...] = source(
        (),
        help="Files of 'n-gram TAB count' lines, or folders of them, such as Web1T's.",
        files=True,
        folders=True,
    )
    corpus: Source | None = source(
        None,
        help="A prepared corpus. Only its training and monolingual text is read.",
        runs=("corpus",),
    )
    language: str | None = setting(
        None, help="Which language of the corpus to model. By default its second.", metavar="CODE"
    )
    order: int = setting(5, help="The length of the longest n-gram.", minimum=1, maximum=16)
    lowercase: bool = setting(False, help="Lower the case of all that is counted and scored.")
    min_counts: tuple[int, ...] = setting(
        (1,),
        help="Drop n-grams seen fewer times than this, by order; the last holds for the rest. "
        "The first also bounds the vocabulary. Web1T has 200 40.",
        minimum=1,
    )
    only: tuple[Source, ...] = source(
        (),
        help="Keep just the n-grams that reranking these n-best lists needs.",
        runs=("translations",),
        files=True,
    )
    exclude: tuple[Source, ...] = source(
        (), help="Tokenised sentences to leave out, such as the test set's.", files=True
    )
    sample: float = setting(
        1.0,
        help="The share of the sentences to count. A larger sample contains every smaller one.",
        minimum=0,
        maximum=1,
    )
    memory: str = setting(
        "2G",
        help="The limit on working buffers, such as 500M. Counts beyond it spill to disk.",
        metavar="SIZE",
        affects_result=False,
    )
    spark: str | None = setting(
        None,
        help="Count on this Spark master, such as yarn, spark://HOST:7077 or local[4].",
        metavar="MASTER",
        affects_result=False,
    )
    spark_conf: tuple[str, ...] = setting(
        (), help="Properties of Spark.", metavar="KEY=VALUE", affects_result=False
    )
    text_urls: tuple[str, ...] = setting(
        (), help="With spark: as text, at any address that Spark reads.", metavar="URL"
    )
    count_urls: tuple[str, ...] = setting(
        (), help="With spark: as counts, at any address that Spark reads.", metavar="URL"
    )
    snapshot: str | None = setting(
        None,
        help="A label for the content at those addresses, which is not hashed. A run with the "
        "same label is reused. By default the present time, so that none is.",
        metavar="LABEL",
    )
    encoding: str = setting("utf-8", help="The encoding of the files given.")

    @property
    def spark_options(self) -> dict[str, str]:
        for item in self.spark_conf:
            if not re.match(r"spark\.[^=]+=", item):
                raise ConfigError(f"'{item}' is not a property of Spark; write spark.KEY=VALUE.")
        return dict(item.split("=", 1) for item in self.spark_conf)

    @property
    def memory_bytes(self) -> int:
        size = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([KMGT]?)(?:I?B)?", self.memory.upper().strip())
        count = int(float(size[1]) * 1024 ** " KMGT".index(size[2] or " ")) if size else 0
        if count < MINIMUM_MEMORY:
            raise ConfigError(f"memory cannot be '{self.memory}'; give 1M or more, such as 2G.")
        return count


@dataclass(frozen=True, kw_only=True)
class LmScoreSettings:
    lm: Source = source(help="The language model.", runs=("lm",))
    input: Source = source(help="Tokenised text, a sentence a line.", files=True)
    raw: bool = setting(False, help="Tokenise the input first, as the model's corpus was.")
    encoding: str = setting("utf-8", help="The encoding of the input.")


def resolve_lm(settings: LmSettings) -> LmSettings:
    kinds = (settings.text, settings.counts, settings.corpus, settings.text_urls)
    if sum(map(bool, (*kinds, settings.count_urls))) != 1:
        raise ConfigError("lm reads one kind of input; give --text, --counts or --corpus.")
    if (settings.counts or settings.count_urls) and (settings.sample < 1 or settings.exclude):
        raise ConfigError("counts have no sentences to choose from; drop --sample and --exclude.")
    if not 0 < len(settings.min_counts) <= settings.order:
        raise ConfigError(f"--min-counts goes by order; give from 1 to {settings.order} numbers.")
    settings.memory_bytes, settings.spark_options  # noqa: B018 (they raise on a bad value)
    return _resolve_language(_resolve_addresses(settings))


def _resolve_addresses(settings: LmSettings) -> LmSettings:
    has_addresses = bool(settings.text_urls or settings.count_urls)
    if not settings.spark and (has_addresses or settings.spark_conf):
        raise ConfigError("--text-urls, --count-urls and --spark-conf need Spark; give --spark.")
    if not has_addresses:
        return replace(settings, snapshot=None)
    from workbench_mt.corpus.lines import check_encoding

    if check_encoding(settings.encoding).startswith(("utf-16", "utf-32")):
        raise ConfigError(f"Spark cannot find the lines of {settings.encoding}; save it as UTF-8.")
    return replace(settings, snapshot=settings.snapshot or datetime.now(UTC).isoformat())


def _resolve_language(settings: LmSettings) -> LmSettings:
    if not (settings.corpus and settings.corpus.run):
        if settings.language:
            raise ConfigError("--language picks a side of --corpus; drop it when giving files.")
        return settings
    languages = settings.corpus.run.settings["languages"]
    language = settings.language or languages[1]
    if language not in languages:
        raise ConfigError(
            f"the corpus has no language '{language}'; {suggest(language, languages)}"
        )
    return replace(settings, language=language)


def check_lm(settings: LmSettings) -> None:
    for lists in settings.only:
        require_lists(lists)
    if settings.spark:
        from importlib.util import find_spec
        from shutil import which

        if not find_spec("pyspark"):
            raise ConfigError("--spark needs pyspark; run pip install 'pyspark>=4'.")
        if not (which("java") or os.environ.get("JAVA_HOME")):
            raise ConfigError("--spark needs Java 17 or newer; install it, or set JAVA_HOME.")


def require_lists(lists: Source) -> None:
    """Refuse a `translate` run that has no n-best lists."""
    if lists.run and not lists.run.settings["nbest"]:
        raise ConfigError(f"{lists.run.name} has no n-best lists; translate with --nbest N.")


def check_lm_score(settings: LmScoreSettings) -> None:
    lm = settings.lm.run
    if settings.raw and lm and not lm.inputs.get("corpus"):
        raise ConfigError(
            f"{lm.name} was not built from a corpus, so its tokeniser is unknown; "
            "tokenise the input as its text was, and drop --raw."
        )


LM = Stage(
    name="lm",
    help="Count n-grams into a Stupid Backoff language model.",
    settings=LmSettings,
    makes="lm",
    run="workbench_mt.ngram.runs:build",
    resolve=resolve_lm,
    check=check_lm,
)
LM_SCORE = Stage(
    name="lm-score",
    help="Give each line of a file its log10 score under a language model.",
    settings=LmScoreSettings,
    makes="lm-scores",
    run="workbench_mt.ngram.runs:score",
    check=check_lm_score,
)
STAGES: tuple[Stage, ...] = (LM, LM_SCORE)

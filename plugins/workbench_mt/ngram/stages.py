"""The `lm` and `lm-score` stages."""

import re
from dataclasses import dataclass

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
    memory: str = setting(
        "2G",
        help="The limit on working buffers, such as 500M. Counts beyond it spill to disk.",
        metavar="SIZE",
        affects_result=False,
    )
    encoding: str = setting("utf-8", help="The encoding of the files given.")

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
    from dataclasses import replace

    if sum(map(bool, (settings.text, settings.counts, settings.corpus))) != 1:
        raise ConfigError("lm reads one kind of input; give --text, --counts or --corpus.")
    settings.memory_bytes  # noqa: B018 (it raises on a bad size)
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

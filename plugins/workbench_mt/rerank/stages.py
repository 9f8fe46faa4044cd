"""The `rerank` stage."""

import math
from dataclasses import dataclass
from functools import cached_property

from workbench.errors import ConfigError
from workbench.settings import Source, setting, source
from workbench.stage import Stage
from workbench_mt.evaluate.origin import Origin, trace
from workbench_mt.evaluate.stages import MetricSettings


@dataclass(frozen=True, kw_only=True)
class RerankSettings(MetricSettings):
    lm: tuple[Source, ...] = source(help="Language models of the target language.", runs=("lm",))
    nbest: Source = source(
        help="The lists to rerank: a translate run with --nbest, a file in the Moses format, "
        "or a log of fairseq-generate.",
        runs=("translations",),
        files=True,
    )
    dev_nbest: Source | None = source(
        None,
        help="Lists of development sentences from the same decoder, to tune the weights on.",
        runs=("translations",),
        files=True,
    )
    dev_references: tuple[Source, ...] = source(
        (),
        help="References for the development lists. A run on a corpus's split has its own.",
        files=True,
    )
    weights: tuple[str, ...] = setting(
        (),
        help="Weights to use in place of tuning, such as lm=0.1 length=0.3. "
        "Unless named, decoder is 1 and the others are 0.",
        metavar="NAME=X",
    )
    restarts: int = setting(
        4, help="Random starting points for each search of the tuning.", minimum=0, maximum=1000
    )
    seed: int = setting(1, help="The seed of the tuning.", minimum=0)

    @cached_property
    def origin(self) -> Origin:
        return trace(self.nbest, self.references, self.language, self.encoding)

    @cached_property
    def dev_origin(self) -> Origin:
        assert self.dev_nbest is not None
        return trace(self.dev_nbest, self.dev_references, self.language, self.encoding)


def parse_weights(items: tuple[str, ...]) -> dict[str, float]:
    """Read `NAME=X` items, which may also share a string, apart by spaces or commas."""
    weights = {}
    for item in " ".join(items).replace(",", " ").split():
        name, _, text = item.rpartition("=")
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not name or not math.isfinite(value):
            raise ConfigError(f"'{item}' is not a weight; write NAME=NUMBER, such as lm=0.1.")
        if name in weights:
            raise ConfigError(f"the weight of {name} is given twice; keep one.")
        weights[name] = value
    return weights


def resolve_rerank(settings: RerankSettings) -> RerankSettings:
    if parse_weights(settings.weights) and settings.dev_nbest:
        raise ConfigError("weights are either tuned or given; drop --weights or --dev-nbest.")
    if settings.dev_references and not settings.dev_nbest:
        raise ConfigError("--dev-references has no lists to judge; give --dev-nbest too.")
    return settings


def check_rerank(settings: RerankSettings) -> None:
    _check_lists(settings.nbest, settings.origin, settings)
    if not settings.dev_nbest:
        return
    dev = settings.dev_origin
    if not dev.has_references:
        raise ConfigError("tuning needs references for --dev-nbest; give --dev-references FILE.")
    if dev.split == "test" and settings.dev_nbest.digest != settings.nbest.digest:
        raise ConfigError(
            "--dev-nbest translates the test set, and tuning on that would inflate the result; "
            "give a translate run with --split valid."
        )
    _check_lists(settings.dev_nbest, dev, settings)


def _check_lists(lists: Source, origin: Origin, settings: RerankSettings) -> None:
    from workbench_mt.rerank.moses import count_sentences

    if lists.run is None:
        origin.require_sentences(count_sentences(lists.path, settings.encoding), lists.path)
    elif not lists.run.settings["nbest"]:
        raise ConfigError(f"{lists.run.name} has no n-best lists; translate with --nbest N.")
    else:
        origin.require_sentences(origin.count_sources(), lists.run.name)
    for lm in settings.lm:
        if lists.run and lm.run and lm.run.settings["language"] not in (None, origin.language):
            raise ConfigError(
                f"{lm.run.name} models {lm.run.settings['language']} but {lists.run.name} is in "
                f"{origin.language}; build the model with --language {origin.language}."
            )


RERANK = Stage(
    name="rerank",
    help="Choose from n-best lists with a language model and tuned weights.",
    settings=RerankSettings,
    makes="reranking",
    run="workbench_mt.rerank.run:run",
    resolve=resolve_rerank,
    check=check_rerank,
)
STAGES: tuple[Stage, ...] = (RERANK,)

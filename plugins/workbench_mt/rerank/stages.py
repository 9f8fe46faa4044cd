"""The `rerank` and `backscore` stages."""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from workbench.errors import ConfigError
from workbench.settings import Source, setting, source
from workbench.stage import Stage
from workbench_mt.directions import learned_directions, require_direction, split_direction
from workbench_mt.evaluate.origin import Origin, trace
from workbench_mt.evaluate.stages import MetricSettings
from workbench_mt.lineage import corpus_of, name_of, upstream
from workbench_mt.ngram.stages import require_lists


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
    reverse: Source | None = source(
        None,
        help="A backscore run on these lists, whose scores become a feature.",
        runs=("backscores",),
    )
    weights: tuple[str, ...] = setting(
        (),
        help="Weights to use in place of tuning, such as lm=0.1 length=0.3. "
        "Unless named, decoder is 1 and the others are 0.",
        metavar="NAME=X",
    )
    restarts: int = setting(
        4, help="Random starting points for each fold of the tuning.", minimum=0, maximum=1000
    )
    seed: int = setting(1, help="The seed of the tuning.", minimum=0)

    @cached_property
    def origin(self) -> Origin:
        return trace(self.nbest, self.references, self.language, self.encoding)

    @cached_property
    def dev_origin(self) -> Origin:
        assert self.dev_nbest is not None
        return trace(self.dev_nbest, self.dev_references, self.language, self.encoding)


@dataclass(frozen=True, kw_only=True)
class BackscoreSettings:
    model: Source = source(
        help="A model that translates from the lists' language back into the source's.",
        runs=("model",),
    )
    nbest: tuple[Source, ...] = source(
        help="The lists to score, in any form that rerank takes. Give the development lists too.",
        runs=("translations",),
        files=True,
    )
    sources: tuple[Source, ...] = source(
        (),
        help="The raw text that was translated, a file for each of the lists. "
        "A run has its own, and so has a log of fairseq.",
        files=True,
    )
    direction: str | None = setting(
        None,
        help="For files and a model trained both ways: from the lists' language to the source's.",
        metavar="SRC-TGT",
    )
    encoding: str = setting("utf-8", help="The encoding of the files given.")

    @cached_property
    def jobs(self) -> list[tuple[Source, Origin, Source | None]]:
        """Each of the lists, its origin, and the source given for it."""
        pairs = zip_longest(self.nbest, self.sources)
        return [(lists, trace(lists, (), None, self.encoding), given) for lists, given in pairs]

    @property
    def languages(self) -> tuple[str, str]:
        """The lists' language and their source's, in the order that the model reads them."""
        model, origin = upstream(self.model), self.jobs[0][1]
        learned = learned_directions(model.settings, corpus_of(self.model))
        if origin.source_language:
            return next((each for each in learned if each[0] == origin.language), learned[0])
        return (
            split_direction(self.direction, corpus_of(self.model)) if self.direction else learned[0]
        )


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
    require_lists(lists)
    if lists.run:
        origin.require_sentences(origin.count_sources(), lists.run.name)
    elif origin.log:
        origin.require_sentences(len(origin.log), lists.path)
    elif not _ends_as_expected(lists, origin.count_references(), settings.encoding):
        from workbench_mt.rerank.features import Candidates

        Candidates.read(lists, origin, settings.encoding)
    if settings.reverse:
        place_in(settings.reverse, lists)
    for lm in settings.lm:
        if lists.run and lm.run and lm.run.settings["language"] not in (None, origin.language):
            raise ConfigError(
                f"{lm.run.name} models {lm.run.settings['language']} but {lists.run.name} is in "
                f"{origin.language}; build the model with --language {origin.language}."
            )


def _ends_as_expected(lists: Source, sentences: int | None, encoding: str) -> bool:
    """A quick look at the last line, which spares a sound file from being parsed twice."""
    from workbench_mt.corpus.lines import read_untidy

    ending = "".join(deque(read_untidy(lists.path, encoding), 1)).rstrip().rpartition("\n")[2]
    number, *fields = ending.split("|||")
    return len(fields) >= 3 and (sentences is None or number.strip() == str(sentences - 1))


def place_in(reverse: Source, lists: Source) -> int:
    """Which of the lists that a `backscore` run scored these are."""
    scored = [given.digest for given in upstream(reverse).inputs["nbest"]]
    if lists.digest not in scored:
        raise ConfigError(
            f"{upstream(reverse).name} did not score {name_of(lists)}; "
            "give backscore both the test and the development lists."
        )
    return scored.index(lists.digest)


def check_backscore(settings: BackscoreSettings) -> None:
    if len(settings.sources) not in (0, len(settings.nbest)):
        raise ConfigError("--sources must pair off with --nbest; give one file for each.")
    model = upstream(settings.model)
    target, source = settings.languages
    require_direction(settings.model, (target, source))
    is_known = settings.direction or settings.jobs[0][1].source_language
    if model.settings.get("reverse_share") and not is_known:
        raise ConfigError(
            f"{model.name} translates both ways; give --direction, from the lists' language."
        )
    for lists, origin, given in settings.jobs:
        require_lists(lists)
        if not (given or lists.run or any(sentence.source for sentence in origin.log)):
            raise ConfigError(f"{lists.path} does not say what was translated; give --sources.")
        if lists.run and (origin.source_language, origin.language) != (source, target):
            raise ConfigError(
                f"{model.name} translates {target}-{source}, which is not {lists.run.name} in "
                f"reverse; train one with --direction {origin.language}-{origin.source_language}."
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
BACKSCORE = Stage(
    name="backscore",
    help="Score n-best lists by how well a model translates them back, as a feature for rerank.",
    settings=BackscoreSettings,
    makes="backscores",
    run="workbench_mt.rerank.backscore:run",
    check=check_backscore,
    uses_gpu=True,
)
STAGES: tuple[Stage, ...] = (RERANK, BACKSCORE)

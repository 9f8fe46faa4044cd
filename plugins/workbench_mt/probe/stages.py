"""The declarations of `probe` and `fasttext`."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Literal

from workbench.errors import ConfigError
from workbench.settings import Source, setting, source
from workbench.stage import Stage
from workbench_mt.lineage import corpus_of, upstream
from workbench_mt.neural.presets import DEFAULT_PRESET, preset_values


@dataclass(frozen=True, kw_only=True)
class ProbeSettings:
    embeddings: Source = source(
        help="The run whose embedding is probed: pretrain, finetune or fasttext.",
        runs=("pretrained", "model", "embeddings"),
    )
    lexicon: Source = source(help="The word pairs to learn and to test on.", runs=("lexicon",))
    folds: int | None = setting(
        None,
        help="Train so many probes, each tested on other pairs, and pool them. For small lexicons.",
        minimum=2,
        maximum=8,
    )
    learning_rate: float = setting(0.15, help="Of plain SGD.", minimum=0)
    batch_pairs: int = setting(512, help="Pairs in an update.", minimum=1)
    dropout: float = setting(0.1, help="On the hidden layer.", minimum=0, maximum=0.9)
    steps: int = setting(20_000, help="Updates at most.", minimum=1)
    patience: int = setting(
        200, help="Stop after this many updates without a better validation PPL.", minimum=1
    )
    seed: int = setting(
        1,
        help="Seed of the batches and the dropout. The split of the pairs has none.",
        minimum=0,
        maximum=2**32,
    )


@dataclass(frozen=True, kw_only=True)
class FastTextSettings:
    corpus: Source = source(
        help="The corpus whose training and monolingual text is read.", runs=("corpus",)
    )
    preset: Literal["tiny", "small", "base"] | None = setting(
        None, help=f"Take the width of this size of network ({DEFAULT_PRESET})."
    )
    width: int | None = setting(None, help="Numbers in each embedding.", minimum=1, maximum=4096)
    epochs: int = setting(5, help="Passes over the text.", minimum=1)
    learning_rate: float = setting(0.05, help="At the start; it falls linearly.", minimum=0)
    subsample: float = setting(
        1e-4, help="Thin out subwords that are more frequent than this.", minimum=0, maximum=0.5
    )
    seed: int = setting(1, help="Seed of every draw.", minimum=0, maximum=2**32 - 1)


def _check_probe(settings: ProbeSettings) -> None:
    ours, theirs = (
        upstream(corpus_of(given)).settings["languages"]
        for given in (settings.embeddings, settings.lexicon)
    )
    if sorted(ours) != sorted(theirs):
        raise ConfigError(
            f"the lexicon '{upstream(settings.lexicon).name}' is of {' and '.join(theirs)}; "
            f"give one of {' and '.join(ours)}, as the embeddings are."
        )


def _resolve_fasttext(settings: FastTextSettings) -> FastTextSettings:
    usual = preset_values(settings.preset or DEFAULT_PRESET, "pretrain")["width"]
    return replace(settings, preset=None, width=settings.width or usual)


def _check_fasttext(settings: FastTextSettings) -> None:
    if not find_spec("gensim"):
        raise ConfigError("fasttext needs gensim; install it with `workbench setup gensim`.")


PROBE = Stage(
    name="probe",
    help="Measure how well an embedding lets a small network translate words.",
    settings=ProbeSettings,
    makes="probe",
    run="workbench_mt.probe.run:run",
    check=_check_probe,
    uses_gpu=True,
)
FASTTEXT = Stage(
    name="fasttext",
    help="Learn fastText embeddings from a corpus, as the probe's baseline.",
    settings=FastTextSettings,
    makes="embeddings",
    run="workbench_mt.probe.fasttext:run",
    resolve=_resolve_fasttext,
    check=_check_fasttext,
)
STAGES: tuple[Stage, ...] = (PROBE, FASTTEXT)

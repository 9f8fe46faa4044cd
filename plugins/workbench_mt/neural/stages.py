"""The stages `pretrain`, `finetune` and `translate`: their settings and early refusals."""

from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from workbench.errors import ConfigError
from workbench.settings import Source, Upstream, setting, source
from workbench.stage import Stage
from workbench_mt.fairseq_engine import installation
from workbench_mt.neural.presets import DEFAULT_PRESET, MASK_RATES, SHAPE_SETTINGS, preset_values

MAX_BEAM = 1000


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """What pre-training and fine-tuning share. `resolve` fills in the values left as `None`."""

    corpus: Source = source(help="the prepared corpus to train on", runs=("corpus",))
    init: Source | None = source(
        None, help="start from this run's best weights", runs=("pretrained", "model")
    )
    preset: Literal["tiny", "small", "base"] | None = setting(
        None, help="size of the network, with settings to suit (default: that of init, or tiny)"
    )
    steps: int | None = setting(None, help="updates (default: by preset)", minimum=1)
    seed: int = setting(1, help="seed of every random choice", minimum=0, maximum=2**32 - 1)
    engine: Literal["native", "fairseq"] = setting(
        "native", help="the trainer; fairseq needs `workbench setup fairseq` first"
    )
    fairseq_batches: Literal["shuffled", "sorted"] | None = setting(
        None,
        help="fairseq: updates on random sentences, as in the native engine (the default), or on "
        "sentences of one length, as in stock fairseq",
    )
    fairseq_python: str | None = setting(
        None, help=installation.PYTHON_HELP, metavar="PATH", affects_result=False
    )
    layers: int | None = setting(
        None,
        help="layers in each of encoder and decoder (default: by preset)",
        minimum=1,
        maximum=96,
    )
    width: int | None = setting(
        None, help="width of embeddings and layers (default: by preset)", minimum=8, maximum=8192
    )
    heads: int | None = setting(None, help="attention heads (default: by preset)", minimum=1)
    feed_forward: int | None = setting(
        None, help="width of the feed-forward layers (default: by preset)", minimum=1, maximum=32768
    )
    dropout: float | None = setting(
        None, help="dropout rate (default: by preset)", minimum=0, maximum=0.9
    )
    batch_tokens: int | None = setting(
        None,
        help="tokens an update, on the longer side of the batch (default: by preset)",
        minimum=64,
        maximum=2**20,
    )
    learning_rate: float | None = setting(
        None, help="peak learning rate (default: by preset)", minimum=0
    )
    warmup: float = setting(0.06, help="share of the steps spent warming up", minimum=0, maximum=1)
    decay: Literal["linear", "inverse-sqrt"] = setting(
        "linear", help="how the learning rate falls after warm-up"
    )
    adam_betas: tuple[float, float] = setting(
        (0.9, 0.98), help="decay rates of Adam's two moments", minimum=0, maximum=0.9999
    )
    clip_norm: float = setting(1.0, help="largest gradient norm; 0 for no clipping", minimum=0)
    precision: Literal["auto", "fp16", "fp32"] = setting(
        "auto", help="auto is bf16 where the hardware has it, and otherwise fp16 on a GPU"
    )
    average: int | None = setting(
        None,
        help="keep the mean of the weights at the last so many validations, if it validates best",
        minimum=2,
        maximum=100,
    )
    devices: int = setting(
        1,
        help="GPUs that share each update, on each node; on a CPU, processes",
        minimum=1,
        maximum=64,
        affects_result=False,
    )
    nodes: int = setting(
        1,
        help="machines that share each update; the run's log says how the others join",
        minimum=1,
        maximum=256,
        affects_result=False,
    )
    piece_tokens: int | None = setting(
        None,
        help="most tokens that a device takes at once; halved when memory runs out "
        "(default: 4096 on a CPU, 32768 on a GPU)",
        minimum=1,
        affects_result=False,
    )
    graphs: bool = setting(False, help="replay updates as CUDA graphs", affects_result=False)
    compile: bool = setting(
        False, help="use torch.compile, which takes minutes to start", affects_result=False
    )
    valid_steps: int | None = setting(
        None, help="updates between validations (default: a tenth of steps, up to 2000)", minimum=1
    )
    checkpoint_steps: int = setting(
        1000, help="updates between checkpoints", minimum=1, affects_result=False
    )
    checkpoint_minutes: float = setting(
        5.0, help="longest time between checkpoints", minimum=0, affects_result=False
    )


@dataclass(frozen=True, kw_only=True)
class PretrainSettings(TrainingSettings):
    objective: Literal["xlm", "mass"] = setting(
        help="xlm predicts scattered subwords with an encoder; mass, one span with a decoder"
    )
    lexicon: Source | None = source(
        None,
        help="substitute words from this lexicon: a run, or a two-column TSV",
        runs=("lexicon",),
        files=True,
    )
    mask_rate: float | None = setting(
        None,
        help="share of the subwords to predict (default: 0.15 for xlm, 0.5 for mass)",
        minimum=0,
        maximum=1,
    )
    random_share: float = setting(
        0.1, help="share of predicted subwords shown as a random one", minimum=0, maximum=1
    )
    keep_share: float = setting(
        0.1, help="share of predicted subwords shown unchanged", minimum=0, maximum=1
    )
    span_edges: tuple[float, float] = setting(
        (0.2, 0.2),
        help="mass: how often the span starts the sentence, and how often it ends it",
        minimum=0,
        maximum=1,
    )
    substitute_sentences: float = setting(
        0.5, help="with a lexicon: share of sentences open to substitution", minimum=0, maximum=1
    )
    substitute_words: float = setting(
        0.8,
        help="in those sentences: chance that an unmasked word of the lexicon is replaced",
        minimum=0,
        maximum=1,
    )


@dataclass(frozen=True, kw_only=True)
class FinetuneSettings(TrainingSettings):
    direction: str = setting(help="source and target language, such as ug-zh", metavar="SRC-TGT")
    label_smoothing: float = setting(0.1, help="label smoothing", minimum=0, maximum=0.9)
    valid_beam: int = setting(1, help="beam for validation BLEU", minimum=1, maximum=MAX_BEAM)
    patience: int = setting(
        5, help="stop after this many validations with no better BLEU; 0 never stops", minimum=0
    )


@dataclass(frozen=True, kw_only=True)
class TranslateSettings:
    model: Source = source(help="the fine-tuned model", runs=("model",))
    input: Source | None = source(None, help="raw text, a sentence a line", files=True)
    split: Literal["valid", "test"] | None = setting(
        None, help="translate this part of the model's corpus (default: test, without input)"
    )
    encoding: str = setting("utf-8", help="encoding of the input file")
    beam: int = setting(4, help="beam size; raised to nbest", minimum=1, maximum=MAX_BEAM)
    nbest: int | None = setting(
        None,
        help="write this many translations a line, as a Moses list",
        minimum=1,
        maximum=MAX_BEAM,
    )
    precision: Literal["fp32", "half"] = setting(
        "fp32", help="half is faster where the hardware has bf16 or fp16, and changes a few lines"
    )
    sample: bool = setting(False, help="draw translations at random instead of searching")
    temperature: float = setting(
        1.0, help="sample: under 1, likely subwords are drawn more often", minimum=0.01, maximum=100
    )
    top_k: int | None = setting(None, help="sample: only among so many likeliest", minimum=1)
    seed: int = setting(1, help="sample: seed of the draws", minimum=0, maximum=2**32 - 1)
    length_penalty: float = setting(
        1.0, help="scores are divided by the length to this power", minimum=0, maximum=10
    )
    length_ratio: float = setting(
        2.0, help="most subwords of output for each one of input", minimum=0, maximum=100
    )
    length_margin: int = setting(
        10, help="subwords of output allowed beyond that ratio", minimum=1, maximum=10_000
    )


Training = TypeVar("Training", bound=TrainingSettings)
Value = TypeVar("Value")


def settled(value: Value | None) -> Value:
    """A setting that `resolve` has filled in."""
    assert value is not None
    return value


def upstream(given: Source) -> Upstream:
    """The run behind an input that accepts only runs."""
    return settled(given.run)


def corpus_of(given: Source) -> Source:
    """The corpus from which a run was made."""
    return upstream(given).inputs["corpus"][0]


def split_direction(direction: str, corpus: Source) -> tuple[str, str]:
    """The source and target language. Codes may hold hyphens themselves, as in `ug-zh-TW`."""
    first, second = upstream(corpus).settings["languages"]
    known = {f"{a}-{b}": (a, b) for a, b in ((first, second), (second, first))}
    if direction not in known:
        raise ConfigError(
            f"the corpus has {first} and {second}, so direction cannot be '{direction}'; "
            f"use {' or '.join(known)}."
        )
    return known[direction]


def _apply_preset(settings: Training, stage: str) -> Training:
    parent = upstream(settings.init).settings if settings.init else {}
    preset = settings.preset or parent.get("preset", DEFAULT_PRESET)
    values = preset_values(preset, stage)
    if parent.get("preset") == preset:
        values |= {name: parent[name] for name in SHAPE_SETTINGS}
    values |= {name: given for name in values if (given := getattr(settings, name)) is not None}
    if values["width"] % values["heads"]:
        raise ConfigError(
            f"a width of {values['width']} cannot be split among {values['heads']} heads; "
            "make width a multiple of heads."
        )
    valid_steps = settings.valid_steps or min(2000, -(-values["steps"] // 10))
    values |= {"fairseq_batches": None, "fairseq_python": None}
    if settings.engine == "fairseq":
        values["fairseq_batches"] = settings.fairseq_batches or "shuffled"
        values["fairseq_python"] = installation.named_python(settings.fairseq_python)
    return replace(settings, preset=preset, valid_steps=valid_steps, **values)


def resolve_pretrain(settings: PretrainSettings) -> PretrainSettings:
    if settings.random_share + settings.keep_share > 1:
        raise ConfigError("random_share and keep_share add up to more than 1; lower one of them.")
    if sum(settings.span_edges) > 1:
        raise ConfigError("the two span_edges add up to more than 1; lower one of them.")
    if settings.mask_rate is None:
        settings = replace(settings, mask_rate=MASK_RATES[settings.objective])
    return _apply_preset(settings, "pretrain")


def resolve_finetune(settings: FinetuneSettings) -> FinetuneSettings:
    return _apply_preset(settings, "finetune")


def resolve_translate(settings: TranslateSettings) -> TranslateSettings:
    if settings.input and settings.split:
        raise ConfigError("input and split both say what to translate; give only one of them.")
    split = None if settings.input else settings.split or "test"
    if settings.sample:
        return replace(settings, split=split, beam=settings.nbest or 1)
    if settings.top_k or settings.temperature != 1:
        raise ConfigError("top_k and temperature are for sampling; set sample, or leave them out.")
    return replace(settings, split=split, beam=max(settings.beam, settings.nbest or 1), seed=1)


def _check_corpus(role: str, given: Source, corpus: Source) -> None:
    """Refuse a run made from another corpus, unless the two are known to share a vocabulary."""
    theirs = corpus_of(given)
    if theirs.digest == corpus.digest:
        return
    runs = upstream(theirs), upstream(corpus)
    if all(run.done for run in runs):
        vocabularies = {(r.results["vocabulary_hash"], *r.settings["languages"]) for r in runs}
        if len(vocabularies) == 1:
            return
    raise ConfigError(
        f"{role} '{upstream(given).name}' was made from the corpus '{runs[0].name}', which does "
        f"not share a vocabulary with '{runs[1].name}'; use one corpus for both."
    )


def _check_init(settings: TrainingSettings) -> None:
    if not settings.init:
        return
    _check_corpus("init", settings.init, settings.corpus)
    parent = upstream(settings.init)
    for name in SHAPE_SETTINGS:
        if getattr(settings, name) != parent.settings[name]:
            raise ConfigError(
                f"init '{parent.name}' has {name} = {parent.settings[name]}, not "
                f"{getattr(settings, name)}; leave out preset and {name} to inherit its shape."
            )


def _check_training(settings: TrainingSettings) -> None:
    if settings.engine == "fairseq":
        shares = settings.devices * settings.nodes > 1 or settings.piece_tokens
        if shares or settings.graphs or settings.compile:
            raise ConfigError(
                "devices, nodes, piece_tokens, graphs and compile are for the native engine; "
                "leave them out, or leave out engine."
            )
        installation.require(settings.fairseq_python)
    _check_init(settings)


def check_pretrain(settings: PretrainSettings) -> None:
    _check_training(settings)
    if settings.lexicon and settings.lexicon.run:
        _check_corpus("lexicon", settings.lexicon, settings.corpus)
    elif settings.lexicon:
        from workbench_mt.lexicon.store import read_lexicon

        read_lexicon(settings.lexicon.path, tuple(upstream(settings.corpus).settings["languages"]))


def check_finetune(settings: FinetuneSettings) -> None:
    split_direction(settings.direction, settings.corpus)
    _check_training(settings)


def check_translate(settings: TranslateSettings) -> None:
    if settings.input:
        from workbench_mt.corpus.lines import count_lines

        count_lines(settings.input.path, settings.encoding)


PRETRAIN = Stage(
    name="pretrain",
    help="Pre-train on both languages with XLM or MASS, with or without word substitution.",
    settings=PretrainSettings,
    makes="pretrained",
    run="workbench_mt.neural.pretrain:run",
    resolve=resolve_pretrain,
    check=check_pretrain,
    uses_gpu=True,
    resumable=True,
    preview="workbench_mt.neural.samples:preview",
    preview_settings=(
        "corpus",
        "lexicon",
        "objective",
        "mask_rate",
        "random_share",
        "keep_share",
        "substitute_sentences",
        "substitute_words",
    ),
)
FINETUNE = Stage(
    name="finetune",
    help="Train a translation model, from scratch or from an earlier run's weights.",
    settings=FinetuneSettings,
    makes="model",
    run="workbench_mt.neural.finetune:run",
    resolve=resolve_finetune,
    check=check_finetune,
    uses_gpu=True,
    resumable=True,
)
TRANSLATE = Stage(
    name="translate",
    help="Translate a file or a part of the corpus with beam search.",
    settings=TranslateSettings,
    makes="translations",
    run="workbench_mt.neural.translate:run",
    resolve=resolve_translate,
    check=check_translate,
    uses_gpu=True,
)
STAGES: tuple[Stage, ...] = (PRETRAIN, FINETUNE, TRANSLATE)

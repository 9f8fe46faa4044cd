"""The settings of `pretrain`, `finetune` and `translate`."""

from dataclasses import dataclass
from typing import Literal, TypeVar

from workbench.settings import Source, setting, source
from workbench_mt.fairseq_engine import installation

Value = TypeVar("Value")

MAX_BEAM = 1000
RATE_SETTINGS = (
    "mask_rate",
    "random_share",
    "keep_share",
    "span_edges",
    "substitute_sentences",
    "substitute_words",
)


def settled(value: Value | None) -> Value:
    """A setting that `resolve` has filled in."""
    assert value is not None
    return value


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """What pre-training and fine-tuning share. `resolve` fills in the values left as `None`."""

    corpus: Source = source(help="the prepared corpus to train on", runs=("corpus",))
    init: Source | None = source(
        None,
        help="start from this run's best weights or, as RUN@STEP, from those it kept",
        runs=("pretrained", "model"),
        steps=True,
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
        False, help="fuse the steps between products with torch.compile", affects_result=False
    )
    valid_steps: int | None = setting(
        None, help="updates between validations (default: a tenth of steps, up to 2000)", minimum=1
    )
    keep_steps: int | None = setting(
        None, help="keep the weights every so many updates, for use as RUN@STEP", minimum=1
    )
    checkpoint_steps: int | None = setting(
        None, help="also save a checkpoint every so many updates", minimum=1, affects_result=False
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
    noise: Source | None = source(
        None,
        help="your own masking and substitution: a Python file and a function, as my_noise.py:mask",
        code=True,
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
    reverse_share: float | None = setting(
        None,
        help="share of the examples that run the other way; 0.5 trains one model for both",
        minimum=0,
        maximum=0.9,
    )
    back_translations: tuple[Source, ...] = source(
        (),
        help="also train on these runs of `translate --split mono`, reversed and tagged",
        runs=("translations",),
    )
    back_share: float | None = setting(
        None,
        help="most of a direction's examples that are back-translated (default: 0.75)",
        minimum=0.01,
        maximum=0.99,
    )
    consistency: float | None = setting(
        None,
        help="weight of R-Drop's loss between two passes with dropout; updates take twice as long",
        minimum=0,
        maximum=100,
    )
    label_smoothing: float = setting(0.1, help="label smoothing", minimum=0, maximum=0.9)
    valid_beam: int = setting(1, help="beam for validation BLEU", minimum=1, maximum=MAX_BEAM)
    patience: int = setting(
        5, help="stop after this many validations with no better BLEU; 0 never stops", minimum=0
    )


@dataclass(frozen=True, kw_only=True)
class TranslateSettings:
    model: Source = source(
        help="the fine-tuned model; RUN@STEP for weights that it kept", runs=("model",), steps=True
    )
    input: Source | None = source(
        None,
        help="raw text, a sentence a line; - for standard input; or a testset run",
        files=True,
        runs=("testset",),
    )
    split: Literal["valid", "test", "mono"] | None = setting(
        None, help="translate this part of the model's corpus (default: test, without input)"
    )
    max_lines: int | None = setting(
        None, help="split mono: take at most so many lines, evenly spread", minimum=1
    )
    direction: str | None = setting(
        None,
        help="for a model trained both ways (default: that of a testset run, or the model's own)",
        metavar="SRC-TGT",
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
        "fp32", help="half is faster where the hardware has bf16 or fp16, and changes some lines"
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

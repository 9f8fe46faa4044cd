"""The stages `pretrain`, `finetune` and `translate`, and their derived defaults."""

from dataclasses import replace
from typing import TypeVar

from workbench.errors import ConfigError
from workbench.settings import Source
from workbench.stage import Stage
from workbench_mt.directions import direction_of_set
from workbench_mt.fairseq_engine import installation
from workbench_mt.lineage import corpus_of, upstream
from workbench_mt.neural.checks import check_finetune, check_pretrain, check_translate
from workbench_mt.neural.presets import DEFAULT_PRESET, MASK_RATES, SHAPE_SETTINGS, preset_values
from workbench_mt.neural.settings import (
    FinetuneSettings,
    PretrainSettings,
    TrainingSettings,
    TranslateSettings,
)

Training = TypeVar("Training", bound=TrainingSettings)
_BACK_SHARE = 0.75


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
    settings = replace(
        settings,
        reverse_share=settings.reverse_share or None,
        back_share=(settings.back_share or _BACK_SHARE) if settings.back_translations else None,
        consistency=settings.consistency or None,
    )
    return _apply_preset(settings, "finetune")


def _follow_test_set(settings: TranslateSettings, test_set: Source) -> TranslateSettings:
    run = upstream(test_set)
    direction = "-".join(direction_of_set(run.settings, corpus_of(test_set)))
    if settings.direction not in (None, direction):
        raise ConfigError(
            f"the test set '{run.name}' is for {direction}, not {settings.direction}; "
            "leave out direction, or turn the set round with testset --reverse."
        )
    return replace(settings, direction=direction, encoding="utf-8")


def resolve_translate(settings: TranslateSettings) -> TranslateSettings:
    if settings.input and settings.split:
        raise ConfigError("input and split both say what to translate; give only one of them.")
    split = None if settings.input else settings.split or "test"
    if settings.max_lines and split != "mono":
        raise ConfigError("max_lines is for monolingual text; set split to mono, or leave it out.")
    if settings.input and settings.input.run:
        settings = _follow_test_set(settings, settings.input)
    if settings.direction == upstream(settings.model).settings["direction"]:
        settings = replace(settings, direction=None)
    if settings.sample:
        return replace(settings, split=split, beam=settings.nbest or 1)
    if settings.top_k or settings.temperature != 1:
        raise ConfigError("top_k and temperature are for sampling; set sample, or leave them out.")
    return replace(settings, split=split, beam=max(settings.beam, settings.nbest or 1), seed=1)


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
    finishes_early=True,
    preview="workbench_mt.neural.samples:preview",
    preview_settings=(
        "corpus",
        "lexicon",
        "objective",
        "noise",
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
    finishes_early=True,
)
TRANSLATE = Stage(
    name="translate",
    help="Translate a file or a part of the corpus with beam search.",
    settings=TranslateSettings,
    makes="translations",
    run="workbench_mt.neural.translate:run",
    resolve=resolve_translate,
    check=check_translate,
    respond="workbench_mt.neural.responding:respond",
    uses_gpu=True,
)
STAGES: tuple[Stage, ...] = (PRETRAIN, FINETUNE, TRANSLATE)

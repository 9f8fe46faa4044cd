"""The stages `pretrain`, `finetune` and `translate`: their derived defaults and early refusals."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from workbench.errors import ConfigError
from workbench.settings import Source, Upstream
from workbench.stage import Stage
from workbench_mt.fairseq_engine import installation
from workbench_mt.neural.presets import DEFAULT_PRESET, MASK_RATES, SHAPE_SETTINGS, preset_values
from workbench_mt.neural.settings import (
    FinetuneSettings,
    PretrainSettings,
    TrainingSettings,
    TranslateSettings,
)

Training = TypeVar("Training", bound=TrainingSettings)
Value = TypeVar("Value")
_BACK_SHARE = 0.75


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


def learned_directions(settings: Mapping[str, Any], corpus: Source) -> list[tuple[str, str]]:
    """What a model with these settings translates: its own direction, and perhaps the reverse."""
    own = split_direction(settings["direction"], corpus)
    return [own, (own[1], own[0])] if settings.get("reverse_share") else [own]


def direction_of(settings: Mapping[str, Any], model: Source) -> tuple[str, str]:
    """The source and target language of a `translate` run with these settings."""
    direction = settings.get("direction") or upstream(model).settings["direction"]
    return split_direction(direction, corpus_of(model))


def require_direction(model: Source, direction: tuple[str, str]) -> None:
    run = upstream(model)
    if direction not in learned_directions(run.settings, corpus_of(model)):
        raise ConfigError(
            f"{run.name} translates {run.settings['direction']} only; train one with "
            f"--direction {'-'.join(direction)}, or with --reverse-share 0.5."
        )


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


def resolve_translate(settings: TranslateSettings) -> TranslateSettings:
    if settings.input and settings.split:
        raise ConfigError("input and split both say what to translate; give only one of them.")
    split = None if settings.input else settings.split or "test"
    if settings.max_lines and split != "mono":
        raise ConfigError("max_lines is for monolingual text; set split to mono, or leave it out.")
    if settings.direction == upstream(settings.model).settings["direction"]:
        settings = replace(settings, direction=None)
    if settings.sample:
        return replace(settings, split=split, beam=settings.nbest or 1)
    if settings.top_k or settings.temperature != 1:
        raise ConfigError("top_k and temperature are for sampling; set sample, or leave them out.")
    return replace(settings, split=split, beam=max(settings.beam, settings.nbest or 1), seed=1)


def prepared_corpus(corpus: Source) -> Source:
    """The corpus that learned this one's vocabulary: itself, unless it is a subset."""
    return prepared_corpus(corpus_of(corpus)) if "corpus" in upstream(corpus).inputs else corpus


def _check_corpus(role: str, given: Source, corpus: Source) -> None:
    """Refuse a run made from another corpus, unless the two are known to share a vocabulary."""
    theirs = corpus_of(given)
    if prepared_corpus(theirs).digest == prepared_corpus(corpus).digest:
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


def _check_step(role: str, given: Source) -> None:
    """Refuse a `RUN@STEP` that a run still to finish is not set to keep."""
    run = upstream(given)
    if given.member is None or run.done:
        return
    every, last = run.settings.get("keep_steps"), run.settings["steps"]
    if not every or int(given.member) not in range(every, last + 1, every):
        raise ConfigError(
            f"{role}: '{run.name}' will not keep step {given.member}; choose one of its {last:,} "
            "steps, and give it a keep_steps that divides that."
        )


def _check_init(settings: TrainingSettings) -> None:
    if not settings.init:
        return
    _check_step("init", settings.init)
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


def _check_back_translations(settings: FinetuneSettings) -> None:
    learned = learned_directions(vars(settings), settings.corpus)
    for given in settings.back_translations:
        run = upstream(given)
        if run.settings.get("split") != "mono":
            raise ConfigError(
                f"'{run.name}' is not a translation of the corpus's monolingual text; "
                "make back_translations with split = mono."
            )
        model = run.inputs["model"][0]
        _check_corpus("the model", model, settings.corpus)
        source, target = direction_of(run.settings, model)
        if (target, source) not in learned:
            raise ConfigError(
                f"'{run.name}' translates {source}-{target}, which helps to train "
                f"{target}-{source}; back-translate with direction {target}-{source} instead."
            )


def check_finetune(settings: FinetuneSettings) -> None:
    _check_back_translations(settings)
    additions = settings.reverse_share or settings.back_translations or settings.consistency
    if additions and settings.engine == "fairseq":
        raise ConfigError(
            "reverse_share, back_translations and consistency are for the native engine; "
            "leave them out, or leave out engine."
        )
    if settings.consistency and not settings.dropout:
        raise ConfigError("consistency compares two passes with dropout; set dropout above 0.")
    _check_training(settings)


def check_translate(settings: TranslateSettings) -> None:
    _check_step("model", settings.model)
    require_direction(settings.model, direction_of(vars(settings), settings.model))
    if settings.input and not settings.input.run:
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
    respond="workbench_mt.neural.typed:respond",
    uses_gpu=True,
)
STAGES: tuple[Stage, ...] = (PRETRAIN, FINETUNE, TRANSLATE)

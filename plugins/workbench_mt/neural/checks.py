"""What `pretrain`, `finetune` and `translate` refuse before a run is queued."""

from workbench.errors import ConfigError
from workbench.settings import Source
from workbench_mt.directions import (
    direction_of,
    learned_directions,
    require_direction,
    translated_direction,
)
from workbench_mt.fairseq_engine import installation
from workbench_mt.lineage import corpus_of, model_of, prepared_corpus, upstream
from workbench_mt.neural.presets import SHAPE_SETTINGS
from workbench_mt.neural.settings import (
    FinetuneSettings,
    PretrainSettings,
    TrainingSettings,
    TranslateSettings,
)


def _check_corpus(role: str, given: Source, corpus: Source) -> None:
    """Refuse a run made from another corpus, unless that has our vocabulary and leaks nothing."""
    both = prepared_corpus(corpus_of(given)), prepared_corpus(corpus)
    if both[0].digest == both[1].digest:
        return
    theirs, ours = runs = [upstream(each) for each in both]
    start = f"{role} '{upstream(given).name}' was made from the corpus '{theirs.name}', which"
    vocabularies = {(r.results.get("vocabulary_hash"), *r.settings["languages"]) for r in runs}
    if not (theirs.done and ours.done) or len(vocabularies) > 1:
        raise ConfigError(
            f"{start} does not share a vocabulary with '{ours.name}'; use one corpus for both."
        )
    from workbench_mt.corpus.overlap import count_leaked

    if leaked := count_leaked(ours.folder, theirs.folder):
        raise ConfigError(
            f"{start} has {leaked:,} of the validation and test sentences of '{ours.name}' in its "
            "training text; use one corpus for both."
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
        _check_corpus("the model", model_of(given), settings.corpus)
        source, target = translated_direction(given)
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

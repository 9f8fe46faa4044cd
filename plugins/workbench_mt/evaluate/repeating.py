"""What `evaluate` asks for: the runs that tested some models, again on another test set."""

from collections.abc import Sequence
from typing import Any

from workbench.errors import ConfigError
from workbench.settings import Source, Upstream
from workbench.stage import Addition, Request
from workbench_mt.corpus.inputs import named_language
from workbench_mt.directions import (
    Direction,
    direction_of,
    learned_directions,
    translated_direction,
)
from workbench_mt.evaluate.commands import EvaluateSettings
from workbench_mt.evaluate.stages import title_of
from workbench_mt.lineage import corpus_of, model_of, prepared_corpus, upstream

_JUDGED = {"score": "hypotheses", "rerank": "nbest"}
_FOLLOWED = _JUDGED | {"backscore": "nbest", "lm": "only"}
"""The stages that are repeated when this input of theirs is."""
_TRAINED = ("pretrained", "model")


def _digests(run: Upstream, setting: str | None) -> set[str]:
    return {given.digest for given in run.inputs.get(setting or "", ())}


def _needs_training(given: Source) -> bool:
    """Whether asking for this input would start or resume any training."""
    if given.run is None or given.run.done:
        return False
    inputs = (source for sources in given.run.inputs.values() for source in sources)
    return given.run.kind in _TRAINED or any(map(_needs_training, inputs))


def _tests(runs: Sequence[Source]) -> list[Source]:
    """The translations of the test split or, if there are none, of other text that is scored.

    Lists that a reranking is tuned on are no test, even if they are scored.
    """
    made = [run for run in runs if upstream(run).stage == "translate"]
    if of_split := [run for run in made if upstream(run).settings["split"] == "test"]:
        return of_split
    judged: set[str] = set()
    tuned_on: set[str] = set()
    for run in map(upstream, runs):
        judged |= _digests(run, _JUDGED.get(run.stage))
        tuned_on |= _digests(run, "dev_nbest") - _digests(run, "nbest")
    return [
        run for run in made if "input" in upstream(run).inputs and run.digest in judged - tuned_on
    ]


def _direction(settings: EvaluateSettings, found: set[Direction]) -> str:
    """That of the files, given those in which the models are tested."""
    if settings.direction:
        return settings.direction
    first, second = pair = min(found)
    if named := named_language(settings.source.path, pair):
        return "-".join(pair if named == first else pair[::-1])
    if len(found) > 1:
        raise ConfigError(
            f"the language of {settings.source.path} is not clear; "
            f"give --direction {first}-{second} or --direction {second}-{first}."
        )
    return "-".join(pair)


class _Repetition:
    """Collects the requests."""

    def __init__(self, settings: EvaluateSettings, direction: str) -> None:
        self.settings, self.direction = settings, direction
        self.name = settings.name or title_of(settings.source)
        self.test_sets: dict[tuple[str, bool], Request] = {}
        self.requests: list[Request] = []
        self.copies: dict[str, Request] = {}

    def test_set(self, model: Source, languages: Direction) -> Request:
        corpus = prepared_corpus(corpus_of(model))
        is_reversed = "-".join(languages) != self.direction
        given = self.settings
        files = {"source": given.source, "references": given.references, "encoding": given.encoding}
        values = {"corpus": corpus, "direction": self.direction, "reverse": is_reversed}
        request = Request(
            stage="testset",
            values={**files, **values, "title": self.name},
            beside=corpus,
            suffix="-testset" + "-reversed" * is_reversed,
            reported=("sentences", "references", "overlap"),
        )
        return self.test_sets.setdefault((corpus.digest, is_reversed), request)

    def copy(self, run: Source, **changes: Any) -> None:
        """Ask for a run again, with the copies in the place of its inputs."""
        original = upstream(run)
        values = dict(original.settings)
        for name, given in original.inputs.items():
            inputs = [self.copies.get(source.digest, source) for source in given]
            values[name] = inputs[0] if len(inputs) == 1 else inputs
        self.copies[run.digest] = Request(stage=original.stage, values=values | changes, beside=run)
        self.requests.append(self.copies[run.digest])

    def follow(self, run: Source) -> bool:
        """Copy a run if it works on something that was copied, and waits for no training."""
        original = upstream(run)
        if not _digests(original, _FOLLOWED.get(original.stage)) & self.copies.keys():
            return False
        if _needs_training(run):
            return False
        of_old_set = ["references", "sources"]
        if _digests(original, "dev_nbest") & self.copies.keys():
            of_old_set.append("dev_references")
        self.copy(run, **dict.fromkeys(original.inputs.keys() & of_old_set))
        return True

    def ask(self, stage: str, beside: Source, **values: Any) -> Request:
        self.requests.append(Request(stage=stage, values=values, beside=beside, suffix=f"-{stage}"))
        return self.requests[-1]


def plan(settings: EvaluateSettings, runs: Sequence[Source], named: Sequence[Source]) -> Addition:
    """A model that was never tested is left out, unless it is named or none was tested."""
    every_test = _tests(runs)
    tested = {model_of(run).folder for run in every_test}
    others = [run for run in runs if upstream(run).kind == "model" and run.folder not in tested]
    digests = {run.digest for run in named}
    wanted = [model for model in others if model.digest in digests or not every_test]
    tests = [run for run in every_test if not _needs_training(run)]
    untested = [model for model in wanted if upstream(model).done]
    if not (tests or untested):
        raise ConfigError(
            f"there is no finished translation model in {' or '.join(settings.runs)}; "
            "name a finetune run or its experiment, once that is done."
        )

    directions = {
        *map(translated_direction, tests),
        *(direction_of({}, model) for model in untested),
    }
    made = _Repetition(settings, _direction(settings, directions))
    for run in tests:
        made.copy(
            run,
            input=made.test_set(model_of(run), translated_direction(run)),
            split=None,
            encoding=None,
        )
    judged: set[str] = set()
    for run in runs:
        if made.follow(run):
            judged |= _digests(upstream(run), _JUDGED.get(upstream(run).stage))
    for run in tests:
        if run.digest not in judged:
            made.ask("score", run, hypotheses=made.copies[run.digest])
    for model in untested:
        learned = learned_directions(upstream(model).settings, corpus_of(model))
        pair = next((pair for pair in learned if "-".join(pair) == made.direction), learned[0])
        text, direction = made.test_set(model, pair), "-".join(pair)
        translations = made.ask("translate", model, model=model, input=text, direction=direction)
        made.ask("score", model, hypotheses=translations)

    notes = []
    if any(is_reversed for _, is_reversed in made.test_sets):
        notes.append(f"Tests that are not {made.direction} get the set turned round.")
    unfinished = {m.folder for m in (*map(model_of, every_test), *wanted) if not upstream(m).done}
    if unfinished:
        notes.append(f"Unfinished models, left out until you evaluate again: {len(unfinished)}.")
    if spared := len(others) - len(wanted):
        notes.append(f"Models that were never tested, left out unless you name them: {spared}.")
    return Addition(made.name, [*made.test_sets.values(), *made.requests], " ".join(notes))

"""The figures of a comparison: each system's scores, and how sure its lead over a baseline is."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workbench import significance
from workbench.records import Scored
from workbench.significance import Estimate
from workbench.views import stored
from workbench.views.systems import Contest, Output, System

_REMEMBERED = 2000
_estimates: dict[tuple[str, str], Estimate] = {}


@dataclass(frozen=True, kw_only=True)
class Standing:
    """Scores are means over seeds. What needs statistics by sentence is `None` without them."""

    system: str
    runs: list[int]
    synthetic: bool
    baseline: bool
    bleu: float | None
    interval: tuple[float, float] | None
    seed_deviation: float | None
    chrf: float | None
    difference: float | None
    p_value: float | None
    reranked_bleu: float | None
    reranked_gain: float | None
    """Over the decoder's first choices from the same lists."""
    reranked_p_value: float | None


def baseline_of(contest: Contest, name: str | None) -> System:
    return next((s for s in contest.systems if s.name == name), contest.systems[0])


def standings(contest: Contest, baseline: str | None = None) -> list[Standing]:
    base = baseline_of(contest, baseline)
    return [_standing(system, base) for system in contest.systems]


def _standing(system: System, base: System) -> Standing:
    own, theirs = _over_seeds(system.outputs), _over_seeds(base.outputs)
    bleu, reranked = _bleu(system.outputs), _bleu(system.reranked)
    by_seed = [output.score.bleu or 0.0 for output in system.outputs]
    compared = own and theirs and system is not base and significance.gain(own, theirs)
    return Standing(
        system=system.name,
        runs=[output.run.id for output in system.outputs],
        synthetic=system.synthetic,
        baseline=system is base,
        bleu=bleu,
        interval=own.interval if own else None,
        seed_deviation=statistics.stdev(by_seed) if bleu and len(by_seed) > 1 else None,
        chrf=_mean(output.score.chrf for output in system.outputs),
        difference=None if system is base else _minus(bleu, _bleu(base.outputs)),
        p_value=significance.p_value(compared) if compared else None,
        reranked_bleu=reranked,
        reranked_gain=_minus(reranked, _bleu(system.before)),
        reranked_p_value=_reranking_p_value(system),
    )


def _reranking_p_value(system: System) -> float | None:
    after, before = _each(system.reranked), _each(system.before)
    if not (after and before):
        return None
    gains = list(map(significance.gain, after, before))
    return significance.p_value(significance.over_seeds(gains))


def _over_seeds(outputs: Sequence[Output]) -> Estimate | None:
    seeds = _each(outputs)
    return significance.over_seeds(seeds) if seeds else None


def _each(outputs: Sequence[Output]) -> list[Estimate]:
    """An estimate for every output, or none if any has lost its statistics."""
    found = []
    for run, score in outputs:
        key = str(run.folder), score.name  # a finished run never changes
        if (estimate := _estimates.get(key)) is None:
            scored = stored.load(run, Scored, score.name)
            if not (scored and scored.statistics.get("bleu")):
                return []
            if len(_estimates) > _REMEMBERED:
                _estimates.clear()
            estimate = _estimates[key] = significance.estimate(scored.statistics["bleu"])
        found.append(estimate)
    return found


def _bleu(outputs: Sequence[Output]) -> float | None:
    return _mean(output.score.bleu for output in outputs)


def _mean(values: Iterable[float | None]) -> float | None:
    found = [math.nan if value is None else value for value in values]
    return sum(found) / len(found) if found and math.isfinite(sum(found)) else None


def _minus(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second

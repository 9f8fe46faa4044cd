"""The figures of a comparison: each system's scores, and how sure its lead over a baseline is."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workbench import significance
from workbench.significance import Estimate
from workbench.views.ancestry import Ancestry
from workbench.views.contests import Contest
from workbench.views.systems import Output, System, run_ids

_REMEMBERED = 2000
_estimates: dict[tuple[str, str], Estimate] = {}


@dataclass(frozen=True, kw_only=True)
class Standing:
    """Scores are means over seeds. What needs statistics by sentence is `None` without them."""

    system: str
    runs: list[int]
    seeds_varied: list[str]
    """The steps whose seeds differ among those runs."""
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
    return [standing(contest.ancestry, system, base) for system in contest.systems]


def standing(ancestry: Ancestry, system: System, base: System | None) -> Standing:
    """`base` must be of the same contest."""
    rival = [] if base is None or base is system else base.outputs
    own, theirs = (_draws(ancestry, outputs, _each(outputs)) for outputs in (system.outputs, rival))
    bleu, reranked = _bleu(system.outputs), _bleu(system.reranked)
    by_seed = [output.score.bleu or 0.0 for output in system.outputs]
    gains = list(map(significance.gain, _each(system.reranked), _each(system.before), strict=True))
    gains = _draws(ancestry, system.reranked, gains)
    return Standing(
        system=system.name,
        runs=run_ids(system.outputs),
        seeds_varied=ancestry.seeding(run_ids(system.outputs)).varied,
        synthetic=system.synthetic,
        baseline=system is base,
        bleu=bleu,
        interval=_within_range(*significance.over_seeds(own).interval) if own else None,
        seed_deviation=statistics.stdev(by_seed) if bleu and len(by_seed) > 1 else None,
        chrf=_mean(output.score.chrf for output in system.outputs),
        difference=_minus(bleu, _bleu(rival)),
        p_value=significance.p_value(significance.lead(own, theirs)) if own and theirs else None,
        reranked_bleu=reranked,
        reranked_gain=_minus(reranked, _bleu(system.before)),
        reranked_p_value=significance.p_value(significance.over_seeds(gains)) if gains else None,
    )


def _within_range(low: float, high: float) -> tuple[float, float]:
    return max(0.0, low), min(100.0, high)


def _draws(ancestry: Ancestry, outputs: Sequence[Output], each: list[Estimate]) -> list[Estimate]:
    """Independent seeds: three fine-tunings of each of two pre-trainings count as two."""
    if len(each) < 2:
        return each
    groups: dict[int, list[Estimate]] = defaultdict(list)
    for draw, estimate in zip(ancestry.seeding(run_ids(outputs)).draws, each, strict=True):
        groups[draw].append(estimate)
    return list(map(significance.mean, groups.values()))


def _each(outputs: Sequence[Output]) -> list[Estimate]:
    """An estimate for every output, or none if any has lost its statistics."""
    found = []
    for output in outputs:
        key = output.run and (str(output.run.folder), output.score.name)  # it never changes
        if not (estimate := key and _estimates.get(key)):
            scored = output.load()
            if not (scored and scored.statistics.get("bleu")):
                return []
            if len(_estimates) > _REMEMBERED:
                _estimates.clear()
            estimate = significance.estimate(scored.statistics["bleu"])
            if key:
                _estimates[key] = estimate
        found.append(estimate)
    return found


def _bleu(outputs: Sequence[Output]) -> float | None:
    return _mean(output.score.bleu for output in outputs)


def _mean(values: Iterable[float | None]) -> float | None:
    found = [math.nan if value is None else value for value in values]
    return sum(found) / len(found) if found and math.isfinite(sum(found)) else None


def _minus(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second

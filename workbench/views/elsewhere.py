"""Translations in a file of the user's, scored like those that they are compared with."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from workbench.errors import ConfigError, DataError, PluginError
from workbench.plugins import registry
from workbench.records import Scored
from workbench.views.contests import Contest
from workbench.views.systems import Output, System
from workbench.views.text import one_line, plural


def fitting(contests: Sequence[Contest], path: Path) -> list[tuple[Contest, Scored]]:
    """The file's scores on each test set that has as many sentences. At least one does."""
    if not (scorer := next(iter(registry().scorers), None)):
        raise PluginError(f"no plugin can score {path}; name a run.{registry().disabled()}")
    known = [(c, like) for c in contests if (like := c.systems[0].outputs[0].load())]
    if not known:
        raise DataError("the references are gone from the runs' folders; score them again.")
    lines = resolve_name(scorer.read)(Path(os.path.expanduser(path)))  # noqa: PTH111
    if found := [(c, like) for c, like in known if len(like.hypotheses) == len(lines)]:
        return [(contest, resolve_name(scorer.score)(lines, like)) for contest, like in found]
    sizes = ", ".join(f"{contest.title} has {len(like.hypotheses):,}" for contest, like in known)
    raise DataError(
        f"{path} has {plural(len(lines), 'translation')}, but {sizes}; give one for each sentence."
    )


def ground(contest: Contest) -> tuple[str, str, str]:
    """What stays the same of a contest, whichever of its systems are shown."""
    return contest.direction, contest.signature, contest.systems[0].outputs[0].score.references_hash


def joined(contest: Contest, path: Path, scored: Scored) -> Contest:
    first = contest.systems[0]
    bleu, chrf = scored.metrics.get("bleu"), scored.metrics.get("chrf")
    score = first.outputs[0].score._replace(run_id=0, bleu=bleu, chrf=chrf)
    name = one_line(str(path))
    system = System(name, first.synthetic, [Output(None, score, scored)], parts=(name,))
    others = [other for other in contest.systems if other.name != system.name]
    return replace(contest, systems=[*others, system])


def with_files(contests: Sequence[Contest], paths: Sequence[Path]) -> list[Contest]:
    """Each file joins the one contest that it can be for."""
    found = list(contests)
    for path in paths:
        (contest, scored), *others = fitting(found, path)
        if others:
            titles = " or ".join([contest.title, *(other.title for other, _ in others)])
            raise ConfigError(
                f"{path} could be for {titles}; say which with --test-set or --direction."
            )
        found = [joined(c, path, scored) if c is contest else c for c in found]
    return found

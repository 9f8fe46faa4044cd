"""The words for what a plan comes to, and for the runs that it touches."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from workbench.history import experiments
from workbench.history.database import History
from workbench.history.model import Run
from workbench.views.text import listed, one_line, plural

if TYPE_CHECKING:
    from workbench.recipes.experiment import Plan

ACTIONS = {"new": "new", "reuse": "reused", "resume": "resumed", "wait": "already queued"}
LISTED = 8


def headline(plan: Plan) -> str:
    """Such as `5 runs: 2 new, 3 reused`."""
    counts = Counter[str]({p.source.digest: p.action for _, p in plan.steps}.values())
    tally = ", ".join(f"{counts[key]} {word}" for key, word in ACTIONS.items() if counts[key])
    sized = " ".join(f"{name}={value}" for name, value in plan.sized.items())
    chosen = f". For this much text, it sets {sized}" if sized else ""
    return f"{plural(counts.total(), 'run')}: {tally}{chosen}"


def listing(targets: Sequence[Run]) -> str:
    lines = [one_line(f"  {run.label} (#{run.id}, {run.status})") for run in targets[:LISTED]]
    more = len(targets) - LISTED
    return "\n".join(lines + [f"  and {more:,} more"] * (more > 0))


def deletion(history: History, doomed: Sequence[Run]) -> str:
    """What to read before agreeing. The list may be cut short, but no experiment is left out."""
    names = [e.name for e in experiments.having(history, (run.id for run in doomed))]
    losers = one_line(f"They are taken out of {listed(names)}. ") * bool(names)
    return f"{listing(doomed)}\n\n{losers}Records and folders go for good."


def caution(run: Run) -> str:
    """A word or two for a list of runs, where `warnings` has something to say."""
    if run.status != "done":
        return ""
    return run.caveat or "has warnings" * bool(run.results.get("warnings"))


def warnings(run: Run) -> list[str]:
    """What nobody should miss about a finished run: its own warnings, and any caveat."""
    own = run.results.get("warnings") or []
    found = [*(own if isinstance(own, list) else [own]), *filter(None, [run.caveat])]
    return [one_line(f"Warning: {run.label}: {text}") for text in found if run.status == "done"]

"""Which of this host's GPUs the workspace may use. It can change while workers run."""

import json
import re
from collections.abc import Sequence

from workbench.errors import ConfigError
from workbench.history import preferences, runs
from workbench.history.database import History
from workbench.history.model import Run
from workbench.workers import devices
from workbench.workers.liveness import this_host


def _key() -> str:
    return f"gpus on {this_host()}"


def allowed(history: History) -> list[int] | None:
    """Indices as `nvidia-smi` has them; `None` for all."""
    return json.loads(preferences.get(history, _key()) or "null")


def as_typed(indices: list[int] | None) -> str:
    return "all" if indices is None else ",".join(map(str, indices)) or "none"


def machine(history: History, cards: Sequence[devices.Gpu], cores: int) -> devices.Machine:
    return devices.Machine(runs.with_status(history, "running"), cards, cores, allowed(history))


def holders(history: History) -> dict[int, Run]:
    """The workspace's running run on each GPU of this host."""
    here = (r for r in runs.with_status(history, "running") if r.host == this_host())
    return {int(index): run for run in here for index in re.findall(r"\d+", run.device or "")}


def _parse(typed: str) -> list[int] | None:
    if typed in ("all", "none"):
        return None if typed == "all" else []
    present = [str(card.index) for card in devices.gpus()]
    words = [word.strip() for word in typed.split(",")]
    for word in words:
        if word not in present:
            remedy = f"list some of {','.join(present)}, or write all or none"
            remedy = remedy if present else "none is visible here, so check `nvidia-smi`"
            raise ConfigError(f"{this_host()} has no GPU '{word}'; {remedy}.")
    return sorted(set(map(int, words)))


def allow(history: History, typed: str) -> list[Run]:
    """Take `0,1`, `all` or `none`. Returns the runs on other GPUs, now asked to give way."""
    indices = _parse(typed)
    with history.writing(create=True):  # in which no worker can claim a card
        preferences.put(history, _key(), json.dumps(indices))
        held = holders(history).items() if indices is not None else ()
        evicted = {run.id: run for index, run in held if index not in (indices or ())}
        for run in evicted.values():
            run.request("requeue")
    return list(evicted.values())

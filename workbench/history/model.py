"""Rows of the history, as the rest of the host sees them."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from workbench.history import parts

Status = Literal["queued", "running", "done", "failed", "stopped", "lost", "blocked"]
ACTIVE = ("queued", "running")
INTERRUPTED = ("failed", "stopped", "lost")


def _exists(path: Path) -> bool:
    return os.access(path, os.F_OK)  # which, unlike Path.exists, never raises


@dataclass
class Run:
    """One execution of one stage. Times are UTC, as `YYYY-MM-DD HH:MM:SS`."""

    workspace: Path
    id: int
    name: str | None
    stage: str
    kind: str
    stage_version: int
    status: Status
    cause: str | None
    fingerprint: str
    digest: str
    """Stands for the run's output in later fingerprints; it differs between forced repeats."""
    settings_json: str
    results_json: str
    versions_json: str
    seed: int | None
    relative_folder: str
    main_file: str | None
    wanted_device: str
    host: str | None
    device: str | None
    gpu: str | None
    core_set: str | None
    threads: int | None
    pid: int | None
    attempt: int
    progress: float | None
    """From 0 to 1."""
    progress_note: str | None
    seconds_left: float | None
    created: str
    started: str | None
    claimed: str | None
    """When the latest attempt began."""
    finished: str | None
    seconds: float
    """Time spent running, over all attempts."""
    note: str | None
    changed: int
    """Rises above every other run's whenever this one changes."""
    tags_json: str
    collisions: int
    """How often it has met others' use of its GPU since someone last queued it."""
    mixed_code: int
    """Whether it went on from a checkpoint under edited code."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        return json.loads(self.settings_json)

    @property
    def wanted_devices(self) -> int:
        count = self.settings.get("devices")
        return max(1, count) if isinstance(count, int) else 1

    @cached_property
    def results(self) -> dict[str, Any]:
        return json.loads(self.results_json)

    @property
    def versions(self) -> dict[str, str]:
        return json.loads(self.versions_json)

    @property
    def tags(self) -> list[str]:
        return json.loads(self.tags_json)

    @property
    def label(self) -> str:
        return self.name or f"{self.stage} {self.id}"

    @property
    def folder(self) -> Path:
        return self.workspace / self.relative_folder

    @property
    def output(self) -> Path:
        """The main file, or the folder of a run that has none."""
        return self.folder / (self.main_file or "")

    @property
    def log(self) -> Path:
        return self.folder / "log.txt"

    def state_file(self, name: str) -> Path:
        """One of the host's own files in the run's folder: its lock, heartbeat or events."""
        return self.folder / ".state" / name

    def request(self, what: Literal["stop", "requeue", "finish"]) -> None:
        """Leave a file that the run watches, so that it reaches any host and signals no process."""
        with suppress(FileNotFoundError):  # it has never started
            self.state_file(what).touch()

    @property
    def has_checkpoint(self) -> bool:
        return any(self.folder.glob("checkpoints/[!.]*"))

    @property
    def finish_requested(self) -> bool:
        return _exists(self.state_file("finish"))

    @property
    def gives_way(self) -> bool:
        """Whether its attempt is to end and leave it in the queue. A request to stop wins."""
        return _exists(self.state_file("requeue")) and not _exists(self.state_file("stop"))

    @property
    def caveat(self) -> str:
        """How it departs from what its fingerprint says, if it does."""
        early = self.results.get("finished_early") if self.status == "done" else None
        departures = {
            "finished early": early,
            "asked to finish early": self.status != "done" and self.finish_requested,
            "resumed under changed code": self.mixed_code,
        }
        return " and ".join(words for words, holds in departures.items() if holds)


SUMMARY = (
    *("id", "name", "stage", "status", "cause", "settings", "results", "seed", "tags", "note"),
    *("progress", "host", "device", "threads", "pid", "attempt", "main_file", "fingerprint"),
    *("created", "started", "finished", "seconds", "folder", "versions"),
)
"""The keys of a run in `--json` and `--csv`."""
_COLUMN_OF = {
    "relative_folder": "folder",
    "tags_json": "(SELECT json_group_array(tag) FROM tags WHERE run_id = runs.id)",
}
RUN_COLUMNS = ", ".join(
    _COLUMN_OF.get(field.name, f"runs.{field.name.removesuffix('_json')}")
    for field in fields(Run)[1:]
)
SUMMARY_COLUMNS = {key: _COLUMN_OF.get(f"{key}_json", f"runs.{key}") for key in SUMMARY}
JSON_KEYS = {field.name.removesuffix("_json") for field in fields(Run) if "_json" in field.name}


@dataclass(frozen=True)
class Input:
    """One input of a run: an earlier run, or a file, whose path is relative if in the workspace."""

    setting: str
    run_id: int | None
    path: str | None
    digest: str

    @property
    def suffix(self) -> str:
        """`@STEP` or `:NAME`, if it is only that member."""
        return parts.suffix(self.digest)


@dataclass(frozen=True)
class Experiment:
    """One revision of a recipe's graph of runs."""

    id: int
    name: str
    revision: int
    recipe: str
    overrides: list[str]
    created: str


@dataclass(frozen=True)
class Member:
    """A run's place in an experiment.

    `label` is the step and its coordinates, such as `finetune/xlm+sub/seed=2`. `coordinates` maps
    each axis to a variant's name or a swept value: `{"pretrain": "xlm+sub", "finetune.seed": 2}`.
    """

    run_id: int
    step: str
    label: str
    coordinates: dict[str, Any]
    beside: int | None = None
    """If a command added it: the recipe's run whose coordinates it shares, and leaves with."""

    def companion(self, run_id: int, step: str) -> Member:
        """The place of a run that is added beside this one."""
        label = step + self.label.removeprefix(self.step)
        return Member(run_id, step, label, self.coordinates, self.run_id)

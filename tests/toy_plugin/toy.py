"""An outsider's plugin, with quick stages. Putting this folder on the path installs it."""

import errno
import fcntl
import hashlib
import json
import os
import random
import runpy
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench.errors import DataError, DeviceBusy
from workbench.files import atomic_path
from workbench.settings import Source, setting, source
from workbench.stage import Plugin, Stage, Stopped


@dataclass(frozen=True, kw_only=True)
class ShoutSettings:
    text: tuple[Source, ...] = source(help="Text to shout.", runs=("text",), files=True)
    suffix: str = setting("", help="What to add at the end.")
    pause: float = setting(0, help="Seconds between two halves of the output.", minimum=0)


def shout(settings, context):
    text = "".join(given.path.read_text() for given in settings.text).upper() + settings.suffix
    with context.main_file("loud.txt").open("a") as output:
        output.write(text[: len(text) // 2])
        output.flush()
        time.sleep(settings.pause)
        output.write(text[len(text) // 2 :])
    return {"characters": len(text), **({} if text else {"warnings": ["there was no text."]})}


@dataclass(frozen=True, kw_only=True)
class WalkSettings:
    init: Source | None = source(
        None, help="Start from this.", runs=("walk", "text"), files=True, steps=True
    )
    gait: Source | None = source(None, help="A function that changes each step.", code=True)
    steps: int = setting(10, help="How far to walk.", minimum=1)
    seed: int = setting(1, help="Seed of the walk.")
    stride: float = setting(int(os.environ.get("TOY_STRIDE", 1)), help="Length of a step.")
    pause: float = setting(0, help="Seconds a step.", minimum=0, affects_result=False)
    gate: str | None = setting(
        None, help="Wait halfway until this file exists.", affects_result=False
    )
    fault: Literal["error", "bug", "segfault", "exit", "memory", "disk", "busy"] | None = setting(
        None, help="Go wrong halfway.", affects_result=False
    )


def go_wrong(fault):
    if fault == "segfault":
        os.abort()
    raise {
        "error": DataError("the path is blocked; go round."),
        "bug": ZeroDivisionError("[/oops] \x1b[31m"),
        "busy": DeviceBusy("out of memory on cuda."),
        "exit": SystemExit(3),
        "memory": MemoryError(),
        "disk": OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)),
    }[fault]


def wait_at(gate, context):
    while gate and not (Path(gate).exists() or context.stop_requested or context.finish_requested):
        time.sleep(0.02)


def walk(settings, context):
    """A random walk that checkpoints, and fails if it ever finds itself running twice."""
    alone = (context.folder / "alone").open("w")
    fcntl.flock(alone, fcntl.LOCK_EX | fcntl.LOCK_NB)
    checkpoint = context.folder / "checkpoints" / "last.json"
    checkpoint.parent.mkdir(exist_ok=True)
    origin = hashlib.sha256(settings.init.path.read_bytes()).digest()[0] if settings.init else 0
    start, place = json.loads(checkpoint.read_text()) if checkpoint.exists() else (0, origin)
    context.rewind(start)
    gait = runpy.run_path(settings.gait.path)[settings.gait.member] if settings.gait else float
    results = {"resumed_from_step": start}
    print(f"walking from step {start}")
    for step in range(start + 1, settings.steps + 1):
        if step == settings.steps // 2 + 1:
            if settings.fault:
                go_wrong(settings.fault)
            wait_at(settings.gate, context)
        if context.finish_requested:
            results["finished_early"] = True
            break
        place += gait(settings.stride * random.Random(f"{settings.seed} {step}").uniform(-1, 1))
        if step in (2, 4):
            (context.folder / "steps").mkdir(exist_ok=True)
            (context.folder / "steps" / f"{step}.txt").write_text(f"{place}\n")
        context.metric("valid_ppl/xx", step, abs(place) + 1)
        context.progress(step, settings.steps, f"step {step}")
        time.sleep(settings.pause)
        if step % 5 == 0 or context.stop_requested:
            with atomic_path(checkpoint) as partial:
                partial.write_text(json.dumps([step, place]))
            if context.stop_requested:
                raise Stopped
    context.main_file("place.txt").write_text(f"{place}\n")
    return {"place": place, **results}


PLUGIN = Plugin(
    stages=(
        Stage(
            name="shout", help="Shout text.", settings=ShoutSettings, makes="text", run="toy:shout"
        ),
        Stage(
            name="walk",
            help="Walk at random.",
            settings=WalkSettings,
            makes="walk",
            run="toy:walk",
            resumable=True,
            finishes_early=True,
            uses_gpu="TOY_GPUS" in os.environ,
            version=int(os.environ.get("TOY_VERSION", 1)),
        ),
    )
)

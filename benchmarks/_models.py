"""What the benchmarks of training and decoding share: a workspace, corpora and peak memory."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from _timing import WORKBENCH
from workbench.workers import devices
from workbench_mt.corpus.store import Corpus

DATA = Path(__file__).resolve().parent.parent.parent / "shared" / "data"
ON_GPU = bool(devices.gpus())
MERGES = {"tiny": 4000, "small": 8000, "base": 60_000}


def workbench(*arguments: object) -> dict:
    command = [WORKBENCH, *map(str, arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return json.loads(result.stdout)


@contextmanager
def workspace() -> Iterator[None]:
    """Work in `WORKBENCH_HOME`, whose runs are reused, or else in a temporary folder."""
    with TemporaryDirectory() as temporary:
        os.chdir(os.environ.setdefault("WORKBENCH_HOME", temporary))
        yield


def prepare(data: Path, name: str, merges: int, valid_lines: int | None = None) -> dict:
    """A German–English corpus. A short validation file keeps validating out of the way.

    On a GPU the vocabulary is a multiple of 8, without which fairseq's output layer is slow.
    """
    valid = [data / f"valid.{language}" for language in ("de", "en")]
    if valid_lines:
        for path in valid:
            lines = path.read_bytes().splitlines(keepends=True)
            Path(path.name).write_bytes(b"".join(lines[:valid_lines]))
        valid = [Path(path.name) for path in valid]
    command = (
        *("prepare", "--languages", "de", "en", "--valid", *valid),
        *("--train", data / "train.de.gz", data / "train.en.gz"),
        *("--test", data / "test.de", data / "test.en"),
    )
    if ON_GPU:
        merges += -len(Corpus(workbench(*command, "--merges", merges)["folder"]).subwords) % 8
    return workbench(*command, "--merges", merges, "--name", name)


def exported(run: str) -> Path:
    folder = Path(f"{run}-{workbench('show', run)['id']}.fairseq")
    if not folder.exists():
        workbench("export", run, "--output", folder)
    return folder


def fairseq(program: str, *arguments: object) -> subprocess.Popen[str]:
    """One of fairseq's commands, with all of its output on a pipe."""
    return subprocess.Popen(
        [WORKBENCH.with_name(f"fairseq-{program}"), *map(str, arguments)],
        env=os.environ | {"PYTHONWARNINGS": "ignore", "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@contextmanager
def peak_memory() -> Iterator[list[float]]:
    """Fills in the most gigabytes in use: of the GPUs or, without one, by our child processes."""
    peak, is_over = [0.0], threading.Event()

    def watch() -> None:
        while not is_over.wait(0.1):
            with suppress(psutil.Error):
                if ON_GPU:
                    used = sum(card.memory_used for card in devices.gpus())
                else:
                    children = psutil.Process().children(recursive=True)
                    used = sum(child.memory_info().rss for child in children)
                peak[0] = max(peak[0], used / 1e9)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        is_over.set()
        watcher.join()

"""Timing whole commands, as a person at a shell meets them."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

WORKBENCH = Path(sys.executable).with_name("workbench")
OLD_PYTHON = Path(sys.prefix, "old-peers", "bin", "python")
"""Where `make bench` installs kenlm and systran-align."""
_NOT_INHERITED = ("COLUMNS", "LINES", "NO_COLOR", "PYTHONDONTWRITEBYTECODE")


def environment(folder: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    return inherited | {"WORKBENCH_HOME": str(folder)}


def seconds(folder: Path, *arguments: str, repeats: int = 1, ok: bool = True, **variables) -> float:
    """The median time of a `workbench` command in a workspace."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = subprocess.run(
            [WORKBENCH, *arguments],
            cwd=folder,
            env=environment(folder) | variables,
            capture_output=True,
        )
        times.append(time.perf_counter() - started)
        if (result.returncode == 0) != ok:
            sys.exit(f"workbench {' '.join(arguments)}: {result.stderr.decode()}")
    return statistics.median(times)

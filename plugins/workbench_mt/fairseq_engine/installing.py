"""The command `setup fairseq`, and what `doctor` says of fairseq."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from workbench.errors import ConfigError, WorkbenchError
from workbench.stage import Finding, Host
from workbench_mt.fairseq_engine import USER_DIR, adjustments
from workbench_mt.fairseq_engine.commands import SetupSettings
from workbench_mt.fairseq_engine.installation import (
    FAIRSEQ,
    NEEDS,
    VARIABLE,
    named_python,
    setup_command,
    survey,
)

_MODULE = "workbench_fairseq_adjustments"


def setup(settings: SetupSettings, host: Host) -> int:
    named = named_python(settings.python)
    python, found = named or sys.executable, survey(named)
    print(f"Setting up fairseq for {python}.")
    if found.missing and "pip" not in found.versions:
        raise ConfigError(f"{python} has no pip; run `{shlex.quote(python)} -m ensurepip` first.")
    if needs := [name + NEEDS[name] for name in found.missing if name in NEEDS]:
        print("Installing the libraries that are missing, in versions that work together.")
        _pip(python, needs, "check the connection to the package index")
    if "fairseq" in found.missing:
        print("Installing fairseq without its pins. It compiles, which takes a minute or a few.")
        _pip(python, ["--no-deps", FAIRSEQ], "it needs a C++ compiler and Python's headers")

    site = Path(found.site_packages)
    print(
        f"Writing {_MODULE}.py and .pth to {site}. They adjust fairseq to this Python and torch "
        "when it is imported, so that its own commands work too."
    )
    shutil.copyfile(adjustments.__file__, site / f"{_MODULE}.py")
    (site / f"{_MODULE}.pth").write_text(f"import {_MODULE}; {_MODULE}.install()\n")
    finding = _try(named)
    if finding.state != "ok":
        raise WorkbenchError(f"{finding.detail}; {finding.remedy}")
    print(f"Ready: fairseq {finding.detail}")
    if settings.python:
        print(f"To train with it, set {VARIABLE}={shlex.quote(python)} or give --fairseq-python.")
    return 0


def _pip(python: str, requirements: list[str], remedy: str) -> None:
    command = [python, "-m", "pip", "install", "--quiet", "--no-input", *requirements]
    print(f"  {shlex.join(command)}", flush=True)
    if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        raise WorkbenchError(f"pip could not install {' '.join(requirements)}; {remedy}.")


def _try(named: str | None) -> Finding:
    """Start fairseq's own trainer with our user directory, as far as reading its options."""
    python, found = named or sys.executable, survey(named)
    mend = f"run `{setup_command(named)}`."
    if "fairseq" in found.missing:
        state: Literal["problem", "absent"] = "problem" if named else "absent"
        return Finding("fairseq", state, f"{python} has no fairseq 0.12 for --engine fairseq", mend)
    if found.missing:
        return Finding("fairseq", "problem", f"{python} lacks {', '.join(found.missing)}", mend)
    command = [python, "-m", "fairseq_cli.train", "--user-dir", str(USER_DIR), "--help"]
    trial = subprocess.run(command, cwd=USER_DIR.parent, capture_output=True, errors="replace")
    if trial.returncode:
        cause = trial.stderr.strip().rpartition("\n")[2][:200]
        if Path(found.site_packages, f"{_MODULE}.pth").exists():
            mend = f"uninstall fairseq, hydra-core and omegaconf with pip, then {mend}"
        return Finding("fairseq", "problem", f"fairseq-train does not start ({cause})", mend)
    version = found.versions["fairseq"]
    return Finding("fairseq", "ok", f"{version} in {python}, with --user-dir {USER_DIR}")


def examine() -> Iterator[Finding]:
    yield _try(named_python(None))

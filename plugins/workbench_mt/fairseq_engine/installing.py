"""What `setup fairseq` does, and what `doctor` says of fairseq."""

import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from workbench.errors import ConfigError, WorkbenchError
from workbench.stage import Finding
from workbench_mt.extras.pip import NO_COMPILER, NO_INDEX, pip
from workbench_mt.fairseq_engine import USER_DIR, adjustments
from workbench_mt.fairseq_engine.installation import (
    FAIRSEQ,
    NEEDS,
    VARIABLE,
    named_python,
    setup_command,
    survey,
)

_MODULE = "workbench_fairseq_adjustments"


def install(given: str | None) -> None:
    named = named_python(given)
    python, found = named or sys.executable, survey(named)
    print(f"Setting up fairseq for {python}.")
    if found.missing and "pip" not in found.versions:
        raise ConfigError(f"{python} has no pip; run `{shlex.quote(python)} -m ensurepip` first.")
    if needs := [name + NEEDS[name] for name in found.missing if name in NEEDS]:
        print("Installing the libraries that are missing, in versions that work together.")
        pip(python, "install", needs, NO_INDEX)
    if "fairseq" in found.missing:
        print("Installing fairseq without its pins. It compiles, which takes a minute or a few.")
        pip(python, "install", ["--no-deps", FAIRSEQ], NO_COMPILER)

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
    if given:
        print(f"To train with it, set {VARIABLE}={shlex.quote(python)} or give --fairseq-python.")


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

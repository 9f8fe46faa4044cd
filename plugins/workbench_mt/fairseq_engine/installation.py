"""Which interpreter runs fairseq, and whether it has what that takes."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from workbench.errors import ConfigError

VARIABLE = "WORKBENCH_FAIRSEQ_PYTHON"
PYTHON_HELP = f"the interpreter that runs fairseq (default: ${VARIABLE}, or the workbench's own)"

FAIRSEQ = "fairseq==0.12.2"
NEEDS = {
    "hydra-core": ">=1.3,<1.4",
    "omegaconf": ">=2.3,<2.4",
    **dict.fromkeys(("bitarray", "regex", "sacrebleu", "tqdm", "numpy"), ""),
    "torch": ">=2.6",
    **dict.fromkeys(("numba", "sentencepiece", "xopen"), ""),  # for our user directory
}
"""What to install, by distribution, where it is missing. fairseq's own pins no longer resolve."""

_SURVEY = """
import json, sys, sysconfig
from importlib import metadata
found = {n: d.version for n in sys.argv[1:] for d in list(metadata.distributions(name=n))[:1]}
print(json.dumps([found, sysconfig.get_path("purelib")]))
"""


class Survey(NamedTuple):
    versions: dict[str, str]
    site_packages: str

    @property
    def missing(self) -> list[str]:
        """The distributions that are not there. A fairseq from before 0.12 does not count."""
        is_usable = self.versions.get("fairseq", "").startswith("0.12.")
        return ["fairseq"] * (not is_usable) + [name for name in NEEDS if name not in self.versions]


def named_python(given: str | None) -> str | None:
    """The interpreter that a setting or the environment names, valid from any folder."""
    from shutil import which

    if not (name := given or os.environ.get(VARIABLE)):
        return None
    name = os.path.expanduser(name)  # noqa: PTH111 (Path's raises on an unknown user)
    return str(Path(which(name) or name).absolute())  # a virtual environment's link must stay one


def setup_command(python: str | None) -> str:
    from shlex import quote

    return "workbench setup fairseq" + (f" --python {quote(python)}" if python else "")


def survey(python: str | None) -> Survey:
    """Ask an interpreter what it has, without importing any of it."""
    import json
    import subprocess

    command = [python or sys.executable, "-c", _SURVEY, "fairseq", "pip", *NEEDS]
    try:
        answer = subprocess.run(
            command, cwd=Path(__file__).parent, input=b"", capture_output=True, check=True
        )
        return Survey(*json.loads(answer.stdout))
    except (OSError, ValueError, subprocess.CalledProcessError):
        raise ConfigError(
            f"{command[0]} does not run as Python 3.10 or newer; name the bin/python of "
            f"fairseq's environment, or unset {VARIABLE} and the setting."
        ) from None


@cache
def require(python: str | None) -> Survey:
    """Refuse an interpreter that cannot run the engine. Only success is remembered."""
    found = survey(python)
    if found.missing:
        names = "fairseq 0.12" if "fairseq" in found.missing else ", ".join(found.missing)
        raise ConfigError(
            f"the fairseq engine needs {names}, which {python or 'this environment'} lacks; "
            f"install with `{setup_command(python)}`."
        )
    return found

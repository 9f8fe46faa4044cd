"""Running pip where the user can see it."""

import shlex
import subprocess
import sys

from workbench.errors import WorkbenchError

NO_INDEX = "check the connection to the package index"
NO_COMPILER = "it needs a C++ compiler and Python's headers"


def pip(python: str, action: str, arguments: list[str], remedy: str) -> None:
    command = [python, "-m", "pip", action, "--quiet", "--no-input", *arguments]
    print(f"  {shlex.join(command)}", flush=True)
    if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        raise WorkbenchError(f"pip could not {action} {' '.join(arguments)}; {remedy}.")

"""Building gensim, which has no wheel for this Python and ships C that predates it."""

import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from workbench.errors import ConfigError
from workbench_mt.extras.pip import NO_COMPILER, NO_INDEX, pip

_VERSION = "4.4.0"
_NO_EDIT_DISTANCE = "FastSS = editdist = None\n"
"""For the one module whose Cython source is not in the archive. fastText does not use it."""


def install(python: str | None) -> None:
    if python:
        raise ConfigError("gensim runs in the workbench's own environment; leave out --python.")
    if not find_spec("gensim"):
        print("Building gensim from its Cython sources, which takes a minute or a few.")
        with TemporaryDirectory() as folder:
            wanted = ["--no-deps", "--no-binary=gensim", f"--dest={folder}", f"gensim=={_VERSION}"]
            pip(sys.executable, "download", wanted, NO_INDEX)
            source = Path(folder, f"gensim-{_VERSION}")
            shutil.unpack_archive(f"{source}.tar.gz", folder, filter="data")
            for generated in [*source.rglob("*.c"), *source.rglob("*.cpp")]:
                generated.unlink()
            (source / "gensim" / "similarities" / "fastss.pyx").write_text(_NO_EDIT_DISTANCE)
            pip(sys.executable, "install", [str(source)], NO_COMPILER)
    print(f"Ready: gensim in {sys.executable}")

import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from driving import Workspace
from workbench.plugins import registry
from workbench.workers import devices

ROOT = Path(__file__).parent.parent

# numba checks no bounds by default. Checked kernels get a cache of their own, because numba's
# cache key does not cover this switch.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache")
# Stages called in this process have one thread, as they would under a worker. On a busy machine,
# the threads of numpy and torch spend most of their time waiting for each other.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def shared_data():
    """Real corpora, which are not ours to ship. Tests that need them skip without them."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty workspace as the current folder, with the toy plugin installed."""
    toy = ROOT / "tests" / "toy_plugin"
    monkeypatch.syspath_prepend(toy)
    monkeypatch.setenv("PYTHONPATH", str(toy))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("WORKBENCH_HOME", raising=False)
    made = Workspace(tmp_path / "workspace")
    made.path.mkdir()
    monkeypatch.chdir(made.path)
    registry.cache_clear()
    yield made
    made.kill_all()
    sys.modules.pop("toy", None)  # which reads the environment as it loads
    registry.cache_clear()


@pytest.fixture
def two_gpus(workspace, monkeypatch):
    """Made-up cards, which the toy plugin's `walk` then asks for."""
    folder = ROOT / "tests" / "made_up_gpus"
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("TOY_GPUS", "")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    library = SimpleNamespace(**runpy.run_path(str(folder / "pynvml.py")))
    monkeypatch.setattr(devices, "_nvml", lambda: library)

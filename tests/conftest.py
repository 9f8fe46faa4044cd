import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# numba checks no bounds by default. Checked kernels get a cache of their own, because numba's
# cache key does not cover this switch.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache")


@pytest.fixture(scope="session")
def shared_data():
    """Real corpora, which are not ours to ship. Tests that need them skip without them."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder

"""`workbench demo` with nothing compiled, and then again with everything to reuse."""

from pathlib import Path
from tempfile import TemporaryDirectory

from _timing import seconds

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        cache = {"NUMBA_CACHE_DIR": f"{folder}/numba"}
        print(f"demo, first call: {seconds(Path(folder), 'demo', **cache):.0f} s")
        print(f"demo, second call: {seconds(Path(folder), 'demo', repeats=5, **cache):.2f} s")

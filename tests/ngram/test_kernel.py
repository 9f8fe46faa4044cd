import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from workbench_mt.ngram import keys

print(keys.unigram_keys(np.arange(4, dtype=np.uint64)).tolist())
print(len(keys._start.stats.cache_hits), "numba.np.arraymath" in sys.modules)
"""


def test_a_cached_kernel_runs_without_the_compiler():
    command = [sys.executable, "-c", PROGRAM]
    first, second = (subprocess.check_output(command, text=True).splitlines() for _ in range(2))
    assert second == [first[0], "1 False"]

"""A fairseq user directory for mixed-data pre-training, on the workbench's own noise.

It adds the tasks `mixed_xlm`, `mixed_mass` and `mixed_finetune`, and the model `mixed_transformer`.
"""

import multiprocessing
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path


def _borrow(package: str) -> None:
    """Import a package of ours into any interpreter, without the libraries that lie beside it."""
    beside = Path(__file__).resolve().parents[3]
    spec = PathFinder.find_spec(package, [str(beside), str(beside.parent)])
    if package not in sys.modules and spec and spec.loader:
        sys.modules[package] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[package])


# Data loaders must inherit the tasks, which a new interpreter could not import or unpickle.
multiprocessing.set_start_method("fork", force=True)
_borrow("workbench")
_borrow("workbench_mt")
for _module in ("finetuning", "pretraining", "transformer"):
    import_module(f"workbench_mt.fairseq_engine.mixed_data.{_module}")

"""The adjustments with which fairseq 0.12 runs on today's Python and torch.

`workbench setup fairseq` copies this file into fairseq's environment, where it is loaded at every
start of Python. So it stands alone, and imports nothing until something imports fairseq.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def install() -> None:
    """Adjust fairseq whenever it comes to be imported."""
    sys.meta_path.insert(0, _Finder())


class _Finder:
    adjusts_fairseq = True

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _IMPORTERS:
            return None
        others = (finder for finder in sys.meta_path if not hasattr(finder, "adjusts_fairseq"))
        spec: Any = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: _IMPORTERS[name](execute, module)
        return spec


def _import_adjusted(execute: Callable[[Any], None], module: Any) -> None:
    import argparse
    import dataclasses
    from unittest.mock import patch

    import torch

    dataclass = dataclasses.dataclass

    def hashable(cls: Any = None, **options: Any) -> Any:
        """Configs are the defaults of other configs, which Python 3.11 allows only if hashable."""
        if cls is None:
            return lambda cls: hashable(cls, **options)
        cls = dataclass(cls, **options)
        if cls.__module__.startswith("fairseq.") and cls.__hash__ is None:
            cls.__hash__ = object.__hash__
        return cls

    with (
        patch.object(dataclasses, "dataclass", hashable),
        # Python and torch have dropped these two names.
        patch.object(dataclasses, "_MISSING_TYPE", type(dataclasses.MISSING), create=True),
        patch.object(torch.jit, "script", getattr(torch.jit, "script", lambda f: f), create=True),
    ):
        execute(module)

    # Checkpoints keep their options in one. It holds values only, so loading still runs no code.
    torch.serialization.add_safe_globals([argparse.Namespace])

    layer = module.modules.transformer_layer.TransformerEncoderLayerBase
    build = layer.__init__

    def without_fastpath(self: Any, *arguments: Any, **options: Any) -> None:
        """That path calls a private function of torch, whose arguments have since changed."""
        build(self, *arguments, **options)
        self.can_use_fastpath = False

    layer.__init__ = without_fastpath


def _import_parsing(execute: Callable[[Any], None], module: Any) -> None:
    execute(module)
    interpret = module.interpret_dc_type

    def without_none(kind: Any) -> Any:
        """fairseq knows `Optional[X]` by its printed form, which Python 3.14 changed."""
        return kind.__args__[0] if str(kind).endswith(" | None") else interpret(kind)

    module.interpret_dc_type = without_none


_IMPORTERS = {"fairseq": _import_adjusted, "fairseq.dataclass.utils": _import_parsing}

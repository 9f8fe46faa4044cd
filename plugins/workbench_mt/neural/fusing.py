"""Compiling the steps between matrix products, each into a kernel or two.

Every layer shares these few functions, so there is far less to compile than a whole network.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

import torch

_is_fusing = ContextVar("is_fusing", default=False)


@contextmanager
def fusing(is_wanted: bool) -> Iterator[None]:
    """Within this, `fusible` functions are compiled."""
    token = _is_fusing.set(is_wanted)
    try:
        yield
    finally:
        _is_fusing.reset(token)


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function)


def fusible[**Given, Result](function: Callable[Given, Result]) -> Callable[Given, Result]:
    @wraps(function)
    def call(*arguments: Given.args, **named: Given.kwargs) -> Result:
        return (_compiled(function) if _is_fusing.get() else function)(*arguments, **named)

    return call

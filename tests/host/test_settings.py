from dataclasses import dataclass
from typing import Literal

import pytest

from workbench.errors import ConfigError
from workbench.settings import Source, convert, setting, source


@dataclass(frozen=True, kw_only=True)
class Settings:
    pair: tuple[Source, Source] = source(help="two files", files=True)
    steps: int = setting(10, help="updates", minimum=1)
    rate: float | None = setting(None, help="a share", maximum=1)
    kind: Literal["xlm", "mass"] = setting("xlm", help="objective")
    lower: bool = setting(False, help="lower the case")


PAIR = {"pair": ["a", "b"]}


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("steps", "3000", 3000),
        ("steps", "3e3", 3000),
        ("steps", "3_000", 3000),
        ("steps", 3000.0, 3000),
        ("steps", str(2**60 + 1), 2**60 + 1),
        ("rate", "1e-3", 0.001),
        ("rate", 1, 1.0),
        ("lower", "True", True),
        ("lower", "no", False),
    ],
)
def test_typed_values_become_their_type(key, typed, meant):
    value = convert(Settings, PAIR | {key: typed})[key]
    assert (value, type(value)) == (meant, type(meant))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"step": 1}, "did you mean 'steps'"),
        ({"steps": 0}, "at least 1"),
        ({"steps": 1.5}, "whole number"),
        ({"steps": True}, "whole number"),
        ({"steps": [1, 2]}, "whole number"),
        ({"rate": "nan"}, "must be a number"),
        ({"rate": "0,5"}, "must be a number"),
        ({"rate": 2}, "at most 1"),
        ({"kind": "mas"}, "did you mean 'mass'"),
        ({"lower": "maybe"}, "true or false"),
        ({"pair": "a"}, "takes 2 values"),
        ({"pair": None}, "pair is missing"),
    ],
)
def test_wrong_values_are_refused_with_the_reason(given, message):
    with pytest.raises(ConfigError, match=message):
        convert(Settings, PAIR | given)

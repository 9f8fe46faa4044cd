"""A user's own noise: a function that says what becomes of each word of a sentence.

    def mask(words, subwords, lexicon, rng): ...

The function draws from `rng` alone, so that its noise, too, follows from the sentence and a seed.
"""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

from workbench.errors import ConfigError
from workbench_mt.neural.noise import (
    KEPT,
    MASKED,
    PLAIN,
    RANDOM,
    Entries,
)

_TAGS = {None: PLAIN, "mask": MASKED, "random": RANDOM, "keep": KEPT}
_ARGUMENTS = ("words", "subwords", "lexicon", "rng")
_CHOICES = (
    'give None, "mask", "random" or "keep", a list of those for its subwords, '
    'or {"show": TEXT} with or without "predict": True'
)


class Decision(NamedTuple):
    """What becomes of a word: a tag for each of its subwords, and any text shown in its place."""

    tags: list[int]
    shown: str | None = None


class Scheme:
    """A user's function. Whatever goes wrong with it is reported with its file and line."""

    def __init__(self, path: Path, name: str, offered: Mapping[str, Any]) -> None:
        """After its four arguments, the function may name `language` and any of `offered`."""
        self.path, self.name, self.line = path.resolve(), name, 1
        spec = ModuleSpec("_own_noise", SourceFileLoader("_own_noise", str(self.path)))
        module = sys.modules[spec.name] = module_from_spec(spec)
        module.__file__ = str(self.path)
        with self._blamed("loading it"):
            # Not imported, since cached bytecode can miss an edit.
            exec(compile(self.path.read_bytes(), self.path, "exec"), vars(module))
        self.function: Callable[..., Any] = vars(module).get(name)  # type: ignore[assignment]
        if not callable(self.function):
            raise ConfigError(
                f"{self.path.name} has no function '{name}'; define it, or name another."
            )
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        self.line = code.co_firstlineno if code else 1
        signature = inspect.signature(self.function)
        further = list(signature.parameters)[len(_ARGUMENTS) :]
        self.settings = {key: offered[key] for key in further if key in offered}
        self._takes_language = "language" in further
        try:
            signature.bind(*_ARGUMENTS, **self._keywords(""))
        except TypeError as error:
            raise self.fault(
                f"cannot be called ({error}); it should take {', '.join(_ARGUMENTS)}, "
                f"and then any of {', '.join(['language', *offered])}"
            ) from None

    def fault(self, problem: str) -> ConfigError:
        return ConfigError(f"{self.path.name}, line {self.line}: {self.name} {problem}.")

    def decide(
        self, words: list[str], subwords: list[list[str]], lexicon: Entries, rng: Random, name: str
    ) -> list[Decision]:
        """Call the function on a sentence of the language `name`."""
        sizes, sentence = list(map(len, subwords)), " ".join(words)
        with self._blamed(f"on '{sentence[:60]}'"):
            answer = self.function(list(words), subwords, lexicon, rng, **self._keywords(name))
            answer = list(answer) if isinstance(answer, Iterator | np.ndarray) else answer
        if not isinstance(answer, list | tuple):
            raise self.fault(f"returned {answer!r:.40}; return a list with an item for each word")
        if len(answer) != len(words):
            raise self.fault(
                f"returned {len(answer)} items for the {len(words)} words of '{sentence[:60]}'; "
                "return one for each word"
            )
        decisions = []
        for word, size, item in zip(words, sizes, answer, strict=True):
            if not (decision := _understand(item, size)):
                raise self.fault(
                    f"returned {item!r:.60} for '{word}' (subwords: {size}); {_CHOICES}"
                )
            decisions.append(decision)
        return decisions

    def _keywords(self, language: str) -> dict[str, Any]:
        return self.settings | ({"language": language} if self._takes_language else {})

    @contextmanager
    def _blamed(self, when: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [self.line, *(f.lineno for f in frames if f.filename == str(self.path))]
            cause = " ".join(str(error).split())[:200]
            if isinstance(error, SyntaxError) and error.filename == str(self.path):
                lines, cause = [error.lineno], error.msg
            raise ConfigError(
                f"{self.path.name}, line {lines[-1] or 1}: {type(error).__name__}: {cause} "
                f"({when}); correct the file."
            ) from None


def _understand(item: Any, size: int) -> Decision | None:
    """What the function's answer means for a word of `size` subwords, if it means anything."""
    if isinstance(item, dict):
        if isinstance(item.get("show"), str) and item.keys() <= {"show", "predict"}:
            return Decision([MASKED if item.get("predict") else PLAIN] * size, item["show"])
        return None
    try:
        tags = [_TAGS[i] for i in item] if isinstance(item, list | tuple) else [_TAGS[item]] * size
    except (KeyError, TypeError):
        return None
    return Decision(tags) if len(tags) == size else None

"""Inputs that are one member of a whole: a run's kept step, or a function in a file.

A member's digest is the whole's, followed by `@STEP` or `:NAME` as it is typed. So the stored
digest says which member a run read.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from workbench.errors import DataError
from workbench.settings import Source

_DIGEST = re.compile(r"([^@:]*)(.*)", re.DOTALL)
_STEP = re.compile(r"(.+)@0*([0-9]+)", re.DOTALL)


def whole_digest(digest: str) -> str:
    return _DIGEST.sub(r"\1", digest)


def suffix(digest: str) -> str:
    """`@STEP`, `:NAME` or, for a whole, nothing."""
    return digest.removeprefix(whole_digest(digest))


def swapped(digest: str, wholes: Mapping[str, str]) -> str:
    """The same member of the whole that stands for this one's, if any does."""
    whole = whole_digest(digest)
    return wholes.get(whole, whole) + suffix(digest)


def split_step(text: str) -> tuple[str, str]:
    """The `RUN` and `@STEP` of `RUN@STEP`. Other text is all run."""
    match = _STEP.fullmatch(text)
    return (match[1], f"@{match[2]}") if match else (text, "")


def narrowed(whole: Source, suffix: str) -> Source:
    if not suffix:
        return whole
    member = suffix[1:]
    path = whole.folder / "steps" / f"{member}{whole.path.suffix}" if whole.run else whole.path
    return replace(whole, path=path, digest=whole.digest + suffix, member=member)


def require_kept(source: Source) -> None:
    """Refuse a step that a finished run did not keep."""
    if source.run and source.run.done and source.member and not source.path.exists():
        stems = (path.stem for path in source.path.parent.glob(f"*{source.path.suffix}"))
        kept = [str(step) for step in sorted(int(stem) for stem in stems if stem.isdecimal())]
        listed = ", ".join(kept if len(kept) <= 12 else [*kept[:6], "…", *kept[-6:]])
        remedy = f"choose from {listed}" if kept else "it kept none, so drop the @"
        raise DataError(f"{source.run.name} has no step {source.member}; {remedy}.")

"""The colour and symbol by which a run is known in every view."""

from collections.abc import Iterable
from typing import NamedTuple


class Look(NamedTuple):
    colour: int
    """One of the terminal's 256, legible on both light and dark."""
    symbol: str

    @property
    def style(self) -> str:
        return f"color({self.colour})"


LOOKS = tuple(map(Look, (33, 208, 35, 170, 160, 37, 136, 99, 204, 244), "●◆▲■▼○◇△□▽", strict=True))


class Palette:
    """Remembers the look that it gave. Only a clash within one view changes it."""

    def __init__(self) -> None:
        self._given: dict[str, Look] = {}

    def looks(self, families: Iterable[str]) -> dict[str, Look]:
        shown: dict[str, Look] = {}
        for family in sorted(dict.fromkeys(families), key=lambda name: name not in self._given):
            look = self._given.get(family)
            free = [other for other in LOOKS if other not in shown.values()]
            if look is None or (free and look not in free):
                given = list(self._given.values())
                look = min(free or LOOKS, key=given.count)
            shown[family] = self._given[family] = look
        return shown

"""Text and numbers made fit for a terminal."""

import math
from collections.abc import Iterable
from typing import Any

_BIDI_CONTROLS = (0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_HARMLESS: dict[int, str | None] = {
    **{code: chr(0x2400 + code) for code in range(0x20) if chr(code) != "\n"},
    **dict.fromkeys((*range(0x7F, 0xA0), *range(0xD800, 0xE000)), "\ufffd"),
    **dict.fromkeys(_BIDI_CONTROLS),
    **dict.fromkeys((0x09, 0x2028, 0x2029), " "),
}


def clean(text: str) -> str:
    """Show control codes as symbols, so that no text can drive the terminal. Newlines stay."""
    return text if text.isprintable() else text.translate(_HARMLESS)


def one_line(text: str) -> str:
    """As `clean`, for a place with room for one line."""
    return clean(text).replace("\n", " ")


def duration(seconds: float) -> str:
    """Such as `42 s`, `12 min` or `3 h 05`."""
    if not math.isfinite(seconds):
        return "?"
    if seconds < 99.5:
        return f"{max(seconds, 0):.0f} s"
    minutes = round(seconds / 60)
    if minutes < 100:
        return f"{minutes} min"
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes:02}" if hours < 100 else f"{hours / 24:.0f} days"


def number(value: float) -> str:
    """About four significant digits, with an exponent only at the extremes."""
    if isinstance(value, int) or 1000 <= abs(value) < 1e9:
        return f"{value:,}" if isinstance(value, int) else f"{value:,.0f}"
    return f"{value:.4g}"


def short_number(value: float) -> str:
    """Three significant digits, such as `12.3k`."""
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if 0.9995 * size <= abs(value) < 999.5 * size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """Such as `a, b and c`."""
    *others, last = [*names] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def value_text(value: Any) -> str:
    """A setting, result or table cell on one line."""
    match value:
        case str():
            return one_line(value)
        case None:
            return "–"
        case bool():
            return str(value).lower()
        case int() | float():
            return number(value)
        case list() | tuple():
            return " ".join(map(value_text, value)) or "–"
        case dict():
            return ", ".join(f"{one_line(str(k))} {value_text(v)}" for k, v in value.items())
    return one_line(str(value))

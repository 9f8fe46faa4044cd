"""The lines of a Moses n-best list as arrays.

    ID ||| words ||| features ||| total

Features are `name: 1 2 3` (old Moses), `name= 1 2 3` (new Moses, Marian) or `name=1` (cdec), in
any mixture. Fields after the total are ignored.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from workbench.errors import DataError
from workbench_mt.corpus.lines import plain_spaces
from workbench_mt.interning import Pieces, number_of
from workbench_mt.kernel import helper, kernel
from workbench_mt.ngram.keys import ODD, Ints
from workbench_mt.ngram.sources import Block

MAX_SENTENCES = 10_000_000

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Feature = tuple[str, int]
"""A label, and the place of a number after it."""

_SPACE, _NEWLINE, _BAR, _COLON, _EQUALS, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b" \n|:=+-.09e"
_POWERS = np.array([float(f"1e{n}") for n in range(309)])
_FINE, _NOT_AN_ENTRY, _TOO_MANY, _NOT_A_NUMBER = range(4)
_COMPLAINTS = {
    _NOT_AN_ENTRY: "is not an n-best entry; "
    "write 'ID ||| words ||| features ||| total', with IDs from 0.",
    _TOO_MANY: f"is past the limit of {MAX_SENTENCES:,} sentences; "
    "number them from 0, or split the file.",
    _NOT_A_NUMBER: "has a score that is not a finite number; features are 'name= 1 2', "
    "'name: 1 2' or 'name=1', and the total is one number.",
}


class Entries(NamedTuple):
    """The first four have an element for each entry, and the last two one for each number."""

    texts: list[str]
    sentences: Ints
    totals: Floats
    sizes: Ints
    columns: Ints
    values: Floats


def read_entries(block: Block, columns: dict[Feature, int]) -> Entries:
    """Parse some lines. Features that are new are added to `columns`."""
    data = plain_spaces(block.text).encode()
    chars = np.frombuffer(data, np.uint8)
    lines, fields = (int(np.count_nonzero(chars == mark)) + 1 for mark in (_NEWLINE, _SPACE))
    words, labels = np.empty_like(chars), Pieces.with_room(fields + lines)
    (sentences, sizes), totals = np.empty((2, lines), np.int64), np.empty(lines)
    (local, places), values = np.empty((2, fields + lines), np.int64), np.empty(fields + lines)
    fault, line, rows, cells, length = _read(
        chars, words, sentences, totals, sizes, local, values, labels, places
    )
    if fault:
        text = " ".join(block.text.split("\n")[line].split())
        raise DataError(
            f"{block.name}, line {block.first_line + line}: {text[:60]!r} {_COMPLAINTS[fault]}"
        )
    names = [data[start:end].decode() or "feature" for start, end in labels.first_spans()]
    features = zip(names, places[: len(names)].tolist(), strict=True)
    numbers = np.array([columns.setdefault(key, len(columns)) for key in features], np.int64)
    texts = words[:length].tobytes().decode().split("\n")[:-1]
    by_row = sentences[:rows], totals[:rows], sizes[:rows]
    return Entries(texts, *by_row, numbers[local[:cells]], values[:cells])


@helper
def _skip_spaces(chars: Bytes, at: int) -> int:
    while chars[uint64(at)] == _SPACE:
        at += 1
    return at


@helper
def _ends_field(chars: Bytes, at: int) -> bool:
    char = chars[uint64(at)]
    return char == _NEWLINE or (char == _BAR and chars[at + 1] == _BAR and chars[at + 2] == _BAR)


@helper
def _digits(chars: Bytes, at: int, value: float) -> tuple[float, int]:
    """Append the digits at a place to `value`. Also gives the place after them."""
    while _ZERO <= chars[uint64(at)] <= _NINE:
        value = value * 10 + (chars[uint64(at)] - _ZERO)
        at += 1
    return value, at


@helper
def _sign(chars: Bytes, at: int) -> tuple[float, int]:
    char = chars[uint64(at)]
    return 1.0 - 2 * (char == _MINUS), at + ((char == _MINUS) | (char == _PLUS))


@helper
def _number(chars: Bytes, at: int) -> tuple[float, int]:
    """A finite number, or else NaN, and the place after it. Past 15 digits, it may be rounded."""
    sign, start = _sign(chars, at)
    value, at = _digits(chars, start, 0.0)
    digits, exponent = at - start, 0
    if chars[uint64(at)] == _POINT:
        start = at + 1
        value, at = _digits(chars, start, value)
        digits, exponent = digits + at - start, start - at
    if chars[uint64(at)] | 0x20 == _E:
        direction, start = _sign(chars, at + 1)
        size, at = _digits(chars, start, 0.0)
        digits, exponent = digits * (at > start), exponent + int(direction * min(size, 999))
    power = _POWERS[min(abs(exponent), len(_POWERS) - 1)]
    value = value / power if exponent < 0 else value * power
    is_whole = chars[uint64(at)] == _SPACE or _ends_field(chars, at)
    return sign * value if digits and is_whole and value < 1e300 else math.nan, at


@helper
def _label(chars: Bytes, at: int) -> tuple[int, np.uint64]:
    """Where the label ends in the field at a place, or else -1; and a hash of that label."""
    end, key, rolling = -1, uint64(0), uint64(1)
    while chars[uint64(at)] != _SPACE and not _ends_field(chars, at):
        char = chars[uint64(at)]
        is_last = chars[uint64(at + 1)] == _SPACE or _ends_field(chars, at + 1)
        if char == _EQUALS or (char == _COLON and is_last):
            end, key = at, rolling
        rolling = (rolling ^ rolling >> uint64(32) ^ uint64(char)) * ODD
        at += 1
    return end, key


@kernel
def _read(
    chars: Bytes,
    words: Bytes,
    sentences: Ints,
    totals: Floats,
    sizes: Ints,
    columns: Ints,
    values: Floats,
    labels: Pieces,
    places: Ints,
) -> tuple[int, int, int, int, int]:
    """Returns a fault, its line, and how many entries, numbers and bytes of words it read.

    Each feature has its label in `labels`, and its place after that in `places`.
    """
    at = line = row = cell = length = 0
    while at < len(chars):
        start = _skip_spaces(chars, at)
        if chars[start] == _NEWLINE:
            at, line = start + 1, line + 1
            continue
        sentence, end = _digits(chars, start, 0.0)
        at = _skip_spaces(chars, end)
        if end == start or chars[at] == _NEWLINE or not _ends_field(chars, at):
            return _NOT_AN_ENTRY, line, 0, 0, 0
        if sentence >= MAX_SENTENCES:
            return _TOO_MANY, line, 0, 0, 0

        at, first, before = at + 3, length, _SPACE
        while not _ends_field(chars, at):
            char = chars[uint64(at)]
            if (char != _SPACE) | (before != _SPACE):
                words[uint64(length)] = char
                length += 1
            at, before = at + 1, char
        length -= length > first and before == _SPACE
        words[length] = _NEWLINE
        length += 1
        if chars[at] == _NEWLINE:
            return _NOT_AN_ENTRY, line, 0, 0, 0

        at, first = _skip_spaces(chars, at + 3), cell
        label, label_start, label_end, place = uint64(0), 0, 0, 0
        while not _ends_field(chars, at):
            value, end = _number(chars, at)
            if math.isnan(value):
                label_start, place = at, 0
                label_end, label = _label(chars, at)
                if label_end < 0:
                    return _NOT_A_NUMBER, line, 0, 0, 0
                at = _skip_spaces(chars, label_end + 1)
                if at > label_end + 1 or _ends_field(chars, at):
                    continue
                value, end = _number(chars, at)
                if math.isnan(value):
                    return _NOT_A_NUMBER, line, 0, 0, 0
            key = np.int64((label + uint64(place)) * ODD)
            column = number_of(labels, key, label_start, label_end)
            columns[cell], values[cell], places[column] = column, value, place
            at, cell, place = _skip_spaces(chars, end), cell + 1, place + 1
        if chars[at] == _NEWLINE:
            return _NOT_AN_ENTRY, line, 0, 0, 0

        total, at = _number(chars, _skip_spaces(chars, at + 3))
        if math.isnan(total) or not _ends_field(chars, _skip_spaces(chars, at)):
            return _NOT_A_NUMBER, line, 0, 0, 0
        sentences[row], totals[row], sizes[row] = sentence, total, cell - first
        while chars[at] != _NEWLINE:
            at += 1
        at, line, row = at + 1, line + 1, row + 1
    return _FINE, line, row, cell, length

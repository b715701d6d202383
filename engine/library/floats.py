"""IEEE arithmetic where Python would raise, and the 32-bit `float`."""

from __future__ import annotations

import math
import struct

from engine.library.errors import check_between

MAX_SINGLE = 3.4028234663852886e38
_SINGLE = struct.Struct("<f")
_pack, _unpack = _SINGLE.pack, _SINGLE.unpack


def to_single(value: float) -> float:
    """Rounds to 32 bits."""
    try:
        single: float = _unpack(_pack(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return single


def whole_to_double(value: int) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def whole_to_single(value: int) -> float:
    # Rounding twice, first to a double, could make a false tie. The bits that would be lost become one sticky bit.
    spare = max(value.bit_length() - 52, 0)
    if value & ((1 << spare) - 1):
        value = (value >> spare | 1) << spare
    return to_single(whole_to_double(value))


def shortest_single(value: float) -> str:
    """The shortest text that reads back as the same 32 bits, spelled as `repr` spells a float."""
    for digits in range(9):
        candidate = float(f"{value:.{digits}e}")
        if to_single(candidate) == value:
            return repr(candidate)
    return repr(value)


def divide(left: float, right: float) -> float:
    try:
        return left / right
    except ZeroDivisionError:
        return left * math.copysign(math.inf, right)


def remainder(left: float, right: float) -> float:
    try:
        return math.fmod(left, right)
    except ValueError:
        return math.nan


def rounded(value: float, places: int = 0, mode: str = "ToEven") -> float:
    """Scales, rounds and scales back as .NET does, so 2.675 gives 2.68 although it lies just below the half."""
    check_between("number of decimal places", places, 0, 15)
    if not abs(value) < 1e16:
        return value
    scale = float(10**places)
    if mode == "ToEven":
        whole = float(round(value * scale))
    else:
        fraction, whole = math.modf(abs(value) * scale)
        whole += fraction >= 0.5
    return math.copysign(whole / scale, value)

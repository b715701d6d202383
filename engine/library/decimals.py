""".NET's decimal: a whole number of 96 bits with up to 28 decimal places.

All arithmetic goes through private contexts, so the thread's own context neither matters nor changes. No result is a
negative zero or has a positive exponent, and operands are trusted to be the same.
"""

from __future__ import annotations

import decimal
import math
from collections.abc import Callable
from decimal import Context, Decimal, DecimalException

from engine.library.errors import check_between, division_by_zero, overflow

MAX_PLACES = 28
MAX_VALUE = Decimal(2**96 - 1)
MIN_VALUE = MAX_VALUE.copy_negate()
ZERO = Decimal(0)


def _context(digits: int, *traps: type[DecimalException]) -> Context:
    """Rounds to so many digits and keeps the exponent within -28..0."""
    faults: list[type[DecimalException]] = [decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow, *traps]
    return Context(digits, decimal.ROUND_HALF_EVEN, digits - 1 - MAX_PLACES, digits - 1, 1, 1, [], faults)


def roomy_context(rounding: str, digits: int = 500) -> Context:
    """A context that holds any .NET number whole."""
    return Context(digits, rounding, decimal.MIN_EMIN, decimal.MAX_EMAX, 1, 0, [], [decimal.InvalidOperation])


# Any 28 digits fit in 96 bits, and most numbers of 29 do.
_EXACT = _context(28, decimal.Rounded)
_DIGITS_29 = _context(29)
# Holds every sum and product exactly. With ROUND_05UP, rounding a quotient again gives what one rounding would.
_WIDE = roomy_context(decimal.ROUND_05UP, 64)

# Normalises a value of up to 28 digits and raises for a longer one. NaN and infinities pass through.
exact: Callable[[Decimal | int], Decimal] = _EXACT.plus

_add, _subtract, _multiply, _divide = _EXACT.add, _EXACT.subtract, _EXACT.multiply, _DIGITS_29.divide
_text = _WIDE.to_sci_string
_quantize_even = roomy_context(decimal.ROUND_HALF_EVEN).quantize
_quantize_away = roomy_context(decimal.ROUND_HALF_UP).quantize
_ceiling = roomy_context(decimal.ROUND_CEILING).to_integral_value
_truncate = roomy_context(decimal.ROUND_DOWN).to_integral_value
_STEPS = {places: Decimal(f"1E-{places}") for places in range(MAX_PLACES + 1)}


def _places_of(value: Decimal) -> int:
    return -int(value.as_tuple().exponent)


def _coefficient_of(value: Decimal) -> int:
    """The digits as a whole number, without sign or point."""
    return abs(int(_WIDE.scaleb(value, _places_of(value))))


def fit(value: Decimal | int) -> Decimal:
    """The nearest .NET decimal."""
    if isinstance(value, Decimal) and not value.is_finite():
        raise overflow(value, "decimal")
    try:
        return exact(value)
    except DecimalException:
        pass
    try:
        result = _DIGITS_29.plus(value)
        places = MAX_PLACES - result.adjusted()
        if places <= MAX_PLACES and _WIDE.scaleb(result, places).copy_abs() > MAX_VALUE:
            result = _quantize_even(value, _STEPS[places - 1])
    except (decimal.Overflow, KeyError):  # there is no place left to give up
        raise overflow(value if isinstance(value, int) else _text(value), "decimal") from None
    return result or result.copy_abs()


def add(left: Decimal, right: Decimal) -> Decimal:
    try:
        return _add(left, right)
    except DecimalException:
        return fit(_WIDE.add(left, right))


def subtract(left: Decimal, right: Decimal) -> Decimal:
    try:
        return _subtract(left, right)
    except DecimalException:
        return fit(_WIDE.subtract(left, right))


def multiply(left: Decimal, right: Decimal) -> Decimal:
    try:
        return _multiply(left, right) or _zero_product(left, right)
    except DecimalException:
        return fit(_WIDE.multiply(left, right)) or _zero_product(left, right)


def _zero_product(left: Decimal, right: Decimal) -> Decimal:
    """A product of zero keeps its places, except where .NET takes a short cut that depends on the factors' size."""
    if len(digits := _text(left) + _text(right)) <= 10 and "E" not in digits:  # so both are small
        return _multiply(left, right).copy_abs()
    places = _places_of(left) + _places_of(right)
    if (_coefficient_of(left) | _coefficient_of(right)) >> 32:
        keeps_places = bool(left and right)
    else:
        keeps_places = places <= MAX_PLACES + 19
    return _WIDE.scaleb(ZERO, -min(places, MAX_PLACES)) if keeps_places else ZERO


def divide(left: Decimal, right: Decimal) -> Decimal:
    try:
        quotient = _divide(left, right)
    except DecimalException:
        return _divide_carefully(left, right)
    # A quick test on its text: the quotient stands if it is short, or fits in 96 bits and has no zeros to drop.
    text = _text(quotient)
    if quotient and "E" not in text and (len(text) < 29 or (text[-1] != "0" and text.lstrip("-") < "7")):
        return quotient
    return _divide_carefully(left, right)


def _divide_carefully(left: Decimal, right: Decimal) -> Decimal:
    if not right:
        raise division_by_zero()
    wide = _WIDE.divide(left, right)
    quotient = fit(wide)
    return quotient if quotient == wide else _DIGITS_29.normalize(quotient)


def remainder(left: Decimal, right: Decimal) -> Decimal:
    if not right:
        raise division_by_zero()
    if left.copy_abs() < right.copy_abs():
        return left
    return fit(_WIDE.remainder(left, right))


def negate(value: Decimal) -> Decimal:
    return value.copy_negate() if value else value


def rounded(value: Decimal, places: int = 0, mode: str = "ToEven") -> Decimal:
    """Rounds to at most so many places. A value that has fewer is not padded with zeros."""
    if places not in _STEPS:
        check_between("number of decimal places", places, 0, MAX_PLACES)
    result = (_quantize_even if mode == "ToEven" else _quantize_away)(value, _STEPS[places])
    if result != value:
        return result or result.copy_abs()
    # Of two equal numbers, this order puts the one with more places first.
    return value if result.compare_total_mag(value).is_signed() else result


floor: Callable[[Decimal], Decimal] = roomy_context(decimal.ROUND_FLOOR).to_integral_value


def ceiling(value: Decimal) -> Decimal:
    return _ceiling(value) or ZERO


def truncate(value: Decimal) -> Decimal:
    return _truncate(value) or ZERO


def from_double(value: float, digits: int = 15) -> Decimal:
    """Keeps so many significant digits. .NET scales in floating point first, which can tip the last of them."""
    binary_exponent = math.frexp(value)[1]
    if not math.isfinite(value) or binary_exponent > 96:
        raise overflow(value, "decimal")
    if binary_exponent < -94:
        return ZERO
    size = abs(value)
    places = min(digits - 1 - math.floor(binary_exponent * math.log10(2)), MAX_PLACES)
    if places == -1 and size < 10**digits:
        places = 0
    size = size * float(10**places) if places >= 0 else size / float(10**-places)
    if size < 10 ** (digits - 1) and places < MAX_PLACES:
        places += 1
        size *= 10
    whole = round(math.copysign(size, value))
    # .NET drops one trailing zero too few when rounding has added a digit, so 0.01f becomes 0.010.
    if abs(whole) == 10**digits and places >= digits:
        return _WIDE.scaleb(whole // 10 ** (digits - 1), digits - 1 - places)
    return _DIGITS_29.normalize(fit(_WIDE.scaleb(whole, -places)))


def from_single(value: float) -> Decimal:
    return from_double(value, 7)


def to_double(value: Decimal) -> float:
    """.NET divides two doubles, so a long decimal may miss the nearest double by a step."""
    high, low = divmod(_coefficient_of(value), 2**64)
    size = (float(low) + high * 2.0**64) / float(10 ** _places_of(value))
    return -size if value.is_signed() else size


def plain_text(value: Decimal) -> str:
    """Every digit and no exponent."""
    text = _text(value)
    return format(value, "f") if "E" in text else text

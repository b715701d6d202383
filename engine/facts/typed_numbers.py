"""Numbers as people and spreadsheets write them: 1,234.50, 1.234,50, €12, (3), 5%."""

from __future__ import annotations

import re
from decimal import Decimal

from engine.facts.json_reading import exact_number

_CURRENCY = r"[$€£¥₹₩₽₺₪]"
_DRESSED = re.compile(
    rf"{_CURRENCY}?\s*(?P<bracket>\()?(?P<sign>[-−+]?)\s*{_CURRENCY}?\s*(?(bracket)|(?P<late_sign>[-−])?)"
    rf"(?P<digits>[\d.,](?:[\d.,'’\s]*[\d.,])?)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<last_sign>-)?\s*(?:(?P<percent>%)|{_CURRENCY})?(?(bracket)\))"
)
_NOUGHT = re.compile(rf"{_CURRENCY}\s*-|-\s*{_CURRENCY}").fullmatch  # in Excel's accounting format
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－％", "0123456789.,-%")
_LONGEST = 500

# Those who put these signs right before an amount group its thousands with commas.
is_grouped_money = re.compile(r"-?[$£¥₹][1-9][0-9]{0,2},[0-9]{3}").fullmatch


def _digits_pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"(?!0)\d{{1,3}}(?P<gap>[{group}'’\s])(?:\d{{2,3}}(?P=gap))*\d{{3}}"  # India groups by twos
    return re.compile(rf"(?P<whole>{grouped}|\d+|(?=[{mark}]\d))(?:[{mark}](?P<fraction>\d*))?")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


def number_readings(text: str) -> dict[str, Decimal]:
    """What the text means under each decimal mark, "." or ",", that makes sense of it."""
    dress = _DRESSED.fullmatch(text.translate(_FULL_WIDTH)) if len(text) <= _LONGEST else None
    if not dress:
        return dict.fromkeys(_DIGITS, Decimal(0)) if _NOUGHT(text) else {}
    signs = [each for each in dress.group("bracket", "sign", "late_sign", "last_sign") if each]
    # SAP puts the minus last. But 12,- is a round price, and 65- an open range.
    if len(signs) > 1 or (dress["last_sign"] and not re.search(r"[.,]\d\d$", dress["digits"])):
        return {}
    readings = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(dress["digits"]):
            whole = re.sub(r"\D", "", digits["whole"])
            exponent = int((dress["exponent"] or "e0")[1:]) - (2 if dress["percent"] else 0)
            sign = "-" if signs and signs != ["+"] else ""
            try:
                readings[mark] = exact_number(f"{sign}0{whole}.{digits['fraction'] or ''}e{exponent}")
            except ArithmeticError:
                return {}
    return readings

"""Numbers, text and names, from their spelling and back."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation

from engine.language.syntax.lexer import DATE, TIME, WORD, Token
from engine.library import dates, decimals, floats
from engine.model import types
from engine.model.errors import RunError
from engine.model.syntax import Literal, Span, Unparsed
from engine.model.types import INTEGER_RANGES, Primitive

_WHOLE = re.compile(r"(?:0x(?P<hex>[0-9a-fA-F]+)|(?P<digits>[0-9]+))(?P<suffix>(?i:ul|lu|u|l|))")
_FRACTION = re.compile(r"(?P<digits>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?P<suffix>[fdmFDM]?)")
_WHOLE_TYPES = {
    "": (types.INT, types.LONG, types.ULONG),
    "l": (types.LONG, types.ULONG),
    "u": (types.UINT, types.ULONG),
    "ul": (types.ULONG,),
    "lu": (types.ULONG,),
}
_SUFFIXES = {types.INT: "", types.INTEGER: "", types.LONG: "L", types.UINT: "U", types.ULONG: "UL"}
_CONSTANTS = {"true": (types.BOOL, True), "false": (types.BOOL, False)}

_ESCAPED = dict(zip("0abfnrtv\\\"'`", "\0\a\b\f\n\r\t\v\\\"'`", strict=True))
_ESCAPES = {character: f"\\{letter}" for letter, character in _ESCAPED.items()}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|x[0-9a-fA-F]{1,4}|.)")
_IS_WORD = re.compile(WORD).fullmatch


class RuleSyntaxError(Exception):
    """Rule text that cannot be read, or whose terms cannot be written out."""

    def __init__(self, message: str, span: Span | None, code: str = "syntax") -> None:
        self.message = message
        self.node = Unparsed(message, code, span=span)  # what stands for the text in a tree


def read_literal(token: Token) -> Literal:
    if token.type == "NUMBER":
        return _number(token)
    if token.type == "CONSTANT":
        return Literal(*_CONSTANTS.get(token.text.lower(), (types.NULL, None)), span=token.span)
    value = token.text[2:-1].replace('""', '"') if token.text[0] == "@" else _unquoted(token)
    if token.type == "STRING":
        return Literal(types.STRING, value, span=token.span)
    if len(value) != 1 or value > "\uffff":
        advice = f"Single quotes hold exactly one character. Write text in double quotes: {quoted(value)}."
        raise RuleSyntaxError(advice, token.span)
    return Literal(types.CHAR, value, span=token.span)


def read_name(token: Token) -> str:
    """A name without its backticks and escapes."""
    return _unquoted(token) if token.text[0] == "`" else token.text


def read_wording(text: str) -> str:
    """A term's wording without its escapes."""
    return re.sub(r"\\(.)", r"\1", text)


def wording_text(words: str) -> str:
    """A term's wording with its brackets escaped."""
    return re.sub(r"[][{}\\]", r"\\\g<0>", re.sub(r"[\r\n]+", " ", words))


def date_literal(text: str, span: Span) -> Literal:
    if re.fullmatch(DATE, text):
        with suppress(ValueError):
            return Literal(types.DATETIME, datetime.fromisoformat(text), span=span)
    raise RuleSyntaxError(f"{text} is not a date. Write year, month and day, like 2024-01-31.", span)


def time_literal(text: str, span: Span) -> Literal:
    hours, minutes, seconds = map(int, [*text.split(":"), "0"][:3])
    if hours > 24 or minutes > 59 or seconds > 59:
        raise RuleSyntaxError(f"{text} is not a time. Write hours and minutes, like 17:30.", span)
    return Literal(types.TIMESPAN, timedelta(hours=hours, minutes=minutes, seconds=seconds), span=span)


def percentage(digits: str, span: Span | None = None) -> Literal:
    """`12%`, which is the decimal 0.12."""
    if not re.fullmatch(r"[0-9]{1,20}(?:\.[0-9]{0,8})?|[0-9]{0,2}\.[0-9]{1,26}", digits):
        raise RuleSyntaxError(f"{digits}% is not a percentage. Write one like 12% or 2.5%.", span)
    return Literal(types.DECIMAL, Decimal(f"{digits}e-2"), spelling=f"{digits}%", span=span)


def moment_text(moment: datetime) -> str:
    """A date as a cell or a rule writes it, with its time of day if it has one."""
    return moment.isoformat().removesuffix("T00:00:00")


def _number(token: Token) -> Literal:
    text, span = token.text, token.span
    if re.fullmatch(TIME, text):
        return replace(time_literal(text, span), spelling=text)
    if re.fullmatch(DATE, text):
        return replace(date_literal(text, span), spelling=text)
    if whole := _WHOLE.fullmatch(text):
        # Python refuses to convert thousands of digits, and 21 are already too many.
        value = int(whole["hex"], 16) if whole["hex"] else int(whole["digits"].lstrip("0")[:21] or "0")
        for type_ in _WHOLE_TYPES[whole["suffix"].lower()]:
            if value in INTEGER_RANGES[type_]:
                return Literal(type_, value, span=span)
        raise RuleSyntaxError("This whole number does not fit in 64 bits. For a decimal, end it with m.", span)
    fraction = _FRACTION.fullmatch(text)
    if fraction is None:
        raise RuleSyntaxError(_number_advice(text), span)
    digits, suffix = fraction["digits"], fraction["suffix"].lower()
    if suffix == "m":
        try:
            return Literal(types.DECIMAL, decimals.fit(Decimal(digits)), span=span)
        except (RunError, InvalidOperation):
            raise RuleSyntaxError(
                "This number is too large for a decimal. For a double, leave out the m.", span
            ) from None
    type_, real = (types.FLOAT, floats.to_single(float(digits))) if suffix == "f" else (types.DOUBLE, float(digits))
    if math.isinf(real):
        raise RuleSyntaxError(
            f"This number is too large for a {type_}. For infinity, write {type_}.PositiveInfinity.", span
        )
    return Literal(type_, real, "" if suffix else digits, span=span)


def _number_advice(text: str) -> str:
    if text.startswith("0X"):
        return f"A hexadecimal number starts with a lower-case x. Write 0x{text[2:]}."
    if re.fullmatch(r"\d\dT\d\d?", text):  # what is left of a date that goes on with Z
        return "Write a date and time like 2024-01-31T09:30, without a zone. It is read in the ruleset's."
    if member := re.fullmatch(rf"([0-9]+)\.({WORD})", text):
        return f"The dot is read as part of the number. Write ({member[1]}).{member[2]}."
    return f"{text} is not a number. Write, for example, 12, 1.5, 1e3, 0x1F, 12L, 1.5f or 1.5m."


def _unquoted(token: Token) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        if code not in _ESCAPED:
            start = token.span[0] + 1 + escape.start()
            raise RuleSyntaxError(
                f"\\{code} is not an escape. For a backslash, write two: \\\\{code}.", (start, start + 2)
            )
        return _ESCAPED[code]

    body = token.text[1:-1]
    if "\\" not in body:
        return body
    # Two escapes may spell the halves of one character.
    return _ESCAPE.sub(character, body).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def quoted_text(text: str) -> str:
    """A name or a description, as a `.ruleset` file has it. `quoted` is for text within a rule."""
    return json.dumps(text, ensure_ascii=False)


def quoted(text: str, quote: str = '"') -> str:
    """Text within a rule, in quotes and with C#'s escapes."""

    def spelled(character: str) -> str:
        if character.isprintable() and character not in (quote, "\\"):
            return character
        code = ord(character)
        return _ESCAPES.get(character) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")

    return quote + "".join(map(spelled, text)) + quote


def word_text(name: str) -> str:
    """A name as it is written after a dot, where keywords mean nothing."""
    return name if _IS_WORD(name) else quoted(name, "`")


def literal_text(literal: Literal) -> str:
    """Text with the literal's type and value. Where no suffix gives them, it is a cast, a constant or a constructor."""
    type_, value = literal.type, literal.value
    if literal.spelling:
        return literal.spelling
    if value is None:
        return "null"
    if type_ is types.BOOL:
        return "true" if value else "false"
    if isinstance(value, str):
        return quoted(value, "'" if type_ is types.CHAR else '"')
    if isinstance(value, float):
        return literal.written or _real_text(type_, value)
    if isinstance(value, Decimal):
        return f"{value:f}m"
    if isinstance(value, datetime):
        return _date_text(value)
    if isinstance(value, timedelta):
        return f"new TimeSpan({dates.ticks_of(value)}L)"
    if type_ not in _SUFFIXES:
        return f"({type_}){value}"
    if type_ in (types.INT, types.LONG) and value == INTEGER_RANGES[type_].start:
        return f"{type_}.MinValue"
    return f"{value}{_SUFFIXES[type_]}"


def _real_text(type_: Primitive, value: float) -> str:
    if math.isnan(value):
        return f"{type_}.NaN"
    if math.isinf(value):
        return f"{type_}.{'Positive' if value > 0 else 'Negative'}Infinity"
    suffix = "f" if type_ is types.FLOAT else "d"
    if value == 0 and math.copysign(1, value) < 0:
        return f"(-1{suffix} * 0{suffix})"  # `-0.0` means `0 - 0.0`, which is positive
    return (floats.shortest_single(value) if type_ is types.FLOAT else repr(value)).removesuffix(".0") + suffix


def _date_text(value: datetime) -> str:
    parts = value.timetuple()[:6]
    text = f"new DateTime({', '.join(map(str, parts if any(parts[3:]) else parts[:3]))})"
    fraction = dates.ticks_of(value) % dates.SECOND
    return f"{text}.AddTicks({fraction})" if fraction else text

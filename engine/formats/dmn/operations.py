"""FEEL's operators, properties and built-in functions, in the rule language."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from engine.formats.dmn.values import (
    AND,
    ATOM,
    BOOLEAN,
    COMPARISON,
    DATE,
    DURATION,
    MOMENT,
    MONTHS,
    NULL,
    NUMBER,
    OR,
    PRODUCT,
    STRING,
    SUM,
    TIME,
    UNKNOWN,
    BeyondError,
    FeelList,
    FeelValue,
    NullTest,
    alike,
    constant,
    joined,
    merged,
    strict,
    temporal,
    typed,
)

_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_CALENDAR = {
    **{
        (each, sign, MONTHS): (f"{{0}}.AddMonths({sign.strip('+')}({{1}}))", each)
        for each in (DATE, MOMENT)
        for sign in "+-"
    },
    **{(each, "-", each): ("({0} - {1})", DURATION) for each in (DATE, MOMENT, TIME, DURATION)},
    **{(MOMENT, sign, DURATION): (f"({{0}} {sign} {{1}})", MOMENT) for sign in "+-"},
    **{(DATE, sign, DURATION): (f"({{0}} {sign} {{1}}).Date", DATE) for sign in "+-"},
    (DURATION, "+", DURATION): ("({0} + {1})", DURATION),
    (STRING, "+", STRING): ("({0} + {1})", STRING),
}
_PROPERTIES = {
    **{(each, name): f"{name.upper()}({{0}})" for each in (DATE, MOMENT) for name in ("year", "month", "day")},
    **{(each, "weekday"): "WEEKDAY({0}, 2)" for each in (DATE, MOMENT)},
    **{(MOMENT, name): f"{{0}}.{name.title()}" for name in ("hour", "minute", "second")},
    **{(DURATION, name): f"{{0}}.{name.title()}" for name in ("days", "hours", "minutes", "seconds")},
    (MONTHS, "years"): "ROUNDDOWN({0} / 12m, 0)",
    (MONTHS, "months"): "({0} - ROUNDDOWN({0} / 12m, 0) * 12)",
}


class _BuiltIn(NamedTuple):
    """One form of a function. `unless` says when it gives null."""

    name: str
    parameters: tuple[str, ...]
    template: str
    result: str
    unless: str = ""


_ONE, _TWO, _TEXTS = (NUMBER,), (NUMBER, NUMBER), (STRING, STRING)
_START, _NO_START = "IF({1} > 0, {1}, LEN({0}) + {1} + 1)", "{1} == 0 or ABS({1}) > LEN({0})"
_MONTHS_BETWEEN = 'IF({0} <= {1}, DATEDIF({0}, {1}, "M"), -DATEDIF({1}, {0}, "M"))'
_BUILT_INS = (
    _BuiltIn("abs", _ONE, "ABS({0})", NUMBER),
    _BuiltIn("floor", _ONE, "Math.Floor({0})", NUMBER),
    _BuiltIn("ceiling", _ONE, "Math.Ceiling({0})", NUMBER),
    _BuiltIn("decimal", _TWO, "Math.Round({0}, (int)INT({1}))", NUMBER),
    _BuiltIn("round half up", _TWO, "ROUND({0}, {1})", NUMBER),
    _BuiltIn("round up", _TWO, "ROUNDUP({0}, {1})", NUMBER),
    _BuiltIn("round down", _TWO, "ROUNDDOWN({0}, {1})", NUMBER),
    _BuiltIn("modulo", _TWO, "MOD({0}, {1})", NUMBER, "{1} == 0"),
    _BuiltIn("sqrt", _ONE, "SQRT({0})", NUMBER, "{0} < 0"),
    _BuiltIn("even", _ONE, "(MOD({0}, 2) == 0)", BOOLEAN),
    _BuiltIn("odd", _ONE, "(MOD({0}, 2) == 1)", BOOLEAN),
    _BuiltIn("string length", (STRING,), "(decimal)LEN({0})", NUMBER),
    _BuiltIn("upper case", (STRING,), "UPPER({0})", STRING),
    _BuiltIn("lower case", (STRING,), "LOWER({0})", STRING),
    _BuiltIn("contains", _TEXTS, "{0}.Contains({1})", BOOLEAN),
    _BuiltIn("starts with", _TEXTS, "{0}.StartsWith({1})", BOOLEAN),
    _BuiltIn("ends with", _TEXTS, "{0}.EndsWith({1})", BOOLEAN),
    _BuiltIn("substring", (STRING, NUMBER), f"MID({{0}}, {_START}, LEN({{0}}))", STRING, _NO_START),
    _BuiltIn("substring", (STRING, *_TWO), f"MID({{0}}, {_START}, {{2}})", STRING, _NO_START + " or {2} < 0"),
    _BuiltIn("substring before", _TEXTS, "LEFT({0}, MAX({0}.IndexOf({1}), 0))", STRING),
    _BuiltIn(
        "substring after",
        _TEXTS,
        'IF({0}.Contains({1}), MID({0}, {0}.IndexOf({1}) + LEN({1}) + 1, LEN({0})), "")',
        STRING,
    ),
    _BuiltIn("string", (STRING,), "{0}", STRING),
    _BuiltIn("today", (), "TODAY()", DATE),
    *(_BuiltIn("date", (each,), "{0}.Date", DATE) for each in (MOMENT, DATE)),
    _BuiltIn(
        "date", (NUMBER, *_TWO), "DATE({0}, {1}, {2})", DATE, "{1} < 1 or {1} > 12 or DAY(DATE({0}, {1}, {2})) != {2}"
    ),
    *(_BuiltIn("date and time", (each, TIME), "({0}.Date + {1})", MOMENT) for each in (DATE, MOMENT)),
    _BuiltIn("time", (MOMENT,), "{0}.TimeOfDay", TIME),
    _BuiltIn("years and months duration", (DATE, DATE), _MONTHS_BETWEEN, MONTHS),
)
_OF_LISTS = {"sum": "SUM", "min": "MIN", "max": "MAX", "mean": "AVERAGE"}
_OF_TEXT = {"date": (DATE,), "date and time": (MOMENT,), "time": (TIME,), "duration": (DURATION, MONTHS)}
FUNCTION_NAMES = {*(each.name for each in _BUILT_INS), *_OF_LISTS, *_OF_TEXT, "not", "count", "list contains"}


def _unwrapped(value: FeelValue) -> FeelValue:
    """A value for .NET's methods, which take no nullable number or date."""
    is_nullable = value.nulls and value is not NULL and value.type in (NUMBER, DATE, MOMENT, TIME, DURATION)
    return replace(value, text=f"{value.at(ATOM)}.Value", level=ATOM) if is_nullable else value


def arithmetic(sign: str, left: FeelValue, right: FeelValue) -> FeelValue:
    if left is NULL or right is NULL:
        return NULL
    if UNKNOWN in (left.type, right.type) and sign == "+":
        _, (left, right) = alike(left, right)
    if form := _CALENDAR.get((str(left.type), sign, str(right.type))):
        return strict(*form, _unwrapped(left), _unwrapped(right))
    left, right = typed(left, NUMBER), typed(right, NUMBER)
    if sign == "**":
        return strict("POWER({0}, {1})", NUMBER, left, right)
    level, guards = SUM if sign in "+-" else PRODUCT, merged(left.guards, right.guards)
    if sign == "/" and right.constant == 0:
        return NULL
    if sign == "/" and right.constant is None:
        guards = merged(guards, [NullTest.of(right.at(SUM), "0")])
    first = left.bare(level) if right.constant is None else left.at(level)
    second = right.bare(level + 1) if left.constant is None else right.at(level + 1)
    return FeelValue(f"{first} {sign} {second}", NUMBER, level, guards, merged(left.nulls, right.nulls))


def negative(value: FeelValue) -> FeelValue:
    if isinstance(value.constant, Decimal):
        return constant(value.constant.copy_negate() if value.constant else value.constant)
    value = typed(value, NUMBER)
    return value if value is NULL else replace(value, text=f"-{value.at(ATOM)}", level=PRODUCT, slot=None)


def compared(sign: str, left: FeelValue, right: FeelValue) -> FeelValue:
    has_null, is_equality = left is NULL or right is NULL, sign not in _OPPOSITES
    if has_null and not is_equality:
        return NULL
    if not has_null:
        type_, (left, right) = alike(left, right)
        if not isinstance(type_, str) or (type_ == BOOLEAN and not is_equality):
            raise BeyondError(f"It compares values of the type {type_}")
    if is_equality:
        sign, left, right = "==" if sign == "=" else sign, left.whole, right.whole
    elif left.type == STRING:
        left, right = strict("string.CompareOrdinal({0}, {1})", NUMBER, left, right), constant(Decimal(0))
    first = left.bare(SUM) if right.constant is None else left.at(SUM)

    def test(symbol: str) -> FeelValue:
        return FeelValue(f"{first} {symbol} {right.bare(SUM)}", BOOLEAN, COMPARISON, merged(left.guards, right.guards))

    if is_equality:
        return test(sign)
    truth = test(sign).being(True), test(_OPPOSITES[sign]).being(True)
    return replace(test(sign), guards=merged(left.absences, right.absences), truth=truth)


def logical(level: int, operands: list[FeelValue]) -> FeelValue:
    """FEEL's `and` or `or`, which is null unless its operands settle it."""
    if len(operands) == 1:
        return operands[0]
    yes = joined(level, (each.being(True) for each in operands))
    no = joined(OR if level == AND else AND, (each.being(False) for each in operands))
    if not any(each.absences for each in operands):
        return replace(yes, truth=(yes, no))
    text = f"IF({yes.text}, true, IF({no.text}, false, null))"
    return FeelValue(text, BOOLEAN, nulls=(NullTest.of(text),), truth=(yes, no))


def negation(value: FeelValue) -> FeelValue:
    if value is NULL:
        return NULL
    value = typed(value, BOOLEAN)
    yes, no = value.being(False), value.being(True)
    text = f"{value.at(SUM)} == false" if value.nulls else f"not {value.at(ATOM)}"
    return FeelValue(text, BOOLEAN, COMPARISON, value.absences, truth=(yes, no))


def conditional(test: FeelValue, then: FeelValue, otherwise: FeelValue) -> FeelValue:
    if then is NULL and otherwise is NULL:
        return NULL
    type_, (then, otherwise) = alike(then, otherwise)
    text = f"IF({test.being(True).text}, {then.whole.text}, {otherwise.whole.text})"
    return FeelValue(text, type_, nulls=(NullTest.of(text),) if then.absences or otherwise.absences else ())


def property_of(value: FeelValue, name: str) -> FeelValue:
    if (template := _PROPERTIES.get((str(value.type), name))) is None:
        raise BeyondError(f"It takes the part “{name}” of a value of the type {value.type}")
    return strict(f"(decimal){template}", NUMBER, _unwrapped(value))


def contained(items: FeelValue, item: FeelValue) -> FeelValue:
    if not isinstance(items.type, FeelList) or not isinstance(items.type.item, str) or item is NULL:
        raise BeyondError("It searches something other than a list of plain values")
    item = typed(item, items.type.item)
    tests = [FeelValue(each.fails, BOOLEAN, COMPARISON) for each in item.absences]
    found = joined(AND, [*tests, FeelValue(f"{items.at(ATOM)}.Contains({_unwrapped(item).text})", BOOLEAN)])
    return replace(found, guards=items.absences)


def called(name: str, arguments: list[FeelValue]) -> FeelValue:
    """A call of a built-in function."""
    first = arguments[0] if len(arguments) == 1 else None
    if first and name == "not":
        return negation(first)
    if first and name in _OF_TEXT and isinstance(first.constant, str):
        return temporal(first.constant, *_OF_TEXT[name])
    if name == "list contains" and len(arguments) == 2:
        return contained(*arguments)
    if first and name == "count" and isinstance(first.type, FeelList):
        return strict("(decimal){0}.Count", NUMBER, first)
    if first and name in _OF_LISTS and first.type == FeelList(NUMBER):
        return strict(f"{_OF_LISTS[name]}({{0}})", NUMBER, first, unless="{0}.Count == 0")
    if arguments and name in _OF_LISTS:
        holes = ", ".join(f"{{{at}}}" for at in range(len(arguments)))
        return strict(f"{_OF_LISTS[name]}({holes})", NUMBER, *(typed(each, NUMBER) for each in arguments))
    for form in _BUILT_INS:
        if (form.name, len(form.parameters)) == (name, len(arguments)):
            pairs = list(zip(arguments, form.parameters, strict=True))
            if all(each.type in (wanted, UNKNOWN, NULL.type) for each, wanted in pairs):
                return _applied(form, [typed(*each) for each in pairs])
    raise BeyondError(f"It calls {name}({', '.join(str(each.type) for each in arguments)})")


def _applied(form: _BuiltIn, arguments: list[FeelValue]) -> FeelValue:
    template, constants = form.template, [each.constant for each in arguments]
    if form.name == "decimal" or form.name.startswith("round"):
        places = constants[1]
        if not isinstance(places, Decimal) or not (0 if form.name == "decimal" else -28) <= places <= 28:
            raise BeyondError(f"It calls {form.name} with a number of places that is not a small constant")
        template = template.replace("(int)INT({1})", "{1}").replace("{1}", str(int(places)))
    if form.parameters == (NUMBER, *_TWO) and isinstance(constants[0], Decimal) and not 1900 <= constants[0] <= 9999:
        raise BeyondError("It makes a date from a year before 1900 or after 9999")
    if any(isinstance(each, str) and max(each, default="") > "\uffff" for each in constants):
        raise BeyondError("It works on characters that rules count as two")
    if "Math." in template or "{0}." in template:
        arguments = [*map(_unwrapped, arguments)]
    return strict(template, form.result, *arguments, unless=form.unless)

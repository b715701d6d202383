"""What each of Excel's functions means, as text in the core language.

The text uses only what .NET Framework 4 has. It fails wherever Excel gives an error value, so that an export does
too. It names an argument as seldom as it can, because an export has no variables and writes it out each time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

INVARIANT = "CultureInfo.InvariantCulture"
DIV_0, NUM, VALUE = "#DIV/0!", "#NUM!", "#VALUE!"

_AWAY = "MidpointRounding.AwayFromZero"
_FEW_PLACES = 8  # scaling by up to so many is taken not to overflow
_FIRST_WEEKDAYS = "-011-------1234560"  # by WEEKDAY's type: the day that a week starts on, with Sunday as 0


@dataclass(frozen=True, slots=True)
class Given:
    """An argument as a definition sees it. In an f-string it is its `code`, which has the parameter's type."""

    code: str
    value: Any = None  # if it is a constant
    is_whole: bool = False
    count: str = "1"  # how many numbers it holds: a list has any number of them, and a blank none
    is_list: bool = False

    def __str__(self) -> str:
        return self.code


class ErrorValue(NamedTuple):
    """One of Excel's error values, and when it is the reason that a definition failed."""

    when: str
    name: str
    cause: str


class CoreForm(NamedTuple):
    """One use of a function in the core language. The first of `errors` that applies explains a failure."""

    body: str
    errors: Sequence[ErrorValue] = ()
    is_whole: bool = False  # a decimal that never has a fraction


class SettingError(Exception):
    """An argument that chooses what a function does has none of the values that it can have."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position, self.message = position, message


def _one_if(test: str) -> str:
    return f"Convert.ToInt32({test})"


def _not_negative(number: str) -> str:
    """0, which fails if the whole number is negative."""
    return f"(byte)Math.Min(0, {number})"


def _demanding(test: str) -> str:
    """0, which fails unless the test holds."""
    return f"(byte)({_one_if(test)} - 1)"


def _joined(form: str, parts: Sequence[str]) -> str:
    """The parts joined in halves, which keeps the tree shallow."""
    half = (len(parts) + 1) // 2
    return form.format(_joined(form, parts[:half]), _joined(form, parts[half:])) if parts[1:] else parts[0]


def last_test(test: Given) -> CoreForm:
    """The last test of IFS, which has to hold."""
    cause = "none of its tests is true. End it with TRUE and a value for all other cases"
    return CoreForm(f"{_demanding(str(test))} == 0", [ErrorValue("true", "#N/A", cause)])


# Numbers


def _unit(digits: Given) -> str:
    """The value of the last place that is kept."""
    if digits.value is not None:
        return f"{Decimal(f'1E{max(-28, min(-digits.value, 28))}'):f}m"
    return f"(decimal)Math.Pow(10, Math.Max(-28, Math.Min(-{digits}, 28)))"


def _rounded(body: str, number: Given, digits: Given) -> CoreForm:
    return CoreForm(body, is_whole=number.is_whole or (digits.value is not None and digits.value <= 0))


def _has_few_places(digits: Given) -> bool:
    return digits.value is not None and digits.value <= _FEW_PLACES


def round_(number: Given, digits: Given) -> CoreForm:
    if digits.value is None:
        scale = f"(decimal)Math.Pow(10, Math.Max(0, Math.Min(-{digits}, 28)))"
        body = f"Math.Round({number} / {scale}, Math.Max(0, Math.Min({digits}, 28)), {_AWAY}) * {scale}"
    elif digits.value < 0:
        body = f"Math.Round({number} / {_unit(digits)}, {_AWAY}) * {_unit(digits)}"
    else:
        body = f"Math.Round({number}, {min(digits.value, 28)}, {_AWAY})"
    return _rounded(body, number, digits)


def round_down(number: Given, digits: Given) -> CoreForm:
    unit = _unit(digits)
    body = f"Math.Truncate({number} / {unit}) * {unit}" if _has_few_places(digits) else f"{number} - {number} % {unit}"
    return _rounded(body, number, digits)


def round_up(number: Given, digits: Given) -> CoreForm:
    unit = _unit(digits)
    if _has_few_places(digits):
        body = f"Math.Ceiling(Math.Abs({number}) / {unit}) * {unit} * Math.Sign({number})"
    else:
        body = f"{number} - {number} % {unit} + Math.Sign({number} % {unit}) * {unit}"
    return _rounded(body, number, digits)


def int_(number: Given) -> CoreForm:
    return CoreForm(f"Math.Floor({number})", is_whole=True)


def _divisor(step: Given, is_spared: str) -> str:
    """The step, or 1 where it is 0 and that is no error."""
    return str(step) if step.value else f"({step} + {_one_if(is_spared)})"


def _to_step(method: str, number: Given, step: Given, is_spared: str) -> CoreForm:
    body = f"Math.{method}({number} / {_divisor(step, is_spared)}) * {step}"
    if step.value is not None and step.value > 0:
        return CoreForm(body, is_whole=step.is_whole)
    errors = [
        ErrorValue(f"{step} == 0", DIV_0, "the multiple is 0"),
        ErrorValue(f"{number} > 0 and {step} < 0", NUM, "the number is positive and the multiple is negative"),
    ]
    return CoreForm(f"{body} + {_demanding(f'{number} <= 0 or {step} >= 0')}", errors, step.is_whole)


def ceiling(number: Given, step: Given) -> CoreForm:
    return _to_step("Ceiling", number, step, f"{step} == 0")


def floor(number: Given, step: Given) -> CoreForm:
    return _to_step("Floor", number, step, f"{step} == 0 and {number} == 0")


def m_round(number: Given, step: Given) -> CoreForm:
    signs = f"Math.Sign({number}) * Math.Sign({step})"
    body = f"Math.Round({number} / {_divisor(step, f'{step} == 0')}, {_AWAY}) * {step} + {_not_negative(signs)}"
    error = ErrorValue(f"{signs} < 0", NUM, "one of the number and the multiple is negative, and the other positive")
    return CoreForm(body, [error], step.is_whole)


def abs_(number: Given) -> CoreForm:
    return CoreForm(f"Math.Abs({number})", is_whole=number.is_whole)


def mod(number: Given, divisor: Given) -> CoreForm:
    errors = [] if divisor.value else [ErrorValue(f"{divisor} == 0", DIV_0, "the divisor is 0")]
    return CoreForm(f"({number} % {divisor} + {divisor}) % {divisor}", errors, number.is_whole and divisor.is_whole)


def power(number: Given, exponent: Given) -> CoreForm:
    body = f"(decimal)Math.Pow((double){number}, (double){exponent})"
    if not (number.value or exponent.value):
        body += f" + {_demanding(f'{number} != 0 or {exponent} != 0')}"
    errors = [
        ErrorValue(f"{number} == 0 and {exponent} < 0", DIV_0, "0 has no negative power"),
        ErrorValue(f"{number} == 0", NUM, "0 to the power 0 has no value"),
        ErrorValue(f"{number} < 0 and {exponent} % 1 != 0", NUM, "the power of a negative number must be whole"),
        ErrorValue("true", NUM, "the result is too large"),
    ]
    is_natural = exponent.is_whole and exponent.value is not None and exponent.value >= 0
    return CoreForm(body, errors, number.is_whole and is_natural)


def sqrt(number: Given) -> CoreForm:
    error = ErrorValue(f"{number} < 0", NUM, "the number is negative")
    return CoreForm(f"(decimal)Math.Sqrt((double){number})", [error])


def _count(numbers: Sequence[Given]) -> str:
    uncertain = [each.count for each in numbers if each.count != "1"]
    return _joined("({} + {})", [str(len(numbers) - len(uncertain)), *uncertain])


def _folded(aggregate: str, form: str, neutral: str, numbers: Sequence[Given]) -> CoreForm:
    """Joins the numbers. A blank or an empty list takes part as `neutral`."""

    def part(each: Given) -> str:
        value = f"{aggregate}((decimal)x for x in {each} where x != null)" if each.is_list else str(each)
        return value if each.count == "1" else f"IF({each.count} == 0, {neutral}, {value})"

    return CoreForm(_joined(form, [*map(part, numbers)]), is_whole=all(each.is_whole for each in numbers))


def sum_(*numbers: Given) -> CoreForm:
    return _folded("sum", "({} + {})", "0m", numbers)


def average(*numbers: Given) -> CoreForm:
    may_be_none = all(each.count != "1" for each in numbers)
    errors = [ErrorValue(f"{_count(numbers)} == 0", DIV_0, "there are no numbers")] * may_be_none
    return CoreForm(f"{sum_(*numbers).body} / {_count(numbers)}", errors)


def extreme(method: str, neutral: str, *numbers: Given) -> CoreForm:
    """MIN or MAX, which of no numbers at all is 0."""
    found = _folded(method.lower(), f"Math.{method}({{}}, {{}})", f"decimal.{neutral}", numbers)
    is_certain = any(each.count == "1" for each in numbers)
    return found if is_certain else found._replace(body=f"{found.body} * Math.Sign({_count(numbers)})")


# Text


def _counted(body: str, count: Given) -> CoreForm:
    is_safe = count.value is not None and count.value >= 0
    return CoreForm(body, [] if is_safe else [ErrorValue(f"{count} < 0", VALUE, "the count is negative")])


def left(text: Given, count: Given) -> CoreForm:
    return _counted(f"{text}.Substring(0, Math.Min({count}, {text}.Length))", count)


def right(text: Given, count: Given) -> CoreForm:
    return _counted(f"{text}.Substring(Math.Max({text}.Length - {count}, 0))", count)


def mid(text: Given, start: Given, count: Given) -> CoreForm:
    skipped = f"({start} - 1)" if start.value is None else f"({start.value - 1})"
    length = f"Math.Min({count}, Math.Max({text}.Length - {skipped}, 0))"
    found = _counted(f"{text}.Substring(Math.Min({skipped}, {text}.Length), {length})", count)
    if start.value is not None and start.value > 0:
        return found
    return found._replace(errors=[*found.errors, ErrorValue(f"{start} < 1", VALUE, "the start is less than 1")])


def trim(text: Given) -> CoreForm:
    return CoreForm(f"""string.Join(" ", {text}.Split(new char[] {{' '}}, StringSplitOptions.RemoveEmptyEntries))""")


def substitute(text: Given, old: Given, new: Given, instance: Given | None = None) -> CoreForm:
    # Never null, but an export must work it out even where it is not put in, since that may fail.
    is_empty = f'{old} == ""' if new.value is not None else f'{new} == null or {old} == ""'
    if instance is None:
        body = f"{text}.Replace({old}, {new})"
        return CoreForm(body if old.value else f"IF({is_empty}, {text}, {body})")
    parts = f"{text}.Split(new string[] {{{old}}}, {instance} + 1, StringSplitOptions.None)"
    changed = f"string.Concat(string.Join({old}, {parts}, 0, {instance}), {new}, {parts}[{instance}])"
    is_absent = f"({parts}.Length + {_not_negative(f'{instance} - 1')} <= {instance}) | ({is_empty})"
    error = ErrorValue(f"{instance} < 1", VALUE, "the instance is less than 1")
    return CoreForm(f"IF({is_absent}, {text}, {changed})", [error])


def concat(*texts: Given) -> CoreForm:
    return CoreForm(f"string.Concat(new string[] {{{', '.join(map(str, texts))}}})")


def value(text: Given) -> CoreForm:
    bare = f"{text}.Trim(' ', '$', '£', '€')"
    after_percent = f"""string.Concat({text}.TrimEnd(' '), "%").Split(new char[] {{'%'}}, 2)[1]"""
    percent = f'(byte)Array.IndexOf(new string[] {{"", "%"}}, {after_percent})'  # 0 or 1, unless a % is out of place
    number = f"decimal.Parse({bare}.Split('%')[0], NumberStyles.Any, {INVARIANT})"
    # .NET skips a comma wherever it stands, and so would read 1,5 as 15.
    grouped = f'Math.Truncate(Math.Abs({number})).ToString("#,0", {INVARIANT})'
    starts = f"{bare}.TrimStart('-', '+', '(').StartsWith({grouped}, StringComparison.Ordinal)"
    commas = _demanding(f"""{text}.IndexOf(',') < 0 or {starts}""")
    error = ErrorValue("true", VALUE, "the text is not a number like 1234.5, 1,234.50 or 12%")
    return CoreForm(f"{number} / (1 + 99 * {percent} + {commas})", [error])


# Dates

_NO_SUCH_DATE = [ErrorValue("true", NUM, "the date is outside the calendar, which ends with the year 9999")]


def date(year: Given, month: Given, day: Given) -> CoreForm:
    is_full = year.value is not None and year.value >= 1900
    full = year if is_full else f"{year} + 1900 * {_one_if(f'{year} >= 0 and {year} < 1900')}"
    return CoreForm(f"new DateTime({full}, 1, 1).AddMonths({month} - 1).AddDays({day} - 1)", _NO_SUCH_DATE)


def weekday(day: Given, type_: Given) -> CoreForm:
    advice = "1 (Sunday is 1), 2 (Monday is 1), 3 (Monday is 0), or 11 to 17 (Monday to Sunday is 1)"
    if type_.value is None:
        first = f'int.Parse("{_FIRST_WEEKDAYS}".Substring({type_}, 1))'
        body = f"((int){day}.DayOfWeek + 7 - {first}) % 7 + {_one_if(f'{type_} != 3')}"
        return CoreForm(f"(int)({body})", [ErrorValue("true", NUM, f"the type is not {advice}")])
    if type_.value not in range(len(_FIRST_WEEKDAYS)) or _FIRST_WEEKDAYS[type_.value] == "-":
        raise SettingError(1, f"WEEKDAY's type is {advice}.")
    return CoreForm(f"((int){day}.DayOfWeek + {7 - int(_FIRST_WEEKDAYS[type_.value])}) % 7 + {int(type_.value != 3)}")


def days(end: Given, start: Given) -> CoreForm:
    return CoreForm(f"({end}.Date - {start}.Date).Days")


def date_dif(start: Given, end: Given, unit: Given) -> CoreForm:
    def gone(part: str) -> str:
        return f"({end}.{part} - {start}.{part})"

    # With 32 days to each month, a month is complete just when its day has come round.
    apart = f"(({gone('Year')} * 12 + {gone('Month')}) * 32 + {gone('Day')})"
    anniversary = f"new DateTime({start}.Year + (int)({apart} / 384), {start}.Month, 1).AddDays({start}.Day - 1)"
    bodies = {
        "Y": f"(int)({apart} / 384)",
        "M": f"(int)({apart} / 32)",
        "D": days(end, start).body,
        "YM": f"(int)({apart} / 32) % 12",
        "YD": f"({end}.Date - {anniversary}).Days",
        "MD": f"{gone('Day')} + {_one_if(f'{end}.Day < {start}.Day')} * {end}.AddDays(-{end}.Day).Day",
    }
    if (body := bodies.get(str(unit.value).upper())) is None:
        units = '"Y" for years, "M" for months, "D" for days, or "YM", "YD" or "MD" for what is left over'
        raise SettingError(2, f"DATEDIF's unit is written out: {units}.")
    error = ErrorValue(f"{start}.Date > {end}.Date", NUM, "the start date is after the end date")
    return CoreForm(f"{body} + {_not_negative(days(end, start).body)}", [error])


def e_date(start: Given, months: Given) -> CoreForm:
    return CoreForm(f"{start}.Date.AddMonths({months})", _NO_SUCH_DATE)


def end_of_month(start: Given, months: Given) -> CoreForm:
    # AddMonths moves the 31st back to the last day of a shorter month.
    return CoreForm(f"new DateTime({start}.Year, 1, 31).AddMonths({start}.Month - 1 + {months})", _NO_SUCH_DATE)

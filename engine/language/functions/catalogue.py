"""The functions of Excel that rules have, and what to write in place of those that they lack."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeAlias, cast

from engine.language.functions import definitions
from engine.language.functions.definitions import CoreForm
from engine.model import syntax
from engine.model.types import BOOL, DATETIME, DECIMAL, INT, STRING, UNKNOWN, Type

# A "whole" number loses its fraction. A parameter that repeats also takes lists, and skips blanks.
ParameterKind: TypeAlias = Literal["test", "value", "number", "whole", "text", "date"]


class ExcelParameter(NamedTuple):
    """A parameter of one of Excel's functions."""

    name: str
    kind: ParameterKind
    is_optional: bool = False
    repeats: bool = False
    default: int | None = None

    def __str__(self) -> str:
        return f"[{self.name}]" if self.is_optional else self.name


@dataclass(frozen=True, slots=True)
class ExcelFunction:
    """One of Excel's functions. Without `define`, it is another way to write something of the core language."""

    name: str
    parameters: tuple[ExcelParameter, ...]
    returns: Type
    category: str
    summary: str
    example: str
    example_result: str
    define: Callable[..., CoreForm] | None

    @property
    def signature(self) -> str:
        """How it is written: `LEFT(text, [count])`."""
        more = ["…"] * any(each.repeats for each in self.parameters)
        return f"{self.name}({', '.join([*map(str, self.parameters), *more])})"

    def parameter_at(self, position: int) -> ExcelParameter | None:
        """The parameter that an argument is given for, or None if there is one too many."""
        if self.parameters and self.parameters[-1].repeats:
            position %= len(self.parameters)
        return self.parameters[position] if position < len(self.parameters) else None


def _parameter(text: str) -> ExcelParameter:
    """Reads `name:kind`, where `…` follows one that repeats, and `=` with any default one that is optional."""
    written, equals, default = text.removesuffix("…").partition("=")
    name, _, kind = written.partition(":")
    number = int(default) if default else None
    return ExcelParameter(name, cast("ParameterKind", kind or name), bool(equals), text.endswith("…"), number)


def _function(
    category: str,
    form: str,
    returns: Type,
    define: Callable[..., CoreForm] | str | None,
    summary: str,
    example: str,
    result: str,
) -> ExcelFunction:
    name, *parameters = form.split()
    if isinstance(body := define, str):
        define = lambda given: CoreForm(body.format(given))  # noqa: E731
    assert not isinstance(define, str)
    return ExcelFunction(name, (*map(_parameter, parameters),), returns, category, summary, example, result, define)


_logic, _number, _text, _date = (partial(_function, each) for each in ("Logic", "Numbers", "Text", "Dates"))

# fmt: off
_FUNCTIONS = (
    _logic("IF test then:value otherwise:value=", UNKNOWN, None,
           "One value if the test is true, and another if it is not.", 'IF(17 < 18, "Minor", "Adult")', '"Minor"'),
    _logic("IFS test… value…", UNKNOWN, None,
           "The value after the first test that is true.", 'IFS(75 >= 90, "A", 75 >= 70, "B", TRUE, "C")', '"B"'),
    _logic("AND test…", BOOL, None, "Whether all the tests are true.", "AND(2 > 1, 2 > 3)", "false"),
    _logic("OR test…", BOOL, None, "Whether any of the tests is true.", "OR(2 > 1, 2 > 3)", "true"),
    _logic("NOT test", BOOL, None, "Whether the test is false.", "NOT(2 > 3)", "true"),
    _logic("ISBLANK value", BOOL, None, "Whether the value is null or empty text.", 'ISBLANK("")', "true"),

    _number("ROUND number digits:whole", DECIMAL, definitions.round_,
            "Rounds to so many decimal places. A half goes away from zero.", "ROUND(2.665, 2)", "2.67"),
    _number("ROUNDUP number digits:whole", DECIMAL, definitions.round_up,
            "Rounds away from zero, to so many decimal places.", "ROUNDUP(3.21, 1)", "3.3"),
    _number("ROUNDDOWN number digits:whole", DECIMAL, definitions.round_down,
            "Rounds towards zero, to so many decimal places.", "ROUNDDOWN(3.29, 1)", "3.2"),
    _number("INT number", DECIMAL, definitions.int_, "Rounds down to a whole number.", "INT(8.9)", "8"),
    _number("CEILING number multiple:number", DECIMAL, definitions.ceiling,
            "Rounds up to a multiple.", "CEILING(4.42, 0.05)", "4.45"),
    _number("FLOOR number multiple:number", DECIMAL, definitions.floor,
            "Rounds down to a multiple.", "FLOOR(1234, 50)", "1200"),
    _number("MROUND number multiple:number", DECIMAL, definitions.m_round,
            "Rounds to the nearest multiple.", "MROUND(1234, 50)", "1250"),
    _number("MIN number…", DECIMAL, partial(definitions.extreme, "Min", "MaxValue"),
            "The smallest of some numbers, or of a list.", "MIN(250, 300)", "250"),
    _number("MAX number…", DECIMAL, partial(definitions.extreme, "Max", "MinValue"),
            "The largest of some numbers, or of a list.", "MAX(250, 300)", "300"),
    _number("ABS number", DECIMAL, definitions.abs_, "The number without its sign.", "ABS(-4.5)", "4.5"),
    _number("MOD number divisor:number", DECIMAL, definitions.mod,
            "The remainder of a division, with the divisor's sign.", "MOD(17, 5)", "2"),
    _number("POWER number power:number", DECIMAL, definitions.power,
            "The number raised to a power, to 15 digits.", "POWER(1.05, 2)", "1.1025"),
    _number("SQRT number", DECIMAL, definitions.sqrt, "The square root, to 15 digits.", "SQRT(6.25)", "2.5"),
    _number("SUM number…", DECIMAL, definitions.sum_,
            "The total of some numbers, or of a list.", "SUM(1, 2, 3.5)", "6.5"),
    _number("AVERAGE number…", DECIMAL, definitions.average,
            "The mean of some numbers, or of a list.", "AVERAGE(1, 2, 6)", "3"),

    _text("LEFT text count:whole=1", STRING, definitions.left,
          "The first characters of a text.", 'LEFT("YO3 9BH", 2)', '"YO"'),
    _text("RIGHT text count:whole=1", STRING, definitions.right,
          "The last characters of a text.", 'RIGHT("YO3 9BH", 3)', '"9BH"'),
    _text("MID text start:whole count:whole", STRING, definitions.mid,
          "Characters from within a text. The first is number 1.", 'MID("YO3 9BH", 3, 1)', '"3"'),
    _text("LEN text", INT, "{}.Length", "The number of characters in a text.", 'LEN("YO3 9BH")', "7"),
    _text("TRIM text", STRING, definitions.trim,
          "The text without spaces at its ends, and with one between words.", 'TRIM(" Ann   Lee ")', '"Ann Lee"'),
    _text("UPPER text", STRING, "{}.ToUpperInvariant()", "The text in capital letters.", 'UPPER("yo3")', '"YO3"'),
    _text("LOWER text", STRING, "{}.ToLowerInvariant()", "The text in small letters.", 'LOWER("YO3")', '"yo3"'),
    _text("SUBSTITUTE text old:text new:text instance:whole=", STRING, definitions.substitute,
          "Replaces a part of a text: everywhere, or one instance.", 'SUBSTITUTE("YO3 9BH", " ", "")', '"YO39BH"'),
    _text("CONCAT text…", STRING, definitions.concat, "Joins texts and numbers.", 'CONCAT("Group ", 7)', '"Group 7"'),
    _text("VALUE text", DECIMAL, definitions.value, "The number that a text spells.", 'VALUE("1,250.5")', "1250.5"),

    _date("DATE year:whole month:whole day:whole", DATETIME, definitions.date,
          "A date from its parts. Spare months and days carry over.", "DATE(2026, 4, 1)", "2026-04-01"),
    _date("TODAY", DATETIME, None, "Today's date, in the ruleset's time zone.", "TODAY() > DATE(2020, 1, 1)", "true"),
    _date("YEAR date", INT, "{}.Year", "The year of a date.", "YEAR(DATE(2026, 4, 1))", "2026"),
    _date("MONTH date", INT, "{}.Month", "The month of a date, from 1 to 12.", "MONTH(DATE(2026, 4, 1))", "4"),
    _date("DAY date", INT, "{}.Day", "The day of the month, from 1 to 31.", "DAY(DATE(2026, 4, 1))", "1"),
    _date("WEEKDAY date type:whole=1", INT, definitions.weekday,
          "The day of the week. Sunday is 1, or with type 2, Monday.", "WEEKDAY(DATE(2026, 4, 1), 2)", "3"),
    _date("DAYS end:date start:date", INT, definitions.days,
          "The number of days between two dates. The later comes first.",
          "DAYS(DATE(2026, 4, 1), DATE(2026, 3, 1))", "31"),
    _date("DATEDIF start:date end:date unit:text", INT, definitions.date_dif,
          'The whole years ("Y"), months ("M") or days ("D") between two dates, as for an age.',
          'DATEDIF(DATE(1981, 12, 10), DATE(2026, 3, 2), "Y")', "44"),
    _date("EDATE start:date months:whole", DATETIME, definitions.e_date,
          "The same day so many months later.", "EDATE(DATE(2026, 1, 31), 1)", "2026-02-28"),
    _date("EOMONTH start:date months:whole", DATETIME, definitions.end_of_month,
          "The last day of the month, so many months later.", "EOMONTH(DATE(2026, 4, 1), 0)", "2026-04-30"),
)
# fmt: on
EXCEL_FUNCTIONS: Mapping[str, ExcelFunction] = {each.name: each for each in _FUNCTIONS}

_ADVICE = {
    "VLOOKUP HLOOKUP XLOOKUP LOOKUP INDEX MATCH XMATCH": "Put the rows in a decision table, which sets the member.",
    "SUMIF SUMIFS": "Write sum(x.Amount for x in Lines where x.Amount > 0).",
    "SUMPRODUCT": "Write sum(x.Price * x.Quantity for x in Lines).",
    "COUNT COUNTA COUNTIF COUNTIFS": "Write Lines.Count, or count(x in Lines where x.Amount > 0).",
    "AVERAGEIF AVERAGEIFS": "Divide sum(x.Amount for x in Lines where …) by count(x in Lines where …).",
    "MINIFS MAXIFS": "Write max(x.Amount for x in Lines where x.Amount > 0), or the same with min.",
    "IFERROR IFNA ISERROR ISERR ISNA": "An error stops the run, so test for its cause first: IF(B = 0, 0, A / B).",
    "SWITCH CHOOSE": 'Write IFS(Code = "A", 1, Code = "B", 2, TRUE, 0), or use a decision table.',
    "XOR": "Write (A > 0) <> (B > 0).",
    "TEXT FIXED DOLLAR": 'Write Amount.ToString("#,##0.00") or Start.ToString("dd/MM/yyyy").',
    "CONCATENATE": "Write CONCAT.",
    "TEXTJOIN": 'Write string.Join(", ", Names).',
    "FIND": 'Write Text.Contains("part"), or for its place Text.IndexOf("part") + 1.',
    "SEARCH": 'Write UPPER(Text).Contains("PART"), or for its place UPPER(Text).IndexOf("PART") + 1.',
    "EXACT": "Write A = B, which tells capital letters from small ones.",
    "REPLACE": "Write SUBSTITUTE, or join LEFT and MID with CONCAT.",
    "NUMBERVALUE": "Write VALUE.",
    "ISNUMBER ISTEXT": "A member always has its declared type. To test for no value, write ISBLANK.",
    "TRUNC": "Write ROUNDDOWN(Amount, 0).",
    "QUOTIENT": "Write ROUNDDOWN(A / B, 0).",
    "PRODUCT": "Write A * B.",
    "EXP LN LOG LOG10 SIGN PI": "Write Math.Exp(X), Math.Log(X), Math.Log10(X), Math.Sign(X) or Math.PI.",
    "PMT": "Write Loan * Rate / (1 - POWER(1 + Rate, -Periods)).",
    "NOW": "Write DateTime.Now.",
    "HOUR MINUTE SECOND": "Write Start.Hour, Start.Minute or Start.Second.",
    "TIME": "Write a time of day as 17:00.",
    "DATEVALUE": "Write a date as 2026-04-01, or read one from text with DateTime.Parse(Text).",
    "YEARFRAC": 'Write DAYS(End, Start) / 365.25, or for whole years DATEDIF(Start, End, "Y").',
    "NETWORKDAYS WORKDAY WEEKNUM": "Let the facts give the result, or work it out with WEEKDAY and DAYS.",
    "RAND RANDBETWEEN": "Rules give the same result each time, so let the facts give the random number.",
}
LACKING: Mapping[str, str] = {name: advice for names, advice in _ADVICE.items() for name in names.split()}


def needs_this(target: syntax.Expression, name: str) -> bool:
    """Whether a method of the root fact is so named that, without `this.`, it would be taken for Excel's function."""
    is_function = (name.upper() if name.islower() else name) in EXCEL_FUNCTIONS
    return isinstance(target, syntax.This) and (is_function or name in LACKING)

"""Excel's functions as an editor offers them: finding one by its purpose, and help on the argument at the cursor."""

from __future__ import annotations

import re

from engine.assistance.snippets import Snippet
from engine.language.functions.catalogue import EXCEL_FUNCTIONS, ExcelFunction
from engine.model import syntax
from engine.model.syntax import Span


def function_named(snippet: Snippet, name: str) -> ExcelFunction | None:
    """The function that a call of that name means. A host's own goes first."""
    return snippet.checked.scope.function_of(syntax.Call(syntax.This(), name))


def usable_functions(snippet: Snippet) -> list[ExcelFunction]:
    return [each for name, each in EXCEL_FUNCTIONS.items() if function_named(snippet, name)]


def function_at(snippet: Snippet, at: int) -> ExcelFunction | None:
    """The function that that token names, if a bracket follows it."""
    is_call = snippet.type_of(at + 1) == "LPAR" and snippet.type_of(at - 1) not in ("DOT", "NEW")
    is_operator = snippet.type_of(at) in ("AND", "OR", "NOT") and not snippet.piece(at, at).isupper()
    return function_named(snippet, snippet.piece(at, at)) if is_call and not is_operator else None


def find_functions(functions: list[ExcelFunction], query: str) -> list[ExcelFunction]:
    """Those with the query's words in their name, category or purpose, the likeliest first.

    If none has all of the words, those with the most are given, since a purpose is seldom put in our words.
    """
    words = re.findall(r"\w+", query.casefold())

    def count(function: ExcelFunction) -> int:
        about = f"{function.category} {function.summary} {function.signature} {_ALSO.get(function.name, '')}".casefold()
        return sum(word in function.name.casefold() or bool(re.search(rf"\b{word}", about)) for word in words)

    def rank(function: ExcelFunction) -> tuple[bool, bool, bool]:
        name, also = function.name.casefold(), _ALSO.get(function.name, "").split()
        return name not in words, not name.startswith(tuple(words)), {*words}.isdisjoint(also)

    most = max(map(count, functions), default=0)
    return sorted((each for each in functions if count(each) == most and (most or not words)), key=rank)


def argument_span(function: ExcelFunction, number: int) -> Span | None:
    """Where its signature names the argument of that number, from 0. None if it takes fewer."""
    if (parameter := function.parameter_at(number)) is None:
        return None
    found = re.compile(rf"\b{re.escape(parameter.name)}\b").search(function.signature, len(function.name))
    return found.span() if found else None


def example_words(function: ExcelFunction) -> str:
    return f"{function.example} gives {function.example_result}"


# What people look for, where a summary may put it otherwise.
_ALSO = {
    "DATEDIF": "age years months between difference",
    "DAYS": "between difference",
    "EDATE": "add months later",
    "EOMONTH": "end last month",
    "MAX": "maximum largest highest greatest least floor",
    "MIN": "minimum smallest lowest most cap limit",
    "AVERAGE": "mean",
    "SUM": "total add",
    "MOD": "remainder",
    "CONCAT": "join combine concatenate",
    "SUBSTITUTE": "replace",
    "LEN": "length",
    "ISBLANK": "empty missing null",
    "UPPER": "capitals uppercase",
    "LOWER": "lowercase",
    "TODAY": "now current",
}

"""Infers fact types from the values of a sample."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from engine.facts.declarations import fact_label
from engine.facts.json_codec import parse_json
from engine.facts.tabular.cells import (
    NO_VALUES,
    TRUTHS,
    Cell,
    ErrorCell,
    FormattedNumber,
    date_readings,
    number_readings,
)
from engine.library.dates import parse_iso
from engine.library.excel_formats import format_fault
from engine.model import types
from engine.model.errors import FileError
from engine.model.types import FactMember, FactType, ListType, MapType, Type, or_null

_MOST_MEMBERS = 500  # an object with more is keyed by data
_TRUTHS = TRUTHS.keys() - {"1", "0", "t", "f"}
# These do not make text of a column of numbers. Each is read as no value, or its row is refused by name.
_PLACEHOLDERS = frozenset(
    {"n/a", "na", "#n/a", "nan", "null", "none", "-", "–", "—", "?", "#value!", "#div/0!", "#ref!", "\\n"}
)
# Digits that are no amount: a leading zero, a telephone or card number, an IP address.
_CODE = re.compile(r"0[0-9].*|\+[0-9 ]{8,}|[0-9]{16,}|([0-9]{3}\.){3}[0-9]+").fullmatch
_WORDS = re.compile(r"[^\W\d][\w\s-]*").fullmatch
_CLOCK = re.compile(r"-?[0-9]+:[0-5][0-9](:[0-5][0-9])?( ?[AP]M)?").fullmatch
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}").match


def json_fact(objects: Sequence[dict[str, Any]], name: str) -> FactType:
    """The type of these JSON objects. A member that some of them lack, or give as null, is optional."""
    values: dict[str, list[Any]] = defaultdict(list)
    for each in objects:
        for key, value in each.items():
            values[key] += [] if value is None else [value]
    members = (_member(key, _json_type(each, key), len(each) < len(objects)) for key, each in values.items() if key)
    return FactType(name, members={each.name: each for each in members})


def table_fact(
    headings: Sequence[str], rows: Sequence[Sequence[Cell]], name: str, formats: Mapping[str, str]
) -> FactType:
    """The type of these rows. A heading such as `Customer.Name` leads into a nested fact. `formats` go by heading."""
    root = FactType(name)
    for position, heading in enumerate(headings):
        if not heading:
            continue
        steps = [each.strip() for each in heading.split(".")]
        is_nested = all(map(_WORDS, steps)) and ". " not in heading and steps[0] not in headings
        *path, last = steps if is_nested else [heading]
        owner = root
        for step in path:
            inner = owner.members.setdefault(step, FactMember(step, FactType(fact_label(step)))).type
            owner = inner if isinstance(inner, FactType) else FactType("")  # the reader names the two columns
        cells = {(type(cell), cell) for row in rows for cell in row[position : position + 1] or [""]}
        filled = [cell for _, cell in cells if cell != "" and not isinstance(cell, ErrorCell)]
        type_ = _column_type(filled, last)
        blanks = ("", "null", "NULL") if type_ is types.STRING else ("", *NO_VALUES)
        member, shown = _member(last, type_, any(cell in blanks for _, cell in cells)), formats.get(heading, "")
        owner.members[last] = replace(member, shown=shown) if shown and not format_fault(shown, type_) else member
    return root


def _member(name: str, type_: Type, is_optional: bool) -> FactMember:
    return FactMember(name, or_null(type_) if is_optional else type_, is_optional, is_optional)


def _json_type(values: Sequence[Any], label: str) -> Type:
    kinds = set(map(type, values))
    if kinds == {dict}:
        keys = {key for each in values for key in each}
        if len(keys) > _MOST_MEMBERS or not any(re.search(r"[^\W\d]", key) for key in keys):
            return MapType(types.STRING, _item_type([value for each in values for value in each.values()], label))
        return json_fact(values, fact_label(label))
    if kinds == {list}:
        return ListType(_item_type([item for each in values for item in each], label))
    if kinds <= {str}:
        return types.DATETIME if values and all(map(_is_iso_date, set(values))) else types.STRING
    return types.BOOL if kinds == {bool} else types.DECIMAL if kinds <= {int, Decimal} else types.OBJECT


def _item_type(items: Sequence[Any], label: str) -> Type:
    given = [each for each in items if each is not None]
    type_ = _json_type(given, label) if given else types.OBJECT
    return or_null(type_) if len(given) < len(items) else type_


def _is_iso_date(text: str) -> bool:
    with suppress(ValueError):
        return bool(_ISO_DATE(text) and parse_iso(text))
    return False


def _is_number(text: str) -> bool:
    return not (_CODE(text) or isinstance(text, FormattedNumber)) and bool(number_readings(text))


# For each type: whether a text spells such a value, and the classes of the cells in which a workbook stores one.
_RECOGNISERS: dict[Type, tuple[Callable[[str], object], tuple[type, ...]]] = {
    types.BOOL: (lambda text: text.lower() in _TRUTHS, (bool,)),
    types.DATETIME: (lambda text: _is_iso_date(text) or date_readings(text), (date, datetime)),
    types.DECIMAL: (_is_number, (int, float)),
    types.TIMESPAN: (_CLOCK, (time, timedelta)),
}


def _column_type(cells: Sequence[Cell], label: str) -> Type:
    cells = [each for each in cells if not (isinstance(each, str) and each.lower() in _PLACEHOLDERS)]
    if not cells:
        return types.STRING
    texts = sorted(each for each in cells if isinstance(each, str) and each[0] + each[-1] in ("[]", "{}"))
    if len(texts) == len(cells):
        with suppress(FileError):
            return _json_type([parse_json(each) for each in texts], label)
    for type_, (is_spelled, classes) in _RECOGNISERS.items():
        if all(is_spelled(each) if isinstance(each, str) else type(each) in classes for each in cells):
            return type_
    return types.STRING

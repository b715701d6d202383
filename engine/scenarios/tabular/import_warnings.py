"""What an import can read but may not be meant, such as a test that checks nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal

from engine.facts.loaded_tables import LoadedTable
from engine.library.excel_formats import shown_places
from engine.model import types
from engine.model.words import counted, listing
from engine.scenarios.stated import rounded_as_shown
from engine.scenarios.tabular.mapping import ColumnMapping, ColumnRole, Roles
from engine.scenarios.tabular.rows import SheetRow

_NAMED = 3


def about_expectations(samples: Sequence[str], rows: Sequence[SheetRow], weakened: Sequence[str]) -> Iterator[str]:
    """`samples` names the scenarios that will expect nothing, and `weakened` those that will expect less."""
    if len(samples) == len(rows):
        yield "No row expects anything, so these are only samples, and test nothing."
    elif samples:
        subject = f"{counted(len(samples), 'row')} {'expect' if samples[1:] else 'expects'}"
        advice = " Select the expected column to say what a blank means." * bool(rows[0].expected)
        yield f"{subject} nothing, and so cannot fail: {listing(samples, _NAMED)}.{advice}"
    if weakened:
        yield f"{counted(len(weakened), 'scenario')} will expect less than now: {listing(weakened, _NAMED)}."


def about_columns(roles: Roles, mapping: ColumnMapping, *, adds_scenarios: bool) -> Iterator[str]:
    inputs, expected = ([e.path for e in mapping.values() if e.kind == kind] for kind in ("given", "expected"))
    for path in expected:
        member = roles.members.get(path)
        if member and path in inputs and not roles.is_set(path) and types.is_value_type(member.type):
            yield f"No rule sets {'.'.join(path)}, so expecting it only repeats the input."
    if unchecked := [".".join(each) for each in inputs if roles.is_set(each) and each not in expected]:
        yield f"The rules set {listing(unchecked)}. As an input it is only a value to start with, and is not checked."
    if adds_scenarios and ColumnRole("facts") not in mapping.values():
        owners = {each[0] for each in inputs}  # in working memory, a type may simply have no facts
        needed = (each for each in roles.needed() if each[0] in owners or not roles.table.is_inference)
        if lacking := [".".join(each) for each in needed if not any(each[: len(one)] == one for one in inputs)]:
            yield f"No column gives {listing(lacking, 5)}, which the rules read."


def about_names(rows: Sequence[SheetRow]) -> Iterator[str]:
    names = Counter(each.name for each in rows)
    if blank := names.pop("", 0):
        subject = f"{counted(blank, 'row')} {'have' if blank > 1 else 'has'} no name" if names else "No row has a name"
        yield f"{subject}. Such a row is named by its number, and a later import knows it only by its inputs."
    if doubles := [name for name, count in names.items() if count > 1]:
        yield f"Several rows are named {listing(doubles, _NAMED)}. Each is a scenario, as in “{doubles[0]} #2”."


def about_digits(roles: Roles, table: LoadedTable, mapping: ColumnMapping, rows: Sequence[SheetRow]) -> Iterator[str]:
    """Of each expected column that is compared exactly, the first cell that holds more digits than it shows."""
    for heading, role in mapping.items():
        places = shown_places(table.number_format(heading))
        if places is None or role.places is not None or not roles.can_round(role):
            continue
        for row in rows:
            value = row.expected[role.path]
            if isinstance(value, Decimal | float) and (shown := rounded_as_shown(value, places)) != Decimal(str(value)):
                advice = "All its digits are expected, unless you compare the column rounded."
                yield f"{table.address(row.number, heading)} holds {value}, and shows {shown}. {advice}"
                break

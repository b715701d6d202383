"""Changes cells of the table of scenarios, from text as it is typed or pasted."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from engine.background import paced
from engine.facts.blank import blank_facts
from engine.facts.display import without_quoted_per_cent
from engine.facts.json_codec import json_text, json_value, parse_facts, parse_json
from engine.facts.tabular.cells import AmbiguousCellError, cell_reader, clean_text, column_dialect, loosely
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.facts.validation import member_converter
from engine.facts.values import ABSENT, MismatchError, converter
from engine.language.suggestions import suggestion
from engine.library.dates import in_zone
from engine.model import types
from engine.model.documents import Scenario
from engine.model.errors import FileError, Place, RuleError
from engine.model.types import without_null
from engine.model.words import first_lines, free_name, shortened
from engine.scenarios.given import named_file, row_type
from engine.scenarios.running import ScenarioResult
from engine.scenarios.stated import rounded_as_shown
from engine.scenarios.table import NAME, ScenarioColumn, ScenarioTable, facts_of_type, key_in

OWN_DIALECT = Dialect(decimal="point")  # of `editable_text`

_FIXED = {
    "result": "A result comes from the run, and cannot be typed.",
    "actual": "An actual value comes from the run. Type into the expected one, or accept the outcome.",
    "calls": "Expected calls are edited below the grid.",
    "other": "These expectations are edited below the grid.",
    "file": "The name of the file is edited under Given, as JSON.",
}
_MOST_FAULTS = 200


class CellEdit(NamedTuple):
    """New text for a cell. `row` is the scenario's index, and one past the last adds a scenario."""

    row: int
    column: ScenarioColumn
    text: str


class CellsError(RuleError):
    """Cells cannot take their text. `faults` names each, with the cause."""

    def __init__(self, faults: Sequence[str]) -> None:
        super().__init__(first_lines(faults, _MOST_FAULTS))
        self.faults = tuple(faults)


def editable_text(
    table: ScenarioTable, scenario: Scenario, column: ScenarioColumn, result: ScenarioResult | None = None
) -> str:
    """A cell for editing or copying: as it is shown, unless that would be read as another value."""
    value, shown = table.value(scenario, column, result), table.text(scenario, column, result)
    if value is ABSENT or not column.path or isinstance(value, tuple):
        return shown
    plain = value.removesuffix("T00:00:00") if isinstance(value, str) else ""
    # A date in digits alone could be read in another order wherever it is pasted.
    is_in_digits = without_null(column.type) is types.DATETIME and not re.search("[A-Za-z]{3}", shown)
    for text in (plain,) if is_in_digits else (shown, plain):
        with suppress(ValueError):
            if text and _value_of(text, column, OWN_DIALECT) == value:
                return text
    return json_text(value)


def why_fixed(table: ScenarioTable, scenario: Scenario, column: ScenarioColumn) -> str:
    """Why a cell cannot be typed into, or nothing if it can."""
    if column.kind != "given":
        return _FIXED.get(column.kind, "")
    if file := named_file(scenario):
        return f"Its facts are in {file}. Copy them into the scenario under Given, to edit them."
    try:
        facts = parse_facts(scenario.given)
    except FileError:
        return "Its facts are not valid JSON. Mend them under Given first."
    group = facts_of_type(facts.get(column.path[0])) if table.is_inference else []
    if len(group) > 1:
        return f"It has {len(group):,} facts of the type {column.path[0]}. Edit them under Given."
    if table.is_inference and (len(column.path) == 1 or (group and not isinstance(group[0], dict))):
        return "A document is edited under Given."
    return ""


def blank_scenario(table: ScenarioTable, name: str) -> Scenario:
    """A scenario with a blank value in each column of given facts, or for every member if there is none."""
    blank, given = blank_facts(row_type(table.checked)), [each.path for each in table.columns if each.kind == "given"]

    def kept(fact: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
        inner = {key: kept(each, (*path, key)) for key, each in fact.items() if isinstance(each, dict)}
        return {key: inner.get(key, each) for key, each in fact.items() if (*path, key) in given or inner.get(key)}

    return Scenario(name, json_text(kept(blank, ()) if given else blank))


def headed_columns(table: ScenarioTable, cells: Sequence[str]) -> list[ScenarioColumn] | None:
    """The columns that a row of headings names, or None if it is no such row. Raises CellsError for a stray one."""
    exact = {each.heading: each for each in (*table.further_columns(), *table.columns)}
    known = {loosely(heading): each for heading, each in exact.items()}
    found = [exact.get(each) or known.get(loosely(each)) for each in cells]
    if 2 * sum(map(bool, found)) <= len(found):
        return None
    faults = [f'No column is headed "{e}".{suggestion(e, exact)}' for e in cells if loosely(e) not in known]
    faults += [f'Two columns are headed "{e.heading}".' for e in dict.fromkeys(found) if e and found.count(e) > 1]
    if faults:
        raise CellsError(faults)
    return [each for each in found if each]


def edits_by_name(
    scenarios: Sequence[Scenario], columns: Sequence[ScenarioColumn], rows: Iterable[Sequence[str]]
) -> Iterator[CellEdit]:
    """Rows under headings as edits. Each changes the scenario of its name, or else adds one."""
    places, end = {_one_line(each.name): at for at, each in enumerate(scenarios)}, len(scenarios)
    for cells in rows:
        texts = dict(zip(columns, cells, strict=True))
        if not (name := _one_line(texts.get(NAME, ""))):
            texts.pop(NAME, None)
        at = places.pop(name, end) if name else end  # a name that comes twice is then refused as taken
        end += at == end
        yield from (
            CellEdit(at, column, text) for column, text in texts.items() if column.kind not in ("result", "actual")
        )


def with_cells(
    table: ScenarioTable,
    scenarios: Sequence[Scenario],
    edits: Iterable[CellEdit],
    dialect: Dialect = UNSTATED,
    usual_mark: Literal["", "point"] = "",
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> tuple[Scenario, ...]:
    """The scenarios with all the edits made. A blank leaves a value out, and the text that a cell has changes nothing.

    `usual_mark` is the decimal mark of whoever types, for a number such as 1,234. Raises CellsError, which names every
    faulty cell, or AmbiguityError if the dialect must say more.
    """
    return in_zone(table.checked.ruleset.timezone, _edited)(
        table, [*scenarios], [*edits], dialect, usual_mark, progress
    )


def _edited(
    table: ScenarioTable,
    scenarios: list[Scenario],
    edits: list[CellEdit],
    dialect: Dialect,
    mark: Literal["", "point"],
    progress: Callable[[int, int], object],
) -> tuple[Scenario, ...]:
    texts: dict[ScenarioColumn, list[str]] = {}
    for edit in edits:
        texts.setdefault(edit.column, []).append(edit.text.strip())
    dialects = {column: _dialect_of(column, each, dialect, mark) for column, each in paced(texts.items())}
    places = {row: done for done, row in enumerate(dict.fromkeys(each.row for each in edits))}
    faults: list[str] = []
    ambiguity, renamed, count = None, [], len(scenarios)
    if (end := max((each.row + 1 for each in edits), default=0)) > count:
        taken = {each.name for each in scenarios} | {*texts.get(NAME, ())}
        scenarios += [
            Scenario(free_name([f"Scenario {at + 1}"], taken, f"Scenario {at + 1}-")) for at in range(count, end)
        ]
    for row, column, text in paced(edits):
        scenario = scenarios[row]
        progress(places[row], len(places))
        is_same = dialects[column].decimal != "comma" and text.strip() == editable_text(table, scenario, column)
        try:
            if not is_same and (text.strip() or row < count):
                scenarios[row] = _with_cell(table, scenario, column, text.strip(), dialects[column])
                renamed += [row] * (column == NAME)
        except ValueError as error:
            faults.append(f"{column.heading} of “{shortened(scenario.name, 40)}”: {error}")
            if isinstance(error, AmbiguousCellError):
                ambiguity = ambiguity or error
    if renamed:
        names = Counter(each.name for each in scenarios)
        faults += [
            f"The name “{e}” is taken. Choose another."
            for e in {scenarios[at].name: 0 for at in renamed}
            if names[e] > 1
        ]
    if ambiguity and len(edits) > 1:
        raise ambiguity.at(Place("What you pasted"))
    if faults:
        raise CellsError(faults)
    return tuple(scenarios)


def _dialect_of(column: ScenarioColumn, texts: list[str], stated: Dialect, mark: Literal["", "point"]) -> Dialect:
    """What is stated, or else what the column's cells show, or else the order of day and month in its format."""
    found, order = column_dialect(texts, stated), re.sub(r'"[^"]*"|\[[^]]*\]|[^dm]', "", column.shown.lower())
    is_numeric = "d" in order and "m" in order and "mmm" not in order
    dates: Literal["", "dmy", "mdy"] = "" if not is_numeric else "dmy" if order[0] == "d" else "mdy"
    return replace(found, decimal=found.decimal or mark, dates=found.dates or dates)


def _with_cell(
    table: ScenarioTable, scenario: Scenario, column: ScenarioColumn, text: str, dialect: Dialect
) -> Scenario:
    if cause := why_fixed(table, scenario, column):
        raise ValueError(cause)
    statements, expected = table.statements, scenario.expectations
    if column.kind == "name":
        if not text:
            raise ValueError("A name cannot be empty.")
        return replace(scenario, name=_one_line(text))
    if column.kind in ("fired", "not fired"):
        rules = rule_names(text, {each.name for each in table.checked.ruleset.rules})
        return replace(scenario, expectations=statements.with_firings(expected, rules, fired=column.kind == "fired"))
    value, member = _value_of(text, column, dialect) if text else ABSENT, statements.member_at(column.path)
    if member and value is not ABSENT:
        try:
            (member_converter(member) if column.kind == "given" else converter(member.type, True))(deepcopy(value))
        except MismatchError as mismatch:
            raise ValueError(f"This does not fit: {mismatch}.") from None
    if repr(value) == repr(table.value(scenario, column)):
        return scenario
    if column.kind == "expected":
        places = table.places(scenario, column.path)
        if isinstance(value, float | Decimal) and rounded_as_shown(value, places) != Decimal(str(value)):
            places = None  # every digit that was typed is meant
        return replace(scenario, expectations=statements.with_value(expected, column.path, value, places))
    return replace(scenario, given=with_given(table, scenario.given, column.path, value))


def _value_of(text: str, column: ScenarioColumn, dialect: Dialect) -> Any:
    """The value as JSON has it. Text in quotes, and null, are taken as in JSON, so that every value can be typed."""
    text = clean_text(text).strip()
    if column.holds_numbers:
        text = without_quoted_per_cent(text, column.shown)
    if text == "null":
        return None
    if len(text) > 1 and text[0] == text[-1] == '"':
        with suppress(FileError):
            return parse_json(text)
    return json_value(cell_reader(column.type, dialect)(text), column.type) if text else ABSENT


def with_given(table: ScenarioTable, given: str, path: tuple[str, ...], value: Any) -> str:
    """The JSON of facts with a value at that path, or none for ABSENT."""
    owner = facts = parse_facts(given)
    for depth, name in enumerate(path, 1):
        key = key_in(owner, name, table.statements.member_at(path[:depth]))
        if depth == len(path):
            break
        inner = next(iter(facts_of_type(owner.get(key))), None) if table.is_inference and depth == 1 else owner.get(key)
        if not isinstance(inner, dict):
            if value is ABSENT:
                return given
            inner = owner[key] = {}
        owner = inner
    if value is ABSENT:
        owner.pop(key, None)
    else:
        owner[key] = value
    return json_text(facts, indent=2 if "\n" in given else None)


def rule_names(text: str, known: set[str]) -> list[str]:
    """The rules that a cell lists. Semicolons part them, and so do commas outside a rule's own name."""
    parts = [text] if text in known else [each.strip() for each in re.split("[;\n]", text)]
    names = [name.strip() for part in parts for name in ([part] if part in known else part.split(",")) if name.strip()]
    for name in names:
        if name not in known:
            raise ValueError(f'There is no rule named "{name}".{suggestion(name, known)}')
    return names


def _one_line(text: str) -> str:
    return " ".join(text.strip().splitlines())

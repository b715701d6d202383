"""Reads a DMN decision table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from engine.background import paced
from engine.formats.dmn.elements import attribute, part, parts, text_of
from engine.formats.dmn.feel import FeelScope, read_constants, read_expression, read_tests
from engine.formats.dmn.values import (
    NULL,
    NUMBER,
    UNKNOWN,
    BeyondError,
    FeelList,
    FeelType,
    FeelValue,
    Structure,
    alike,
    json_of,
    new_structure,
    typed,
)
from engine.formats.markup.tree import Element
from engine.language.syntax.printer import name_text
from engine.model.tables import HIT_POLICIES, Column, DecisionTable, Hit

# By DMN's hit policy and aggregation.
HITS: dict[tuple[str, str], Hit] = {
    ("UNIQUE", ""): "unique",
    ("FIRST", ""): "first",
    ("ANY", ""): "any",
    ("PRIORITY", ""): "priority",
    ("OUTPUT ORDER", ""): "output order",
    ("RULE ORDER", ""): "all",
    ("COLLECT", ""): "all",
    ("COLLECT", "SUM"): "sum",
    ("COLLECT", "MIN"): "min",
    ("COLLECT", "MAX"): "max",
    ("COLLECT", "COUNT"): "count",
}
MUST_FIT = "A row must fit. If none does, the result is an error and must not be used."  # marks a required table
_ANYTHING = ("", "-")


class TableDecision(NamedTuple):
    """A table, the type and the default of the member that it sets, and the values that its inputs must have."""

    table: DecisionTable
    type: FeelType
    default: object
    allowed: list[tuple[FeelValue, str]]
    fallback: str  # the one item of a list to which no row adds


@contextmanager
def _in_row(number: int) -> Iterator[None]:
    try:
        yield
    except BeyondError as error:
        raise BeyondError(f"{error}, in row {number}") from None


def feel_of(element: Element | None) -> str:
    """The text of an expression or of a cell."""
    text, language = text_of(element, "text"), attribute(element, "expressionLanguage")
    if language and "feel" not in language.lower() and not text.replace(".", "_").isidentifier() and text:
        raise BeyondError(f"It is written in {language}, not in FEEL")
    return text


def read_table(
    element: Element, name: str, scope: FeelScope, stated: FeelType, type_named: Callable[[str], FeelType]
) -> TableDecision:
    """`stated` is the type that the decision gives its result."""
    policy = attribute(element, "hitPolicy") or "UNIQUE", attribute(element, "aggregation")
    if (hit := HITS.get(policy)) is None:
        raise BeyondError(f"It has the hit policy {' '.join(policy).strip()}")
    rules, outputs = parts(element, "rule"), parts(element, "output")
    subjects, allowed = [], []
    for each in parts(element, "input"):
        expression = part(each, "inputExpression")
        subject = read_expression(feel_of(expression), scope)
        if subject.type == UNKNOWN and (type_ := type_named(attribute(expression, "typeRef"))) != UNKNOWN:
            subject = typed(subject, type_)
        subjects.append(subject)
        if tests := text_of(each, "inputValues", "text"):
            allowed.append((subject, tests))
    if not outputs or (outputs[1:] and HIT_POLICIES[hit].totals):
        raise BeyondError("It has no output, or several to aggregate")
    cells, results, notes = [], [], []
    known: dict[tuple[int, str], tuple[str, str]] = {}
    for number, rule in enumerate(paced(rules), 1):
        with _in_row(number):
            entries, values = parts(rule, "inputEntry"), parts(rule, "outputEntry")
            if (len(entries), len(values)) != (len(subjects), len(outputs)):
                raise BeyondError("It lacks an entry for each column")
            keys = list(enumerate(map(feel_of, entries)))
            known |= {key: _cell(key[1], subjects[key[0]], scope) for key in keys if key not in known}
            others = " and ".join(filter(None, (known[key][1] for key in keys)))
            cells.append([*(known[key][0] for key in keys), f"({others})" if others else "-"])
            results.append(
                [NULL if text in _ANYTHING else read_expression(text, scope) for text in map(feel_of, values)]
            )
        remarks = (each.text for each in (*parts(rule, "description"), *parts(rule, "annotationEntry", "text")))
        notes.append("; ".join(filter(None, (" ".join(each.split()) for each in remarks))))
    columns = [Column("if", each.whole.text) for each in subjects]
    if not columns or any(row[-1] != "-" for row in cells):
        columns.append(Column("if", "true"))  # for the tests that no cell can say of its own column
    is_required = text_of(element, "description") == MUST_FIT
    always_hits = any(set(row) == {"-"} for row in cells)
    written = _Outputs(name, hit, outputs, results, scope, stated, type_named)
    headings, then_cells, default = written.cells(always_hits)
    rows = tuple((*tests[: len(columns)], *values) for tests, values in zip(cells, then_cells, strict=True))
    table = DecisionTable((*columns, *headings), rows, hit, required=is_required, notes=tuple(notes))
    return TableDecision(
        table, FeelList(written.type) if table.policy.collects else written.type, default, allowed, written.fallback
    )


def _cell(text: str, subject: FeelValue, scope: FeelScope) -> tuple[str, str]:
    """An input entry as a cell, or else as a condition."""
    if text in _ANYTHING:
        return "-", ""
    test = read_tests(text, subject, scope)
    return (test.cell, "") if test.cell else ("-", test.outcome.being(True).at(1))


class _Outputs:
    """The outputs of a table, which make one value of each row."""

    def __init__(
        self,
        name: str,
        hit: Hit,
        outputs: list[Element],
        rows: list[list[FeelValue]],
        scope: FeelScope,
        stated: FeelType,
        type_named: Callable[[str], FeelType],
    ) -> None:
        self._member, self._hit, self._rows = name_text(name), hit, rows
        self._names = [attribute(each, "name") or attribute(each, "label") for each in outputs]
        if outputs[1:] and (not all(self._names) or len(set(self._names)) < len(outputs)):
            raise BeyondError("Its outputs do not each have a name of their own")
        texts = [feel_of(part(each, "defaultOutputEntry")) for each in outputs]
        self._defaults = [read_expression(each, scope) if each else NULL for each in texts]
        ranks = [text_of(each, "outputValues", "text") if HIT_POLICIES[hit].is_ranked else "" for each in outputs]
        self._ranks = [[one.bare() for one in read_constants(each, scope)] if each else [] for each in ranks]
        stated = stated.item if isinstance(stated, FeelList) else stated
        types = {}
        for at, (key, output) in enumerate(zip(self._names, outputs, strict=True)):
            type_, _ = alike(self._defaults[at], *(row[at] for row in rows))
            if type_ == NULL.type:
                type_ = type_named(attribute(output, "typeRef"))
            if type_ == UNKNOWN:
                type_ = stated.members.get(key, UNKNOWN) if isinstance(stated, Structure) else stated
            types[key] = FeelValue("", "string" if type_ == UNKNOWN else type_)
        self.type = (
            NUMBER if hit == "count" else scope.structure_for(types) if outputs[1:] else types[self._names[0]].type
        )
        if HIT_POLICIES[hit].totals and self.type != NUMBER:
            raise BeyondError(f"It takes the {hit} of values that are not numbers")

    @property
    def fallback(self) -> str:
        if not HIT_POLICIES[self._hit].collects or all(each is NULL for each in self._defaults):
            return ""
        if self._names[1:] and isinstance(self.type, Structure):
            return new_structure(self.type, dict(zip(self._names, self._defaults, strict=True))).text
        return self._defaults[0].text

    def cells(self, always_hits: bool) -> tuple[list[Column], list[list[str]], object]:
        """The headings, the cells of each row, and the member's default."""
        policy, defaults = HIT_POLICIES[self._hit], [*map(json_of, self._defaults)]
        has_default = any(each is not None for each in defaults)
        if has_default and self._hit == "count":
            raise BeyondError("It has a default output, although it counts its hits")
        ranks = [", ".join(each) for each in self._ranks]
        if not self._names[1:] or not isinstance(self.type, Structure):
            blank = "null" if policy.has_one_hit else "-"
            if policy.collects and any(row[0] is NULL for row in self._rows):
                raise BeyondError("It collects an empty output")
            cells = [[blank if row[0] is NULL else row[0].whole.bare()] for row in self._rows]
            return [Column("then", self._member, ranks[0])], cells, [] if policy.collects else defaults[0]
        if policy.collects:
            made = [[new_structure(self.type, dict(zip(self._names, row, strict=True))).text] for row in self._rows]
            return [Column("then", self._member, self._shared_ranks())], made, []
        columns = [
            Column("then", f"{self._member}.{name_text(key)}", rank)
            for key, rank in zip(self._names, ranks, strict=True)
        ]
        cells = [[each.whole.bare() for each in row] for row in self._rows]
        if has_default or always_hits:
            return columns, cells, dict(zip(self._names, defaults, strict=True))
        # The result stays null unless a row fits.
        made = [[f"new {name_text(self.type.name)}()", *row] for row in cells]
        return [Column("then", self._member), *columns], made, None

    def _shared_ranks(self) -> str:
        """The ranks of all outputs as one list, which must order the values of each as its own list does."""
        shared = list(dict.fromkeys(each for ranks in self._ranks for each in ranks))
        for at, own in enumerate(self._ranks):
            used = {row[at].bare() for row in self._rows}
            if [each for each in shared if each in used] != [each for each in own if each in used]:
                raise BeyondError("Its outputs rank the same value in different ways")
        return ", ".join(shared)

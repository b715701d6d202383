"""Where the expressions of format 1 differ: it lacks some, and reads a few others in another way.

There `2026-04-01` and `12% - 5` are arithmetic, `NOT(A / B > 3)` drops the remainder, and `MAX(…)` can be a method.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from engine.language.functions.catalogue import EXCEL_FUNCTIONS, needs_this
from engine.language.syntax.cells import operands_in
from engine.language.syntax.lexer import DATE, KEYWORDS, ambiguous_signs
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.model import syntax
from engine.model.documents import CLAUSE_FIELDS, ROOT, Clause, Document, Rule, RuleSet, Term, Vocabulary
from engine.model.errors import Part
from engine.model.tables import HEADING, DecisionTable
from engine.model.types import DATETIME

_Section: TypeAlias = RuleSet | Vocabulary

_NAMES = "|".join(each.lower() for each in EXCEL_FUNCTIONS)
_MAY_BE_FUNCTION = re.compile(rf"(?:[A-Z]{{2}}|\b(?:{_NAMES}))\s*\(")
_MAY_BE_LATER = re.compile(rf"[0-9](?:%|:[0-9]|-[0-9][0-9]-)|\b(?i:in|between)\b|{_MAY_BE_FUNCTION.pattern}")
_MAY_BE_AMBIGUOUS = re.compile(r"[0-9](?:-[0-9][0-9]-|%\s*-)|NOT\(")
_PLAIN_CELL = re.compile(rf"(?:{DATE}|[][()<>=!., ])*+")


class _Text(NamedTuple):
    """A clause, a heading, an expectation, or all the cells of a column that have one text."""

    item: tuple[str, int]
    where: Part | int | None  # a clause's part or a column's number; None for an expectation
    text: str
    part: str  # "if" or "then", for how it is read
    line: int | None
    clause: Clause | None = None

    @property
    def is_cell(self) -> bool:
        return isinstance(self.where, int)

    @property
    def nodes(self) -> Sequence[syntax.Node]:
        if self.is_cell:
            return [each.operand for each in operands_in(self.text, self.part)]
        return (self.clause or parse_condition(self.text)).nodes

    @property
    def signs(self) -> list[int]:
        """Where the signs stand that need spaces around them, to be read as in format 1."""
        if not self.is_cell:
            return ambiguous_signs(self.text, is_one_expression=self.part == "if")
        # A cell could always hold a date by itself.
        spans = (e.span for e in self.nodes if e.span and not isinstance(e, syntax.Literal))
        return [a + at for a, b in spans for at in ambiguous_signs(self.text[a:b], is_one_expression=True)]


def _texts(section: _Section, pattern: re.Pattern[str]) -> Iterator[_Text]:
    """The texts in which the pattern is found."""
    for kind in ("rule", "condition", "term"):
        for index, item in enumerate(getattr(section, f"{kind}s", ())):
            for part, clause in item.clauses.items():
                if pattern.search(clause.text or ""):
                    line = clause.starts[0][0] if clause.starts else item.line
                    yield _Text((kind, index), part, clause.text, part, line, clause)
            table = getattr(item, "table", None)
            for at, (column, cells) in enumerate(
                zip(table.columns, table.cells_by_column, strict=True) if table else ()
            ):
                for text, part in {**dict.fromkeys(cells, column.part), column.text: "then"}.items():
                    if pattern.search(text) and not _PLAIN_CELL.fullmatch(text):
                        yield _Text((kind, index), at, text, part, item.line)
    for index, scenario in enumerate(getattr(section, "scenarios", ())):
        for text in filter(pattern.search, scenario.expectations):
            yield _Text(("scenario", index), None, text, "if", scenario.line)


def has_later_syntax(section: _Section) -> bool:
    """Whether any expression has a date, a time, a percentage, `in`, `between` or a function of Excel."""
    return any(
        isinstance(each, syntax.Within)
        or (
            isinstance(each, syntax.Literal)
            and each.spelling
            and not (text.is_cell and each is top and each.type is DATETIME)
        )
        or _is_function(each)
        for text in _texts(section, _MAY_BE_LATER)
        for top in text.nodes
        for each in syntax.walk(top)
    )


def _is_function(node: syntax.Node) -> bool:
    return isinstance(node, syntax.Call) and needs_this(node.target, node.name) and not node.says_this


def with_meaning_kept(document: Document, *, is_stated: bool) -> Document:
    """A document of format 1, so spelled that it means what it did. `is_stated` tells if it has a `format` line."""
    lines: set[int | None] = set()

    def kept(section: Any) -> Any:
        spaced = {each: _spaced(each.text, at) for each in _texts(section, _MAY_BE_AMBIGUOUS) if (at := each.signs)}
        spaced = _sound(section, spaced) if spaced and isinstance(section, RuleSet) else spaced
        lines.update(each.line for each in spaced)
        section = _respelled(section, spaced)
        if isinstance(section, RuleSet) and (is_stated or section.target) and _has_unknown_class(section):
            marked = {e: new for e in _texts(section, _MAY_BE_FUNCTION) if (new := _marked(e)) != e.text}
            lines.update(each.line for each in marked if not section.target)
            section = _respelled(section, marked)
        return section

    rulesets, vocabularies = tuple(map(kept, document.rulesets)), tuple(map(kept, document.vocabularies))
    cause = "is read as in format 1, which has arithmetic and methods, but no dates, percentages or functions of Excel."
    notices = (f"Line {each} {cause} For those, start the file with format 2." for each in sorted(filter(None, lines)))
    return replace(document, rulesets=rulesets, vocabularies=vocabularies, notices=(*document.notices, *notices))


def _has_unknown_class(ruleset: RuleSet) -> bool:
    is_declared = ruleset.this or any(each.name == ROOT and not each.is_external for each in ruleset.facts)
    return ruleset.mode != "inference" and not is_declared


def _spaced(text: str, signs: list[int]) -> str:
    for at in sorted(signs, reverse=True):
        text = f"{text[:at]} {text[at]} {text[at + 1 :].lstrip(' ')}"
    return text


def _marked(old: _Text) -> str:
    """The text with `this.` before each method that has the name of one of Excel's functions."""
    text = old.text
    calls = (e for e in syntax.walk(*old.nodes) if isinstance(e, syntax.Call) and e.name.lower() not in KEYWORDS)
    for at, _ in sorted(filter(None, (e.target.span for e in calls if _is_function(e))), reverse=True):
        text = f"{text[:at]}this.{text[at:]}"
    return text


def _sound(ruleset: RuleSet, spaced: dict[_Text, str]) -> dict[_Text, str]:
    """Those that are sound with the spaces. Any other never ran that way, and meant a date or a percentage."""
    from engine.language.checking.rulesets import check

    changed, count = _respelled(ruleset, spaced), len(ruleset.rules)
    expected = [*dict.fromkeys(new for old, new in spaced.items() if old.item[0] == "scenario")]
    tried = (*changed.rules, *(Rule(f"\0{at}", parse_condition(each)) for at, each in enumerate(expected)))
    faulty: set[object] = set()
    for error in check(replace(changed, rules=tried)).errors:
        if error.item and error.item[0] == "rule" and error.item[1] >= count:
            faulty.add(expected[error.item[1] - count])
        elif error.item and error.code in ("type", "syntax") and error.cell:
            (row, at), table = error.cell, tried[error.item[1]].table
            assert table
            faulty.add((error.item, at, table.columns[at].text if row == HEADING else table.rows[row][at]))
        elif error.code in ("type", "syntax"):
            faulty.update((error.item, each) for each in ([error.place.part] if error.place.part else CLAUSE_FIELDS))
    return {
        old: new
        for old, new in spaced.items()
        if faulty.isdisjoint([(old.item, old.where), (old.item, old.where, new), old.item[0] == "scenario" and new])
    }


def _respelled(section: Any, texts: dict[_Text, str]) -> Any:
    """The section with each of those texts replaced."""
    kinds = {kind: [*getattr(section, f"{kind}s")] for kind in {each.item[0] for each in texts}}
    for old, new in texts.items():
        items, index = kinds[old.item[0]], old.item[1]
        item, change = items[index], {old.text: new}.get
        if isinstance(old.where, int):
            items[index] = replace(item, table=_with_column(item.table, old.where, change))
        elif old.where and old.clause:
            clause = replace((parse_condition if old.part == "if" else parse_actions)(new), starts=old.clause.starts)
            items[index] = replace(item, **{"body" if isinstance(item, Term) else CLAUSE_FIELDS[old.where]: clause})
        else:
            items[index] = replace(item, expectations=tuple(change(each, each) for each in item.expectations))
    return replace(section, **{f"{kind}s": tuple(items) for kind, items in kinds.items()}) if texts else section


def _with_column(table: DecisionTable, at: int, change: Callable[[str, str], str]) -> DecisionTable:
    columns = [*table.columns]
    columns[at] = replace(columns[at], text=change(columns[at].text, columns[at].text))
    rows = ((*row[:at], change(row[at], row[at]), *row[at + 1 :]) for row in table.rows)
    return replace(table, columns=tuple(columns), rows=tuple(rows))

"""Where the expressions of format 1 differ: it lacks some, and reads `2026-04-01` and `12% - 5` as arithmetic."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from engine.language.functions.catalogue import needs_this
from engine.language.syntax.cells import operands_in
from engine.language.syntax.lexer import ambiguous_signs
from engine.language.syntax.parser import parse_condition
from engine.model import syntax
from engine.model.documents import Clause, ClauseOwner, Document, RuleSet, Vocabulary
from engine.model.errors import Part

_MAY_BE_FUNCTION = re.compile(r"[A-Z]{2}\s*\(")
_MAY_BE_LATER = re.compile(rf"[0-9](?:%|:[0-9]|-[0-9][0-9]-)|\b(?i:in|between)\b|{_MAY_BE_FUNCTION.pattern}")
_MAY_BE_LATER_IN_CELL = re.compile(rf"%|\b(?i:in|between)\b|{_MAY_BE_FUNCTION.pattern}")
_LINE_END = re.compile(r"(?<=\n)|(?<=\r)(?!\n)")
_MAY_BE_AMBIGUOUS = re.compile(r"[0-9](?:-[0-9][0-9]-|%\s*-)")


def has_later_syntax(section: RuleSet | Vocabulary) -> bool:
    """Whether any expression has a date, a time, a percentage, `in`, `between` or a function of Excel."""
    return any(
        isinstance(each, syntax.Within) or (isinstance(each, syntax.Literal) and each.spelling) or _is_function(each)
        for node in _likely_nodes(section)
        for each in syntax.walk(node)
    )


def _is_function(node: syntax.Node) -> bool:
    return isinstance(node, syntax.Call) and needs_this(node.target, node.name) and not node.says_this


def _likely_nodes(section: RuleSet | Vocabulary) -> Iterator[syntax.Node]:
    for item in _owners(section):
        for clause in item.clauses.values():
            yield from clause.nodes if _MAY_BE_LATER.search(clause.text or "") else ()
        if table := getattr(item, "table", None):
            for column, cells in zip(table.columns, table.cells_by_column, strict=True):
                for part, texts in (("then", {column.text}), (column.part, {*cells})):
                    for text in filter(_MAY_BE_LATER_IN_CELL.search, texts):
                        yield from (each.operand for each in operands_in(text, part))
    expectations = {text for each in getattr(section, "scenarios", ()) for text in each.expectations}
    for text in filter(_MAY_BE_LATER.search, expectations):
        yield from parse_condition(text).nodes


def _owners(section: RuleSet | Vocabulary) -> tuple[ClauseOwner, ...]:
    return section.clause_owners if isinstance(section, RuleSet) else section.terms


def with_methods_marked(document: Document, text: str, first_line: int) -> str:
    """The text of a document of format 1, with `this.` before an imported class's methods that have Excel's names."""
    imports = (each for each in document.rulesets if each.target == "rules" and not each.this)
    clauses = (clause for each in imports for item in each.clause_owners for clause in item.clauses.values())
    calls = (
        (clause, node)
        for clause in clauses
        if clause.starts and _MAY_BE_FUNCTION.search(clause.text or "")
        for node in filter(_is_function, syntax.walk(*clause.nodes))
    )
    names = ((clause, next(syntax.children(call)).span) for clause, call in calls)
    if not (places := [_place(clause, span[0]) for clause, span in names if span]):
        return text
    lines = _LINE_END.split(text)
    for line, column in sorted(places, reverse=True):
        old = lines[line - first_line]
        lines[line - first_line] = f"{old[: column - 1]}this.{old[column - 1 :]}"
    return "".join(lines)


def _place(clause: Clause, at: int) -> tuple[int, int]:
    """The line and the column of a character of the clause's text."""
    text = clause.text or ""
    line, column = clause.starts[text.count("\n", 0, at)]
    return line, column + at - text.rfind("\n", 0, at) - 1


def with_arithmetic_kept(document: Document, text: str, first_line: int, read: Callable[[str], Document]) -> Document:
    """A document of format 1, with spaces around each ambiguous sign of a clause that is sound as arithmetic.

    Any other clause never ran that way, so its author meant a date or a percentage.
    """
    signs = dict(_ambiguous_clauses(document)) if _MAY_BE_AMBIGUOUS.search(text) else {}
    if not signs:
        return document
    from engine.language.checking.rulesets import check

    def spaced() -> Document:
        lines = _LINE_END.split(text)
        for line, column in sorted((place for each in signs.values() for place in each), reverse=True):
            old = lines[line - first_line]
            lines[line - first_line] = f"{old[: column - 1]} {old[column - 1]} {old[column:].lstrip(' ')}"
        return read("".join(lines))

    for number, ruleset in enumerate(spaced().rulesets):
        for error in check(ruleset).errors:
            if error.code in ("type", "syntax") and error.item:
                for part in (error.place.part,) if error.place.part else ("if", "then"):
                    signs.pop((number, *error.item, part), None)
    cause = "is read as arithmetic, as format 1 has no dates or percentages. For those, start the file with format 2."
    notices = tuple(f"Line {places[0][0]} {cause}" for places in signs.values())
    return replace(spaced(), notices=notices) if signs else document


def _ambiguous_clauses(document: Document) -> Iterator[tuple[tuple[int, str, int, Part], list[tuple[int, int]]]]:
    """Each by its section, its item and its part, with the line and the column of each of its signs."""
    sections: list[RuleSet | Vocabulary] = [*document.rulesets, *document.vocabularies]
    for number, section in enumerate(sections):
        for kind in ("rule", "condition", "term"):
            for index, item in enumerate(getattr(section, f"{kind}s", ())):
                for part, clause in item.clauses.items():
                    if _MAY_BE_AMBIGUOUS.search(text := clause.text or ""):
                        places = [_place(clause, at) for at in ambiguous_signs(text, is_one_expression=part == "if")]
                        yield from [((number, kind, index, part), places)] if places else []

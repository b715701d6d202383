"""The canonical form of a rule, a table or a ruleset: what it says, without its layout, comments or file format.

Whatever asks whether two items mean the same asks here. The fields are found in the model, so one that is added later
counts unless it is declared passive, in `model/settings.py` or below.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any, TypeAlias

from engine.language.syntax.lexer import QUOTED_NAME, QUOTED_TEXT, scan
from engine.language.syntax.printer import Printer
from engine.model.documents import Clause, Item, NamedCondition, Rule, RuleSet, ValueSet, Vocabulary
from engine.model.settings import is_passive
from engine.model.syntax import Action, Unparsed
from engine.model.tables import Column, DecisionTable, Row

FieldNames: TypeAlias = Mapping[type, str]  # by class, with spaces between. They hold for its subclasses too.
FieldPath: TypeAlias = tuple[Hashable, ...]  # such as ("rules", "Discount", "priority")

# The fields other than settings that cannot change a result.
_PASSIVE: FieldNames = {
    Item: "line origin details",
    RuleSet: "scenarios",
    Vocabulary: "definitions",
    DecisionTable: "lines notes",
}
_QUOTED_OR_DOTS = re.compile(rf"{QUOTED_TEXT}|{QUOTED_NAME}|\.\.")


def canonical_form(item: Item | DecisionTable, besides: FieldNames | None = None) -> list[tuple[FieldPath, Hashable]]:
    """Each field of the item and of its parts that bears on a run and has left its default, with its value.

    `besides` names the fields that the caller accounts for itself. A stored digest names all that there were when its
    layout was fixed, and adds the rest, which is empty for the items that files held then.
    """
    printer = Printer(item if isinstance(item, RuleSet) else RuleSet(""))
    plans: dict[type, list[tuple[str, object]]] = {}

    def entries(part: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Hashable]]:
        if (kind := type(part)) not in plans:
            names = [name for name in fields_besides(kind, besides or {}) if bears_on_runs(part, name)]
            plans[kind] = [(each.name, each.default) for each in fields(kind) if each.name in names]
        for name, default in plans[kind]:
            value = getattr(part, name)
            inner = value if isinstance(value, tuple) else (value,)
            if all(isinstance(each, Item | DecisionTable | Column) for each in inner):
                for at, each in enumerate(inner):
                    yield from entries(each, (*path, name, getattr(each, "name", getattr(each, "path", at))))
            elif value != default:
                yield (*path, name), canonical_value(part, name, printer)

    return [*entries(item, ())]


def bears_on_runs(item: object, field: str) -> bool:
    """Whether a change of this field can change a result."""
    return not is_passive(item, field) and field not in _named(type(item), _PASSIVE)


def fields_besides(kind: Any, named: FieldNames) -> tuple[str, ...]:
    """The fields of a dataclass, less the named ones."""
    left_out = _named(kind, named)
    return tuple(each.name for each in fields(kind) if each.name not in left_out)


def _named(kind: type, named: FieldNames) -> set[str]:
    return {name for each in kind.__mro__ for name in named.get(each, "").split()}


def canonical_value(item: object, field: str, printer: Printer) -> Any:
    """A field's value, equal to another's if they mean the same. A clause keeps only text."""
    match item, field, value := getattr(item, field):
        case _, _, Clause():
            return Clause((), canonical_clause(value, printer))
        case _, _, DecisionTable():
            columns = tuple(replace(each, text=canonical_cell(each.text)) for each in value.columns)
            return replace(value, columns=columns, rows=canonical_rows(value.rows))
        case DecisionTable(), "rows", _:
            return canonical_rows(value)
        case (Column(), "text", _) | (ValueSet(), "test", _):
            return canonical_cell(value)
    return value


def canonical_clause(clause: Clause, printer: Printer) -> str:
    """A clause as it prints. One that does not parse keeps its tokens."""
    if any(isinstance(each, Unparsed) for each in clause.nodes):
        return "\n".join(filter(None, map(_spaced, (clause.text or "").splitlines())))
    return canonical_trees(*clause.nodes, printer=printer)


def canonical_trees(*nodes: Action, printer: Printer | None = None) -> str:
    """Text that is equal for trees that do the same. Without a printer, no type has a short name."""
    return (printer or Printer(RuleSet(""))).text(Clause(nodes))


def clause_trees(item: Rule | NamedCondition, printer: Printer | None = None) -> list[str]:
    """`canonical_trees` of each clause, which is all that XML holds of it."""
    return [canonical_trees(*each.nodes, printer=printer) for each in item.clauses.values()]


def canonical_rows(rows: Sequence[Row]) -> tuple[Row, ...]:
    return tuple(tuple(map(canonical_cell, row)) for row in rows)


@lru_cache(maxsize=50_000)
def canonical_cell(text: str) -> str:
    """The same tokens, with spaces only where most people put them."""
    dots = [each.start() for each in _QUOTED_OR_DOTS.finditer(text) if each[0] == ".."]
    if dots and text[0] in "[(]":  # a range, whose bracket would be scanned as a term's and its dots as its numbers'
        return f"{text[0]}{_spaced(text[1 : dots[0]])}..{canonical_cell(text[dots[0] + 2 :])}"
    return _spaced(text)


def _spaced(text: str) -> str:
    pieces: list[str] = []
    is_glued, follows_value = True, False
    for token in scan(text):
        if token.type == "COMMENT":
            continue
        word = token.text
        is_call = word in ("(", "[") and follows_value
        pieces.append(word if is_glued or is_call or word in (",", ")", "]", ".") else f" {word}")
        is_glued = word in ("(", "[", ".") or (word == "-" and not follows_value)
        follows_value = word[-1].isalnum() or word[-1] in ")]\"'`_"
    return "".join(pieces)

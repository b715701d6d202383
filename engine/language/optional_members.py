"""Properties that a JSON Schema does not require. A test can ask whether one is null; any other reading needs it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from engine.language.queries import callee_name
from engine.language.syntax.lexer import COMPARISON_SIGNS
from engine.language.terms import terms_by_key
from engine.language.typed import Field, Invoke, Typed
from engine.model import syntax
from engine.model.documents import ClauseOwner, Rule, RuleSet
from engine.model.errors import RunError
from engine.model.types import NULL, FactType, Function, ListType, MapType, Parameter, or_null, without_null

NULL_TESTS = ("IsNullOrEmpty", "IsNullOrWhiteSpace")
_GIVEN = "the value of"
_NAMES_A_TEST = re.compile("null|isblank", re.IGNORECASE).search


def allow_tests_for_null(facts: Iterable[FactType], ruleset: RuleSet) -> bool:
    """Makes optional the members that rules test for null, and tells whether there are any.

    The others stay required, and so cost a run nothing.
    """
    omissible = [(fact, each) for fact in facts for each in fact.members.values() if each.is_omissible]
    if not omissible:
        return False
    items: list[ClauseOwner] = [*ruleset.rules, *ruleset.conditions, *terms_by_key(ruleset).values()]
    tested = {name for item in items for _, names in _tested_names(item) for name in names}
    found = [(fact, member) for fact, member in omissible if member.name in tested]
    for fact, member in found:
        fact.members[member.name] = replace(member, type=or_null(member.type), accepts_null=True, is_optional=True)
    return bool(found)


def covered(item: ClauseOwner) -> set[int]:
    """The ids of the members that may read as null, since their condition or action tests them for it.

    In inference mode no test guards another, so this holds throughout whatever has the test.
    """
    tests = ((node, names) for node, names in _tested_names(item) if node)
    return {id(each) for node, names in tests for each in syntax.walk(node) if getattr(each, "name", "") in names}


def compared_beside_a_test(node: syntax.Logical | syntax.Within) -> set[int]:
    """The ids of the members that are compared in a condition that tests them for null.

    Such a comparison is simply false for a missing member, as in a table's column.
    """
    names = {name for each in syntax.walk(node) for name in _tested(each)}
    comparisons = (
        each
        for each in syntax.walk(node)
        if isinstance(each, syntax.Within) or (isinstance(each, syntax.Binary) and each.operator in COMPARISON_SIGNS)
    )
    sides = (side for each in comparisons for side in syntax.children(each))
    return {id(each) for each in sides if getattr(each, "name", "") in names}


def _tested_names(item: ClauseOwner) -> Iterator[tuple[syntax.Node | None, set[str]]]:
    """Each condition or action, or None for a whole table, with the names of the members that it tests."""
    for clause in item.clauses.values():
        for node in clause.nodes if clause.text is None or _NAMES_A_TEST(clause.text) else ():
            yield node, {name for each in syntax.walk(node) for name in _tested(each)}
    if isinstance(item, Rule) and item.table:
        for column, *cells in zip(item.table.columns, *item.table.rows, strict=True):
            if column.part == "if" and tests_for_null((column.text, *cells)):
                yield None, set(re.findall(r"(?<=`)[^`]+(?=`)|\w+", column.text))


def tests_for_null(cells: Iterable[str]) -> bool:
    """Whether any of a column's cells names null."""
    return any(re.search(r"\bnull\b", each) for each in set(cells))


def _tested(node: syntax.Node) -> Iterator[str]:
    match node:
        case syntax.Binary("==" | "!=", left, right):
            for one, other in ((left, right), (right, left)):
                is_null = isinstance(other, syntax.Literal) and other.type is NULL
                if is_null and isinstance(one, syntax.Name | syntax.Member):
                    yield one.name
        case syntax.Within(syntax.Name() | syntax.Member() as one, "list", values):
            yield from [one.name] if syntax.Literal(NULL, None) in values else []
        case syntax.Call(_, name, (syntax.Name() | syntax.Member() as text,)):
            yield from [text.name] if name in NULL_TESTS or name.upper() == "ISBLANK" else []


def needed(field: Field) -> Typed:
    """A read of the member that fails if it is missing. A null fact or list fails by itself when it is used."""
    type_ = without_null(field.type)
    if isinstance(type_, FactType | ListType | MapType):
        return field
    function = Function(_GIVEN, (Parameter("value", field.type),), type_, partial(_given, field.member.name))
    return Invoke(type_, field.source, function, None, (field,))


def member_of(node: Typed) -> Typed:
    """The member that `needed` wrapped, or else the node itself."""
    return node.arguments[0] if isinstance(node, Invoke) and callee_name(node) == _GIVEN else node


def _given(name: str, value: Any) -> Any:
    if value is None:
        advice = f"Give it a value, or test {name} != null first."
        raise RunError("MissingValue", f"The facts have no {name}, and no rule has set it. {advice}")
    return value

"""The unions of node kinds are complete, and the queries on typed trees answer as their callers need."""

from typing import get_args

import pytest

import engine.debugging.recording.probes  # noqa: F401  With it comes the compiler, so any kind that they define is seen.
from engine.language import queries, typed
from engine.language.syntax.printer import Printer
from engine.model import syntax
from tests.support import checked, conformance_schema, rule


def kinds_under(base):
    """By name, since a dataclass with slots leaves its first class behind."""
    return {name for each in base.__subclasses__() for name in (each.__name__, *kinds_under(each))}


@pytest.mark.parametrize(
    ("union", "base", "abstract"),
    [(syntax.Node, syntax.SyntaxNode, set()), (typed.Typed, typed.TypedNode, {"Wrapper"})],
    ids=["syntax", "typed"],
)
def test_the_union_of_a_tree_lists_every_kind_of_node(union, base, abstract):
    assert {each.__name__ for each in get_args(union)} == kinds_under(base) - abstract


def checked_rule(condition, *actions):
    found = checked(rule(condition, *actions), schema=conformance_schema())
    assert not found.errors
    return found.agenda[0], lambda nodes: [Printer(found.ruleset).node(each.source) for each in nodes]


def test_conjuncts_stay_as_written_but_required_tests_are_normalised():
    found, texts = checked_rule("A > 1 and (true and not (B > 2 or Flag)) and not not Flag")
    assert texts(queries.conjuncts(found.condition)) == ["A > 1", "true", "not (B > 2 or Flag)", "not not Flag"]
    required = [*queries.required_tests(found.condition)]
    assert texts(required) == ["A > 1", "B > 2", "Flag", "Flag"]
    assert [isinstance(each, typed.Not) for each in required] == [False, True, True, False]


def test_a_conjunction_can_be_kept_whole():
    found, texts = checked_rule("A > 1 and (B > 2 and Flag)")
    inner = queries.conjuncts(found.condition, stays_whole=lambda each: each is not found.condition)
    assert texts(inner) == ["A > 1", "B > 2 and Flag"]


@pytest.mark.parametrize(
    ("condition", "can_fail", "can_fail_unless_native"),
    [
        ("A == 1 and not Flag", False, False),
        ("A > Ratio", False, True),
        ("A / B == 1", True, True),
        ("(int)Price == 1", True, True),
        ("Math.Abs(A) == 1", True, True),
    ],
)
def test_what_can_fail_once_the_members_are_at_hand(condition, can_fail, can_fail_unless_native):
    node = checked_rule(condition)[0].condition
    assert queries.can_fail(node, queries.is_root_member) == can_fail
    assert queries.can_fail(node, queries.is_root_member, native_only=True) == can_fail_unless_native
    assert queries.can_fail(node, lambda _: False)


def test_the_target_of_an_assignment_is_written_and_not_read():
    found, texts = checked_rule("Flag", "A = B + 1")
    roots = [found.condition, *found.then.actions]
    assert sorted(texts(queries.fields_read(roots, queries.every_node(roots)))) == ["B", "Flag"]
    assert texts(queries.fields_written(roots)) == ["A"]

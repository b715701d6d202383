"""Terms and the cells of tables as ordinary conditions and actions, which mean the same wherever they are checked."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

from engine.language.cells import BLANKS, CellTest, condition_for, parse_result, parse_test
from engine.language.checking import Checked
from engine.model import syntax
from engine.model.documents import Clause, NamedCondition, Rule
from engine.model.syntax import Action, Expression
from engine.model.types import NULL, STRING

Owner = TypeVar("Owner", Rule, NamedCondition)


def without_terms(checked: Checked, item: Owner) -> Owner:
    """One of the checked ruleset's own items. A clause that used terms has no text, and a faulty use is `Unparsed`."""
    expanded = checked.scope.terms.expanded(item)
    changes: dict[str, Any] = {}
    for name in ("condition", "then", "otherwise") if isinstance(item, Rule) else ("condition",):
        if (clause := getattr(expanded, name)) is not getattr(item, name):
            changes[name] = Clause(tuple(plain_syntax(checked, node) for node in clause.nodes))
    return replace(item, **changes) if changes else item


def cell_condition(checked: Checked, rule_index: int, row: int, number: int) -> Expression | None:
    """What an `if` cell of a table without faults tests, or None for any value."""
    column = checked.tables[rule_index].columns[number]
    text = column.cells[row]
    test = column.syntax.get(text) or parse_test(text)
    return plain_syntax(checked, condition_for(column.heading, test)) if isinstance(test, CellTest) else None


def cell_actions(checked: Checked, rule_index: int, row: int, number: int) -> tuple[Action, ...]:
    """What a `then` cell of a table without faults does."""
    column = checked.tables[rule_index].columns[number]
    text = column.cells[row]
    if text in BLANKS:
        return ()
    target, value = (
        plain_syntax(checked, each) for each in (column.heading, column.syntax.get(text) or parse_result(text))
    )
    if not column.appends:
        return (syntax.Assign(target, value),)
    adding = syntax.Call(target, "Add", (value,))
    return (adding, syntax.Update(target)) if checked.ruleset.mode == "chaining" else (adding,)


def plain_syntax(checked: Checked, node: Any) -> Any:
    """A node as it was checked, with the arguments of its terms converted."""
    if isinstance(node, syntax.Argument):
        plain = checked.checker.reread.get(id(node))
        # Null text and the word `null` are joined to other text in different ways.
        is_null_text = plain == syntax.Literal(NULL, None) and checked.scope.resolve(node.type) is STRING
        return plain_syntax(checked, plain if plain and not is_null_text else syntax.Cast(node.type, node.operand))
    node = syntax.map_children(replace(node, span=None), lambda each: plain_syntax(checked, each))
    if isinstance(node, syntax.Logical):
        first = node.operands[0]
        if isinstance(first, syntax.Logical) and first.operator == node.operator:
            return replace(node, operands=first.operands + node.operands[1:])
    return node

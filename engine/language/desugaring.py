"""Rewrites checked rules for export: terms and cells as ordinary syntax, and what text leaves unsaid spelled out."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, assert_never

from engine.language.bindings import binding_path
from engine.language.checking.rulesets import Checked
from engine.language.functions.catalogue import needs_this
from engine.language.queries import callee_name
from engine.language.scope import UnknownTypeError, static_owner
from engine.language.syntax.cells import BLANKS, CellTest, as_comparisons, parse_result, parse_test
from engine.language.tables import MATH, cell_test_syntax
from engine.language.typed import CheckedColumn, Convert, Field, Invoke, SemanticError, Typed
from engine.model import syntax
from engine.model.documents import ROOT, Clause, FactDeclaration, NamedCondition, Rule
from engine.model.syntax import Action, Expression, TypeName
from engine.model.types import NULL, STRING, FactType, ListType, Primitive, Property

Owner = TypeVar("Owner", Rule, NamedCondition)


def without_terms(checked: Checked, item: Owner) -> Owner:
    """One of the checked ruleset's own items, with its terms written out.

    A clause that used terms has no text, and a faulty use is `Unparsed`.
    """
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
    return plain_syntax(checked, cell_test_syntax(column, test)) if isinstance(test, CellTest) else None


def cell_actions(checked: Checked, rule_index: int, row: int, number: int) -> tuple[Action, ...]:
    """What a `then` cell of a table without faults does."""
    column = checked.tables[rule_index].columns[number]
    text = column.cells[row]
    if text in BLANKS:
        return ()
    target = plain_syntax(checked, column.heading)
    value = plain_syntax(checked, column.syntax.get(text) or parse_result(text))
    if isinstance(column.combining, Invoke):
        is_plain = column.value is not None and column.value.type == column.type
        so_far = target if is_plain else syntax.Cast(checked.scope.name_of(column.type), target)
        value = syntax.Call(
            MATH, callee_name(column.combining), (so_far, _as_column_type(checked, column, text, value))
        )
    elif column.combining:
        value = syntax.Binary("+", target, _as_column_type(checked, column, text, value))
    if not column.appends:
        return (syntax.Assign(target, value),)
    adding = syntax.Call(target, "Add", (value,))
    return (adding, syntax.Update(target)) if checked.ruleset.mode == "chaining" else (adding,)


def _as_column_type(checked: Checked, column: CheckedColumn, text: str, value: Expression) -> Expression:
    """A cell's value with the conversion that storing it would have made."""
    if text in column.constants and isinstance(column.type, Primitive):
        return syntax.Literal(column.type, column.constants[text])
    is_converted = isinstance(column.computed[text], Convert)
    return syntax.Cast(checked.scope.name_of(column.type), value) if is_converted else value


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


def field_in_assembly(node: Typed | None) -> bool | None:
    """Whether the member that a node names is a field, if an assembly says what it is."""
    match node:
        case Field(owner=owner, member=member) if isinstance(owner.type, FactType) and owner.type.assembly:
            return None if member.is_inferred else member.is_field
    return None


class ExplicitForm:
    """Makes trees explicit, as a `.rules` file needs them. A faulty part is spelled out as far as it is understood."""

    def __init__(self, checked: Checked) -> None:
        self._checked = checked
        self._scope = checked.scope

    def action(self, node: Action) -> Action:
        if isinstance(node, syntax.Assign | syntax.Update | syntax.Halt):
            return syntax.map_children(node, self.expression)
        return self.expression(node)

    def typed(self, node: Action) -> Typed | None:
        """The node's typed tree, or None if it has a fault."""
        with suppress(SemanticError):
            return self._checked.checker.check(node)
        return None

    def expression(self, node: Expression) -> Expression:
        return self.spelled(self.meant(node))

    def meant(self, node: Expression) -> Expression:
        """The node as the checker read it, but for a cast of the node itself."""
        while (reread := self._checked.checker.reread.get(id(node))) and getattr(reread, "operand", None) != node:
            node = reread
        return node

    def spelled(self, node: Expression) -> Expression:
        """The node with its owner, its .NET type names and its bindings stated."""
        match node:
            case syntax.Name():
                return self._member(node, syntax.This(), node.name)
            case syntax.Member():
                return self._member(node, self._owner(node.target, node.name), node.name)
            case syntax.Call():
                arguments = tuple(map(self.expression, node.arguments))
                owner = self._owner(node.target, node.name)
                root = self._scope.root
                if (
                    isinstance(owner, syntax.This)
                    and root.assembly
                    and node.name in root.statics.keys() - root.methods.keys()
                ):
                    owner = syntax.TypeReference(self._scope.name_of(root))  # WF calls no static method on an object
                return syntax.Call(owner, node.name, arguments, self._extension(node), needs_this(owner, node.name))
            case syntax.Index():
                owner, target = self.expression(node.target), self.typed(node.target)
                is_array = target is not None and isinstance(target.type, ListType) and target.type.is_array
                on_array = node.on_array or is_array or "array" in self.bindings(owner)
                return syntax.Index(owner, tuple(map(self.expression, node.indexes)), on_array)
            case syntax.Within():
                return self.expression(self.meant(node) if self.typed(node) else as_comparisons(node))
            case syntax.TypeReference() | syntax.Cast() | syntax.New():
                node = replace(node, type=self._scope.explicit_name(node.type))
            case syntax.NewArray():
                node = replace(node, item=self._scope.explicit_name(node.item))
            case (
                syntax.Literal()
                | syntax.Binary()
                | syntax.Logical()
                | syntax.Conditional()
                | syntax.This()
                | syntax.Unary()
                | syntax.Directed()
                | syntax.Named()
                | syntax.Aggregate()
                | syntax.TermUse()
                | syntax.Opaque()
                | syntax.Unparsed()
            ):
                pass
            case _:
                assert_never(node)
        return syntax.map_children(node, self.expression)

    def _owner(self, target: Expression, member: str) -> Expression:
        with suppress(UnknownTypeError):
            if not isinstance(target, syntax.TypeReference) and (type_ := static_owner(self._scope, target, member)):
                return syntax.TypeReference(self._scope.name_of(type_))
        return self.expression(target)

    def _member(self, node: syntax.Name | syntax.Member, owner: Expression, name: str) -> syntax.Member:
        typed = self.typed(node)
        if (is_known_field := field_in_assembly(typed)) is not None:
            return syntax.Member(owner, name, is_field=is_known_field)
        if bindings := self.bindings(owner, name) & {"field", "property"}:
            return syntax.Member(owner, name, is_field="field" in bindings)
        match typed:
            case Field(member=member):
                is_field = member.is_field
            case Invoke(callee=Property() as property_):
                is_field = property_.is_field
            case _:
                is_field = isinstance(owner, syntax.TypeReference)
        return syntax.Member(owner, name, is_field=is_field or (isinstance(node, syntax.Member) and node.is_field))

    def bindings(self, owner: Expression, *further: str) -> set[str | None]:
        """What the declarations say of a member: field, property, array or extension."""
        start, names = binding_path(owner)
        declaration = self.declaration(start)
        members = () if declaration is None else declaration.members
        return {each.binding for each in members if each.path == (*names, *further)}

    def declaration(self, start: TypeName | None) -> FactDeclaration | None:
        """The declaration of a type, or for None that of `this`."""
        if start is None:
            return next((each for each in self._checked.ruleset.facts if each.name == ROOT), None)
        with suppress(UnknownTypeError):
            return self._scope.declarations.get(self._scope.resolve(start))
        return None

    def _extension(self, node: syntax.Call) -> str:
        for fact in self._checked.ruleset.facts:
            if any(each.binding == "extension" and each.path == (node.name,) for each in fact.members):
                return node.extension or fact.clr or fact.name
        return node.extension

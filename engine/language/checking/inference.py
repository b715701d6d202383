"""Checks the rules of inference mode, whose names stand for the facts in working memory."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from engine.language import typed
from engine.language.built_ins import CONTROLS, FUNCTIONS, XML_HELPER, as_comparison, built_in_name
from engine.language.checking import messages
from engine.language.checking.expressions import ArgumentCheck, ExpressionChecker, FunctionCheck
from engine.language.checking.overloads import converted
from engine.language.functions.catalogue import EXCEL_FUNCTIONS
from engine.language.scope import TypeScope, UnknownTypeError, statics_of
from engine.language.suggestions import suggestion
from engine.language.typed import SemanticError, Typed
from engine.library.conversions import converts_explicitly
from engine.library.members.lookup import instance_members
from engine.library.operators import COMPARING
from engine.library.patterns import pattern_problem
from engine.library.xpaths import xpath_problem
from engine.model import syntax, types
from engine.model.documents import ClauseOwner, Rule, Term, UnparsedSlot
from engine.model.errors import RunError
from engine.model.syntax import Node
from engine.model.types import FactMember, FactType, Function, NodeFact, Type, is_value_type, without_null

_MOST_SLOTS = 64
_READ_FROM_TEXT = {*types.NUMBERS, types.DATETIME, types.BOOL}


class InferenceChecker(ExpressionChecker):
    """Checks the clauses of rules in inference mode.

    After a rule's clauses have been checked, `slots` are its named slots and then those that it mentions.
    """

    def __init__(self, scope: TypeScope, check_argument: ArgumentCheck, check_function: FunctionCheck) -> None:
        super().__init__(scope, check_argument, check_function)
        self.slots: list[typed.Variable] = []
        self._mentioned: dict[Type, typed.Variable] = {}

    def begin(self, item: ClauseOwner) -> list[str]:
        """Starts on a rule, and gives what is wrong with its `for` line."""
        super().begin(item)
        self.slots, self._mentioned, self._unguarded = [], {}, set()
        self.note_condition(*(() if isinstance(item, Term) else item.condition.nodes))
        problems = []
        for slot in item.slots if isinstance(item, Rule) else ():
            if isinstance(slot, UnparsedSlot):
                problems.append(slot.message)
                continue
            if slot.name in self.variables:
                problems.append(f"Two facts are named {slot.name}. Give each its own name.")
            try:
                self.variables[slot.name] = self._slot(slot.name, self.scope.resolve(slot.type), syntax.Name(slot.name))
            except (UnknownTypeError, SemanticError) as error:
                problems.append(str(error))
        if isinstance(item, Rule) and item.once:
            problems.append(
                "`once` has no meaning in inference mode, where a rule fires once for each match. Remove it."
            )
        return problems

    def note_condition(self, *nodes: Node) -> None:
        self._unguarded.update(map(id, syntax.walk(*nodes)))

    def operation(self, node: Node, symbol: str, left: Typed, right: Typed) -> Typed | None:
        """As on a root fact, except that text is ordered by its characters' codes."""
        found = super().operation(node, symbol, left, right)
        sides = {without_null(left.type), without_null(right.type)}
        if found is None and self.scope.is_imported and types.DECIMAL in sides and sides & {types.DOUBLE, types.FLOAT}:
            found = super().operation(node, symbol, _as(left, types.DECIMAL), _as(right, types.DECIMAL))
        if found is None and symbol in COMPARING:
            first, second = self._from_text(left, right.type), self._from_text(right, left.type)
            found = super().operation(node, symbol, first or left, second or right) if first or second else None
        is_ordering = symbol in COMPARING and symbol != "=="
        if is_ordering and isinstance(found, typed.Operation) and found.operator.left is types.STRING:
            found.operator = replace(found.operator, call=partial(_in_code_order, COMPARING[symbol]))
        return found

    def fit(self, value: Typed, target: Type) -> Typed:
        """As on a root fact, except that BizTalk converts between any two kinds of number, and to and from text."""
        try:
            return super().fit(value, target)
        except SemanticError:
            are_numbers = {without_null(value.type), without_null(target)} <= types.NUMBERS
            if self.scope.is_imported and are_numbers and converts_explicitly(value.type, target):
                return converted(value, target)
            if self.scope.is_imported and target is types.STRING and value.type in types.NUMBERS:
                spelling = instance_members(value.type)["ToString"]
                assert isinstance(spelling, tuple)
                return self._invoke(value.source, spelling, value, [])
            if read := self._from_text(value, target):
                return super().fit(read, target)
            raise

    def _from_text(self, value: Typed, wanted: Type) -> Typed | None:
        """In a policy, text read as the type that it meets. A constant that cannot be read so stays a type error."""
        if not (self.scope.is_imported and value.type is types.STRING and without_null(wanted) in _READ_FROM_TEXT):
            return None
        parse = statics_of(without_null(wanted)).get("Parse")
        if not isinstance(parse, tuple):
            return None
        if isinstance(value, typed.Constant):
            try:
                next(each for each in parse if len(each.parameters) == 1).call(value.value)
            except RunError:
                return None
        return self._invoke(value.source, parse, None, [value])

    def _slot(self, name: str, type_: Type, node: Node) -> typed.Variable:
        if is_value_type(without_null(type_)):
            raise SemanticError(
                node, "slot", f"{messages.described(type_).capitalize()} cannot be a fact. Make it a member of one."
            )
        if len(self.slots) == _MOST_SLOTS:
            raise SemanticError(node, "slot", f"A rule can use up to {_MOST_SLOTS} facts. Split this one.")
        self.slots.append(typed.Variable(type_, node, name, len(self.slots), is_slot=True, path=f"{type_}/"))
        return self.slots[-1]

    def _root(self, node: syntax.This) -> Typed:
        raise SemanticError(node, "type", "Inference mode has no `this`. Start with a fact's name, as in Order.Total.")

    def _name(self, node: syntax.Name) -> Typed:
        if node.name in self.variables:
            return self.variables[node.name]
        type_ = self.scope.find(node.name)
        if isinstance(type_, FactType):
            if type_ not in self._mentioned:
                self._mentioned[type_] = self._slot(node.name, type_, node)
            return self._mentioned[type_]
        facts = [each for each in self.scope.named_types if isinstance(each, FactType)]
        hint = suggestion(node.name, [*self.variables, *(each.name for each in facts)])
        if owner := next((each for each in facts if node.name in each.members), None):
            hint = f" Say whose it is: {owner}.{node.name}."
        raise SemanticError(node, "unknown-member", f"There is no fact named {node.name}.{hint}")

    def _call(self, node: syntax.Call) -> Typed:
        name = built_in_name(node)
        if name is None:
            if not isinstance(node.target, syntax.This):
                return super()._call(node)
            extensions = self.scope.schema.extensions
            if node.name not in extensions:
                hint = suggestion(node.name, [*EXCEL_FUNCTIONS, *FUNCTIONS, *CONTROLS, *extensions])
                raise SemanticError(node, "unknown-member", f"There is no function named {node.name}.{hint}")
            return self._invoke(node, extensions[node.name], None, [*map(self.check, node.arguments)])
        if name in CONTROLS:
            return self._control(node)
        if (comparison := as_comparison(node)) is not None:
            return self.check_made(comparison)
        if name not in FUNCTIONS:
            forms = "Before(a, b), After(a, b), Range(value, low, high) or Between(time, from, to)"
            problem = f"{name} is not known.{suggestion(name, FUNCTIONS)}" if "." in name else f"Write {forms}."
            raise SemanticError(node, "call", problem)
        return self._built_in(node, name, [*map(self.check, node.arguments)])

    def _built_in(self, node: syntax.Call, name: str, arguments: list[Typed]) -> Typed:
        overloads = FUNCTIONS[name]
        if name == "Exists" and len(arguments) == 1 and isinstance(field := self.as_member(arguments[0]), typed.Field):
            has = Function("Exists", (), types.BOOL, partial(_has, field.member))
            return typed.Invoke(types.BOOL, node, has, field.owner)
        if name == "Power" and not any(without_null(each.type) in (types.DOUBLE, types.FLOAT) for each in arguments):
            overloads = overloads[:1]
        texts = [
            each.value if isinstance(each, typed.Constant) and each.type is types.STRING else None for each in arguments
        ]
        problem = None
        if name == "Exists" or name.startswith(XML_HELPER):
            if arguments and not (isinstance(arguments[0].type, FactType) and arguments[0].type.selector):
                problem = f"{name} works on a fact that is declared with a `document` and a `selector`."
            elif len(texts) > 1 and texts[1] is not None:
                problem = xpath_problem(texts[1])
        elif texts and texts[0] is not None:
            problem = pattern_problem(texts[0])
        if problem:
            raise SemanticError(node, "call", problem)
        return self._invoke(node, overloads, None, arguments)

    def _control(self, node: syntax.Call) -> Typed:
        match node.name, node.arguments:
            case "Clear", ():
                return typed.Control(types.VOID, node, "clear")
            case "Assert", (fact,):
                return typed.Control(types.VOID, node, "assert", self._fact(fact))
            case "Retract", (fact,):
                return typed.Control(types.VOID, node, "retract", self._fact(fact))
            case "RetractByType", (syntax.Name(name=name) as written,):
                variable = self.variables.get(name)
                type_ = variable.type if variable else self.scope.resolve(syntax.TypeName(name))
                return typed.Control(types.VOID, node, "retract type", typed.Static(type_, written))
            case "Run", (syntax.Literal(value=str(name)), *facts):
                return typed.RunOther(types.VOID, node, name, tuple(map(self._fact, facts)))
        form = {"Clear": "", "RetractByType": "Order", "Run": '"Other ruleset", Order'}.get(node.name, "fact")
        raise SemanticError(node, "call", f"Write it as {node.name}({form}).")

    def _fact(self, node: syntax.Expression) -> Typed:
        fact = self.check(node)
        if is_value_type(without_null(fact.type)) or fact.type in (types.VOID, types.NULL):
            raise SemanticError(node, "type", f"This is {messages.described(fact.type)}, but a fact is needed.")
        return fact.operand if isinstance(fact, typed.Convert) and fact.type is types.OBJECT else fact

    def _new(self, node: syntax.New) -> Typed:
        made = super()._new(node)
        if isinstance(made.type, FactType) and made.type.selector:
            remedy = "Add it with XmlHelper.AddNode, then Assert the document again."
            raise SemanticError(node, "call", f"{made.type} is a node of an XML document. {remedy}")
        return made

    def _halt(self, node: syntax.Halt) -> Typed:
        return typed.Control(types.VOID, node, "halt and clear" if node.clears else "halt")

    def _update(self, node: syntax.Update) -> Typed:
        target = self.as_member(self.check(node.target))
        member = None
        while isinstance(target, typed.Field):
            member = target.member.name
            target = target.owner
        if isinstance(target, typed.Constant) or is_value_type(target.type):
            raise SemanticError(
                node, "update", "Update needs a fact or one of its members: Update(Order), Update(Order.Total)."
            )
        return typed.Control(types.VOID, node, "update", target, member)


def _has(member: FactMember, fact: Any) -> bool:
    if isinstance(fact, NodeFact):
        return fact.has(member)
    return member.name in fact if isinstance(fact, Mapping) else hasattr(fact, member.name)


def _as(value: Typed, type_: Type) -> Typed:
    return converted(value, type_) if is_value_type(value.type) else value


def _in_code_order(compare: Callable[[Any, Any], bool], left: str | None, right: str | None) -> bool:
    return compare((left is not None, left or ""), (right is not None, right or ""))

"""Checks one expression or action, and gives its typed tree."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from operator import is_
from typing import Any, TypeAlias, assert_never

from engine.language import optional_members, typed
from engine.language.checking import messages, quotients
from engine.language.checking.lints import guesses_in
from engine.language.checking.overloads import (
    choose_overload,
    common_type,
    converted,
    implicit,
    may_be_related,
    operation,
)
from engine.language.dependencies import path_of, update_path
from engine.language.functions.catalogue import EXCEL_FUNCTIONS
from engine.language.queries import find_all, is_whole_valued
from engine.language.scope import TypeScope, UnknownTypeError, static_owner, statics_of
from engine.language.suggestions import library_alternative, suggestion
from engine.language.syntax.cells import cell_test_of, condition_for
from engine.language.tables import NOT_CONSTANT, constant_of, in_column
from engine.language.type_traversal import is_unsettled
from engine.language.typed import SemanticError, Typed
from engine.library import decimals
from engine.library.clr_types import TYPE_NAMES, item_type
from engine.library.conversions import conversion, converts_explicitly, default_value
from engine.library.members.lookup import constructors, indexer, instance_members
from engine.library.operators import COMPARING, checked_operator
from engine.model import syntax
from engine.model.documents import ClauseOwner
from engine.model.errors import RunError
from engine.model.syntax import Expression, Node
from engine.model.types import (
    BOOL,
    DECIMAL,
    DOUBLE,
    FRACTIONS,
    INT,
    NULL,
    NUMBERS,
    OBJECT,
    STRING,
    TIMESPAN,
    UNKNOWN,
    VOID,
    WHOLE_NUMBERS,
    EnumType,
    FactMember,
    FactType,
    Function,
    Indexer,
    LibraryType,
    ListType,
    Members,
    Nullable,
    Primitive,
    Property,
    Type,
    is_value_type,
    or_null,
    without_null,
)

# A term's argument may be limited to a set of values, which is checked as a table's cell is, and so by this checker.
ArgumentCheck: TypeAlias = Callable[["ExpressionChecker", syntax.Argument], Typed]
# The definitions of Excel's functions are checked by this checker too.
FunctionCheck: TypeAlias = Callable[["ExpressionChecker", syntax.Call], Typed]

_TO_FRACTION = ("ToDecimal", "ToDouble", "ToSingle")
_ACTIONS = (syntax.Assign, syntax.Call, syntax.Halt, syntax.Update, syntax.Opaque, syntax.Unparsed)


class ExpressionChecker:
    """Checks the clauses of rules on one root fact. A node that stands in several places is checked once.

    Each method raises `SemanticError` at the first fault.
    """

    def __init__(self, scope: TypeScope, check_argument: ArgumentCheck, check_function: FunctionCheck) -> None:
        self.scope = scope
        self._check_argument = check_argument
        self._check_function = check_function
        # Nodes whose fractions were read as decimals, or whose quotients as exact, with the syntax that says so.
        self.reread: dict[int, Any] = {}
        self.questions_quotients = False  # even under `arithmetic wf`, as for text that is being typed
        self._checked: dict[int, Typed] = {}
        self._made: list[Node] = []  # keeps the ids of nodes made here from being used again
        self._this = typed.Root(scope.root, syntax.This())
        self.variables: dict[str, typed.Variable] = {}
        self.parameters: set[Typed] = set()  # what stands for them, where a term is checked by itself
        self.open_value_sets: set[str] = set()  # those that are being checked
        self._may_be_null: set[int] = set()  # the ids of the nodes that a test for null covers
        self._unguarded: set[int] = set()  # the ids of the nodes of a condition in inference mode
        self._never_cast: dict[int, Node] = {}  # an export checks nodes again, outside their rules

    def begin(self, item: ClauseOwner) -> list[str]:
        """Forgets what names meant in the item before, and gives what is wrong with this one's `for` line."""
        self.variables, self._checked = {}, {}
        self._may_be_null = optional_members.covered(item) if self.scope.tests_absence else set()
        return []

    def condition(self, node: Node) -> Typed:
        value = self.check(node)
        if value.type is UNKNOWN:
            return typed.Admit(BOOL, node, value)
        if without_null(value.type) is not BOOL:
            raise SemanticError(node, "type", messages.for_condition(value))
        return value

    def action(self, node: Node) -> Typed:
        if isinstance(node, syntax.Binary) and node.operator == "==":
            raise SemanticError(node, "action", "`==` only compares. To set a value, write a single =.")
        if not isinstance(node, _ACTIONS):
            raise SemanticError(
                node, "action", "An action sets a member (A = 1), calls a method, or is Update(…) or Halt."
            )
        if isinstance(node, syntax.Call) and self.scope.is_excel_call(node):
            if self.scope.root.is_open and node.name.upper() not in ("IF", "IFS"):  # so it is the class's own
                self.reread[id(node)] = method = replace(node, says_this=True)
                self.know(node, self.check_made(method))
                return self.check(node)
            advice = f"Store it, as in Result = {node.name}(…). To act only sometimes, use the rule's If and Else."
            raise SemanticError(node, "action", f"{node.name.upper()} only gives a value. {advice}")
        found = self.check(node)
        return self._refuse_quotient_as_text(found) if isinstance(node, syntax.Call) else found

    def check(self, node: Node) -> Typed:
        if found := self._checked.get(id(node)):
            return found
        try:
            match node:  # the most common kinds come first
                case syntax.Member():
                    found = self._member_of(node, self.owner(node.target, node.name), node.name)
                case syntax.Name():
                    found = self._name(node)
                case syntax.This():
                    found = self._root(node)
                case syntax.Literal():
                    found = typed.Constant(node.type, node, node.value, is_literal=True)
                case syntax.Binary():
                    found = self._binary(node)
                case syntax.Logical():
                    found = self._logical(node)
                case syntax.Within():
                    found = self._within(node)
                case syntax.Assign():
                    found = self._assign(node)
                case syntax.Call():
                    found = self._check_function(self, node) if self.scope.is_excel_call(node) else self._call(node)
                case syntax.Conditional():
                    found = self._conditional(node)
                case syntax.Unary():
                    found = self._unary(node)
                case syntax.Argument():  # which is a `Cast` too
                    found = self._check_argument(self, node)
                case syntax.Cast():
                    found = self._cast(node)
                case syntax.Index():
                    found = self._index(node)
                case syntax.Update():
                    found = self._update(node)
                case syntax.Halt():
                    found = self._halt(node)
                case syntax.TermUse():
                    found = self.check_made(self.scope.terms.expression(node, self.variables))
                case syntax.Aggregate():
                    found = self._aggregate(node)
                case syntax.New():
                    found = self._new(node)
                case syntax.NewArray():
                    found = self._new_array(node)
                case syntax.Directed():
                    found = self._directed(node)
                case syntax.TypeReference():
                    raise messages.not_a_value(node, self.scope.resolve(node.type))
                case syntax.Named():
                    raise SemanticError(
                        node, "call", f"Only `new` takes named values, as in new Letter({node.name}: …)."
                    )
                case syntax.Opaque():
                    raise messages.not_understood(node)
                case syntax.Unparsed():
                    raise SemanticError(node, node.code, node.message)
                case _:
                    assert_never(node)
        except UnknownTypeError as error:
            raise SemanticError(node, "unknown-type", str(error)) from None
        self._checked[id(node)] = found
        return found

    def check_made(self, node: Node) -> Typed:
        """Checks a node that nothing else keeps alive."""
        self._made.append(node)
        return self.check(node)

    def know(self, node: Node, found: Typed) -> None:
        """Lets a node that was made elsewhere have this typed tree."""
        self._made.append(node)
        self._checked[id(node)] = found

    def stand_in(self, node: Node, written: syntax.TypeName) -> typed.Variable:
        """Lets a node stand for any value of a type."""
        try:
            type_ = self.scope.resolve(written)
        except UnknownTypeError as error:
            raise SemanticError(node, "unknown-type", str(error)) from None
        name = getattr(node, "name", "")
        found = self._checked[id(node)] = typed.Variable(type_, syntax.Name(name), name, 0, is_slot=True, path="this/")
        self._made.append(node)
        return found

    def note_condition(self, *nodes: Node) -> None:
        """Says that these are part of a rule's condition."""

    def fit(self, value: Typed, target: Type) -> Typed:
        """The value, converted as an assignment to `target` would convert it."""
        value = self._refuse_lost_share(self._meeting(value, target))
        fitted = implicit(value, target)
        if fitted is None and without_null(target) is DECIMAL and (reread := self.as_decimal(value)):
            fitted = self._accept(value, reread, implicit(reread, target))
        if fitted is None and without_null(target) is DOUBLE and (reread := self._as_double(value)):
            fitted = self._accept(value, reread, implicit(reread, target))
        if self.scope.is_imported:
            fitted = fitted or implicit(_guess_adapted(value, target), target)
        elif fitted is None and value.type is DECIMAL and without_null(target) in FRACTIONS:
            members = (each.member for each in find_all(typed.Field, [value]) if each.type is DECIMAL)
            if {each.is_inferred for each in members} == {True}:  # nobody said that they are decimals
                fitted = converted(value, target)
        fitted = fitted or self._function_result_as(value, target)
        if fitted is None:
            raise SemanticError(value.source, "type", messages.for_conversion(value, target))
        return fitted

    def _function_result_as(self, value: Typed, target: Type) -> Typed | None:
        """Excel has one kind of number, so what its functions give becomes any kind that can hold it."""
        wanted, source = without_null(target), value.source
        if value.type not in FRACTIONS or wanted not in NUMBERS or not isinstance(source, syntax.Expression):
            return None
        if wanted in FRACTIONS and not is_whole_valued(value):
            is_safe = self.scope.is_excel_call(source)
        else:
            is_safe = is_whole_valued(value) and any(map(self.scope.is_excel_call, syntax.walk(source)))
        if not is_safe:
            return None
        # A cast of the node itself would be taken for that of an optional member.
        as_it_is = syntax.Cast(self.scope.name_of(value.type), replace(source))
        self.reread[id(source)] = syntax.Cast(self.scope.name_of(target), as_it_is)
        return converted(value, target)

    def operation(self, node: Node, symbol: str, left: Typed, right: Typed) -> Typed | None:
        """A binary operator under the ruleset's arithmetic, or None if it does not take these operands."""
        found = operation(node, symbol, left, right)
        if isinstance(found, typed.Operation) and found.operator.can_wrap and not self.scope.wraps:
            found.operator = checked_operator(symbol, found.operator.returns)
        return found

    def as_member(self, value: Typed) -> Typed:
        """The member without the demand that it is there, for setting, updating or testing for null."""
        if (field := optional_members.member_of(value)) is not value:
            self.reread.pop(id(value.source), None)
            self._never_cast[id(value.source)] = value.source
        return field

    def _needed(self, field: typed.Field) -> Typed:
        """An optional member that must be there. An export casts it, which fails on null as a run does."""
        node, type_ = field.source, field.type
        may_be_cast = id(node) not in self._never_cast
        if may_be_cast and isinstance(type_, Nullable) and isinstance(node, syntax.Name | syntax.Member):
            operand = replace(node)
            self._never_cast[id(operand)] = operand
            self.reread[id(node)] = syntax.Cast(self.scope.name_of(type_.inner), operand)
        return optional_members.needed(field)

    def owner(self, target: Expression, member: str) -> Typed:
        """What stands before `.member`: a value, or a `Static` for a type."""
        type_ = static_owner(self.scope, target, member, self.variables)
        return self.check(target) if type_ is None else typed.Static(type_, target)

    @property
    def _minds_quotients(self) -> bool:
        return self.questions_quotients or not self.scope.truncates

    def _refuse_lost_share(self, value: Typed) -> Typed:
        """Refuses 3 / 100 or A / B * 100 in a calculation that meets no fraction. Nobody means the 0 that it gives."""
        if not self._minds_quotients:
            return value
        if share := next(quotients.percentages(value), None):
            raise quotients.quotient_error(share, "the result is made a percentage")
        for each in quotients.whole_quotients(value):
            pair = quotients.literal_operands(each)
            if each is not value and pair and 0 < abs(pair[0]) < abs(pair[1]):
                raise quotients.quotient_error(each, "nothing else is left of this quotient")
        return self._refuse_quotient_as_text(value) if value.type is STRING else value

    def _refuse_quotient_as_text(self, value: Typed) -> Typed:
        if self._minds_quotients and (quotient := next(quotients.written_as_text(value), None)):
            raise quotients.quotient_error(quotient, "the result is written as text")
        return value

    def _meeting(self, value: Typed, other: Type) -> Typed:
        """A value as it meets a type. Where that is a fraction, a quotient of literals in the value is exact."""
        fraction = without_null(other)
        if fraction not in FRACTIONS or not self._minds_quotients:
            return value
        if not (found := [*quotients.whole_quotients(value)]):
            return value
        assert isinstance(fraction, Primitive)
        exact = {id(each.source): node for each in found if (node := quotients.exact_syntax(each, fraction))}
        if self.scope.truncates or (source := self._replaced(value.source, exact)) is value.source:
            raise quotients.quotient_error(found[0])
        new = self.check_made(source)
        self._accept(value, new, new)
        return self._meeting(new, other)

    def _replaced(self, node: Any, new: Mapping[int, Expression]) -> Any:
        """The tree with the nodes of these ids replaced. What holds none of them stays the same object."""
        checked = self._checked.get(id(node))
        meant = checked.source if checked and isinstance(node, syntax.TermUse) else node
        if id(meant) in new:
            return new[id(meant)]
        changed = syntax.with_children_changed(meant, lambda each: self._replaced(each, new))
        return node if changed is meant else changed

    def as_decimal(self, value: Typed) -> Typed | None:
        """A double that is one only because of literals such as 1.1, checked again with those read as decimals."""
        if without_null(value.type) is not DOUBLE:
            return None
        try:
            found = self.check_made(self._with_decimals(value.source))
        except (SemanticError, RunError):
            return None
        return found if without_null(found.type) is DECIMAL else None

    def _as_double(self, value: Typed) -> Typed | None:
        """A decimal that is one only because of percentages, checked again with those read as doubles."""
        literals = (each for each in syntax.walk(value.source) if isinstance(each, syntax.Literal) and each.spelling)
        doubles = {id(e): syntax.Literal(DOUBLE, float(e.value), span=e.span) for e in literals if e.type is DECIMAL}
        if doubles and without_null(value.type) is DECIMAL:
            with suppress(SemanticError):
                return self.check_made(self._replaced(value.source, doubles))
        return None

    def _with_decimals(self, node: Any) -> Any:
        if isinstance(node, syntax.Literal) and node.type is DOUBLE and node.written:
            return syntax.Literal(DECIMAL, decimals.fit(Decimal(node.written)), span=node.span)
        checked = self._checked.get(id(node))
        if checked is None or without_null(checked.type) is not DOUBLE or isinstance(node, syntax.Cast):
            return node
        meant = self.reread.get(id(node)) if isinstance(checked, typed.Conditional) else None
        return syntax.with_children_changed(meant or node, self._with_decimals)

    def _accept(self, old: Typed, new: Typed, result: Typed | None) -> Typed | None:
        """Gives `result`. If there is one, the new reading of a node led to it, and is noted in `reread`."""
        if result is not None and new is not old:
            self.reread[id(old.source)] = new.source
        return result

    def _root(self, node: syntax.This) -> Typed:
        return self._this

    def _name(self, node: syntax.Name) -> Typed:
        root = self.scope.root
        if node.name in self.variables:
            return self.variables[node.name]
        if node.name not in root.members:
            if self.scope.find(node.name) is not None:
                raise messages.not_a_value(node, node.name)
            hint = messages.CLOCK_HINTS.get(node.name.lower(), "")
            hint = hint or suggestion(node.name, root.members) or suggestion(node.name, TYPE_NAMES)
            raise SemanticError(node, "unknown-member", f"{root} has no member named {node.name}.{hint}")
        return self._member_of(node, self._this, node.name)

    def _member_of(self, node: Node, owner: Typed, name: str) -> Typed:
        type_ = owner.type
        if name.startswith("__"):
            raise SemanticError(
                node, "unknown-member", "Rules cannot use a member whose name starts with two underscores."
            )
        if isinstance(owner, typed.Static):
            if isinstance(type_, EnumType) and name in type_.numbers:
                return typed.Constant(type_, node, type_.value_named(name))
        elif isinstance(type_, FactType) and (member := type_.members.get(name)):
            if isinstance(lacking := without_null(member.type), LibraryType) and not lacking.clr:
                raise SemanticError(node, "type", f"{name} is a .NET {lacking}, which rules cannot use here.")
            field = typed.Field(member.type, node, owner, member)
            is_untested = member.is_omissible and member.is_optional and id(node) not in self._may_be_null
            return self._needed(field) if is_untested else field
        found = members_of(owner).get(name)
        if found is None:
            raise _no_such_member(node, owner, name)
        if not isinstance(found, Property):
            raise SemanticError(node, "call", f"{name} is a method. Add brackets: {name}().")
        return typed.Invoke(found.type, node, found, None if isinstance(owner, typed.Static) else owner)

    def _call(self, node: syntax.Call) -> Typed:
        owner = self.owner(node.target, node.name)
        arguments = [self.check(each) for each in node.arguments]
        arguments = [*map(self.as_member, arguments)] if node.name in optional_members.NULL_TESTS else arguments
        found = members_of(owner).get(node.name)
        target = None if isinstance(owner, typed.Static) else owner
        if isinstance(found, tuple):
            return self._invoke(node, found, target, arguments)
        if isinstance(owner.type, FactType) and isinstance(static := owner.type.statics.get(node.name), tuple):
            return self._invoke(node, static, None, arguments)
        if target and (extensions := self.scope.schema.extensions.get(node.name)):
            return self._invoke(node, extensions, None, [owner, *arguments])
        if found is not None or (isinstance(owner.type, FactType) and node.name in owner.type.members):
            raise SemanticError(node, "call", f"{node.name} is not a method. Leave out the brackets.")
        raise _no_such_member(node, owner, node.name)

    def _invoke(self, node: Node, overloads: Sequence[Function], target: Typed | None, arguments: list[Typed]) -> Typed:
        match = choose_overload(node, overloads, arguments)
        if match is None:
            reread = [self.as_decimal(each) or each for each in arguments]
            if match := choose_overload(node, overloads, reread):
                for old, new in zip(arguments, reread, strict=True):
                    self._accept(old, new, new)
        match = match or choose_overload(node, overloads, [_guess_adapted(each, DOUBLE) for each in arguments])
        if match is None:
            results = [self._function_result_as(e, INT if is_whole_valued(e) else DOUBLE) or e for e in arguments]
            match = choose_overload(node, overloads, results)
        if match is None:
            raise SemanticError(node, "call", messages.for_arguments(overloads, target, arguments))
        # Convert.ToDecimal takes a whole number, but only to make a fraction of it.
        wanted = [match.function.returns] if match.function.name in _TO_FRACTION else match.types
        exact = [*map(self._meeting, arguments, wanted), *arguments[len(wanted) :]]
        if not all(map(is_, exact, arguments)):
            return self._invoke(node, overloads, target, exact)
        return typed.Invoke(match.function.returns, node, match.function, target, match.arguments)

    def _index(self, node: syntax.Index) -> Typed:
        target = self.check(node.target)
        keys = [self.check(each) for each in node.indexes]
        found = target.type.indexer if isinstance(target.type, FactType) else indexer(target.type)
        if found is None:
            what = messages.described(target.type)
            raise SemanticError(node, "type", f"This is {what}. Only lists, maps and text have items to pick with [ ].")
        if len(keys) != len(found.keys):
            raise SemanticError(node, "type", f"Put {len(found.keys)} value between [ and ], not {len(keys)}.")
        if isinstance(target.type, ListType) and target.type.is_array and keys[0].type in WHOLE_NUMBERS:
            return typed.Invoke(found.type, node, found, target, tuple(keys))
        return typed.Invoke(found.type, node, found, target, tuple(map(self.fit, keys, found.keys)))

    def _directed(self, node: syntax.Directed) -> Typed:
        operand = self.check(node.operand) if node.direction == "in" else self.assignable(node.operand)
        return typed.Reference(operand.type, node, operand, node.direction)

    def _unary(self, node: syntax.Unary) -> Typed:
        operand = self.check(node.operand)
        if node.operator == "not":
            if operand.type is BOOL:
                return typed.Not(BOOL, node, operand)
            if found := self.operation(node, "==", operand, typed.Constant(BOOL, node, False)):
                return found
            problem = f"`not` applies only to what directly follows it, and that is {messages.described(operand.type)}"
            raise SemanticError(node, "type", f"{problem}. Put the comparison in brackets: not (A == 1).")
        found = self.operation(node, "-", typed.Constant(INT, node, 0, is_literal=True), operand)
        if found is None:
            raise SemanticError(
                node, "type", f"Only a number can be negative, and this is {messages.described(operand.type)}."
            )
        if isinstance(operand, typed.Constant) and operand.type in NUMBERS and isinstance(found, typed.Operation):
            zero, value = (each.value for each in found.parts() if isinstance(each, typed.Constant))
            with suppress(RunError):  # it fails only if the run gets there
                return typed.Constant(found.type, node, found.operator.call(zero, value))
        return found

    def _binary(self, node: syntax.Binary) -> Typed:
        left, right = self.check(node.left), self.check(node.right)
        left, right = self._meeting(left, right.type), self._meeting(right, left.type)
        symbol = "==" if node.operator == "!=" else node.operator
        if NULL in (left.type, right.type):
            left, right = self.as_member(left), self.as_member(right)
            if self.scope.is_imported and self.scope.wraps and (quirk := self._with_wf_null(node, left, right)):
                return quirk
        if symbol in COMPARING:
            left, right = self._refuse_lost_share(left), self._refuse_lost_share(right)
        found = self.operation(node, symbol, left, right)
        if self.scope.is_imported:
            found = found or self.operation(node, symbol, _guess_adapted(left, right.type), right)
            found = found or self.operation(node, symbol, left, _guess_adapted(right, left.type))
        if found is None and DECIMAL in (without_null(left.type), without_null(right.type)):
            for reread in (self.as_decimal, self._as_double):
                first, second = reread(left) or left, reread(right) or right
                if found := self.operation(node, symbol, first, second):
                    self._accept(left, first, self._accept(right, second, found))
                    break
        if found is None:
            raise SemanticError(node, "type", messages.for_operator(node.operator, left, right))
        return typed.Not(BOOL, node, found) if node.operator == "!=" else found

    def _with_wf_null(self, node: syntax.Binary, left: Typed, right: Typed) -> Typed | None:
        """WF's odd results with the word `null`: `true | null` is null, and `1 + null` is text.

        It adds `null` as empty text to any number but a decimal.
        """
        other = without_null(right.type if left.type is NULL else left.type)
        if node.operator == "+" and other in NUMBERS - {DECIMAL}:
            left, right = (
                typed.Constant(STRING, each.source, "") if each.type is NULL else each for each in (left, right)
            )
            return self.operation(node, "+", left, right)
        return typed.Constant(Nullable(BOOL), node, None) if node.operator in ("&", "|") and other is BOOL else None

    def _logical(self, node: syntax.Logical) -> Typed:
        if self.scope.tests_absence:
            self._may_be_null |= optional_members.compared_beside_a_test(node)
        operands = tuple(map(self.condition, node.operands))
        for operand in operands:
            if operand.type is not BOOL:
                raise SemanticError(operand.source, "type", messages.for_condition(operand))
        return typed.Logical(BOOL, node, node.operator == "and", operands)

    def _within(self, node: syntax.Within) -> Typed:
        """Checks `in` and `between` as a table's cell is. To the debugger the comparisons remain one test."""
        if self.scope.tests_absence:
            self._may_be_null |= optional_members.compared_beside_a_test(node)
        type_ = self.check(node.subject).type
        test = cell_test_of(node).mapped(lambda each: in_column(each, type_))
        comparisons = condition_for(node.subject, test)
        found = self.check_made(comparisons)
        if node.form != "list":
            low, high = (constant_of(self.check(each)) for each in test.operands)
            with suppress(TypeError):  # a null has no order
                if NOT_CONSTANT not in (low, high) and low > high:
                    raise SemanticError(node, "type", "No value lies in this range. Write its lower end first.")
        self.reread[id(node)] = comparisons
        return replace(found, source=node)

    def _conditional(self, node: syntax.Conditional) -> Typed:
        test = self.fit(self.condition(node.test), BOOL)
        then, otherwise = self.check(node.then), self.check(node.otherwise)
        type_ = common_type(then.type, otherwise.type)
        if type_ is None:
            one, other = messages.described(otherwise.type), messages.described(then.type)
            problem = f"This is {one}, but the other result is {other}. Make both the same kind of value."
            raise SemanticError(node.otherwise, "type", problem)
        return typed.Conditional(type_, node, test, self.fit(then, type_), self.fit(otherwise, type_))

    def _cast(self, node: syntax.Cast) -> Typed:
        target = self.scope.resolve(node.type)
        value = self._meeting(self.check(node.operand), target)
        source = OBJECT if value.type is UNKNOWN else value.type
        if source in WHOLE_NUMBERS and is_unsettled(target):
            return value  # an enum that we know only by its numbers
        if may_be_related(source, target) or (source is OBJECT and is_unsettled(target)):
            return typed.Convert(target, node, value, None, is_cast=True)
        if value.type is UNKNOWN and without_null(target) not in NUMBERS:
            return typed.Convert(target, node, typed.Admit(target, node.operand, value), None, is_cast=True)
        if source is NULL and is_value_type(target):
            raise SemanticError(
                node, "type", f"{messages.described(target).capitalize()} cannot be null. Use Nullable<{target}>."
            )
        if source is VOID or not converts_explicitly(source, target):
            raise SemanticError(node, "type", messages.for_cast(value, target))
        return typed.Convert(target, node, value, conversion(source, target), is_cast=True)

    def _new(self, node: syntax.New) -> Typed:
        type_ = self.scope.resolve(node.type)
        if any(isinstance(each, syntax.Named) for each in node.arguments):
            return self._build(node, type_)
        arguments = [self.check(each) for each in node.arguments]
        if not arguments and (is_value_type(type_) or isinstance(type_, Nullable)):
            return typed.Constant(type_, node, default_value(type_))
        if isinstance(type_, FactType) and not type_.constructors:
            if arguments:
                raise SemanticError(
                    node, "call", f"Write new {type_}() with nothing in the brackets, then set its members."
                )
            return typed.Blank(type_, node)
        if not (overloads := type_.constructors if isinstance(type_, FactType) else constructors(type_)):
            raise SemanticError(node, "call", f"{messages.described(type_).capitalize()} cannot be made with `new`.")
        return self._invoke(node, overloads, None, arguments)

    def _build(self, node: syntax.New, type_: Type) -> typed.Build:
        """Checks `new` with named values."""
        if not isinstance(type_, FactType):
            raise SemanticError(node, "call", f"{type_} is not a fact, so its values cannot be given by name.")
        settings: dict[FactMember, Typed] = {}
        for each in node.arguments:
            if not isinstance(each, syntax.Named):
                raise SemanticError(each, "call", "Give every value a name, as in Total: 5, or none of them.")
            member = type_.members.get(each.name)
            if member is None or each.name.startswith("__"):
                hint = suggestion(each.name, type_.members)
                raise SemanticError(each, "unknown-member", f"{type_} has no member named {each.name}.{hint}")
            if member in settings:
                raise SemanticError(each, "call", f"{each.name} is given twice. Remove one.")
            settings[member] = self.fit(self.check(each.value), member.type)
        return typed.Build(type_, node, tuple(settings.items()))

    def _new_array(self, node: syntax.NewArray) -> Typed:
        item = self.scope.resolve(node.item)
        items = tuple(self.fit(self.check(each), item) for each in node.items)
        size = None if node.size is None else self.check(node.size)
        if size is not None and size.type not in WHOLE_NUMBERS:
            size = self.fit(size, INT)
        if isinstance(size, typed.Constant) and size.is_literal and size.value < len(items):
            problem = f"There are {len(items)} values for an array of {size.value}"
            raise SemanticError(node, "type", f"{problem}. Leave the size out: new {item}[] {{…}}.")
        return typed.ArrayOf(ListType(item, is_array=True), node, items, size)

    def _aggregate(self, node: syntax.Aggregate) -> Typed:
        items, variable = self._aggregate_source(node)
        name = variable.name
        outer, self.variables = self.variables, self.variables | {name: variable}
        try:
            where = None if node.where is None else self.fit(self.condition(node.where), BOOL)
            value = None if node.value is None else self.check(node.value)
            if node.function == "count":
                if node.value is not None:
                    raise SemanticError(node, "call", f"`count` takes no value. Write count({name} … where …).")
                return typed.Aggregate(INT, node, "count", variable, items, where, None)
            if node.function in ("any", "all") and node.value is not None:
                value = self.fit(self.condition(node.value), BOOL)
        finally:
            self.variables = outer
        if node.function == "all" and value is None:
            if where is None:
                raise SemanticError(node, "type", f"Say what must hold for all of them: all({name} … where …).")
            where, value = None, where
        if node.function == "any" and value is not None:  # the same search, in the form that can be looked up
            where, value = value if where is None else typed.Logical(BOOL, node, True, (where, value)), None
        if node.function in ("any", "all"):
            return typed.Aggregate(BOOL, node, node.function, variable, items, where, value)
        value = value or variable
        type_ = without_null(value.type)
        sample = typed.Variable(type_, node, "", 0, is_slot=False, path=None)
        found = self.operation(node, "+" if node.function == "sum" else "<", sample, sample)
        if not isinstance(found, typed.Operation) or (node.function == "sum" and type_ not in (*NUMBERS, TIMESPAN)):
            example = f"{node.function}({name}.Amount for {name} …)"
            problem = f"`{node.function}` does not work on {messages.described(type_)}"
            raise SemanticError(node, "type", f"{problem}. Write {example}.")
        if node.function == "sum":
            type_ = found.type
            value = converted(value, or_null(type_) if isinstance(value.type, Nullable) else type_)
        elif id(node) in self._unguarded:
            # In inference mode no test can guard another, so there the least or greatest of nothing is null.
            type_ = or_null(type_)
        return typed.Aggregate(type_, node, node.function, variable, items, where, value, found.operator)

    def _aggregate_source(self, node: syntax.Aggregate) -> tuple[Typed | None, typed.Variable]:
        depth = 1 + max((each.number for each in self.variables.values() if not each.is_slot), default=-1)
        if node.items is None:
            assert node.type is not None
            if not self.scope.has_working_memory:
                problem = "Only inference mode has a working memory to search"
                example = f"{node.function}({node.variable} in Lines)"
                raise SemanticError(node, "type", f"{problem}. Name a list instead: {example}.")
            type_ = self.scope.resolve(node.type)
            return None, typed.Variable(type_, node, node.variable, depth, is_slot=False, path=f"{type_}/")
        items = self.check(node.items)
        item = item_type(items.type)
        if item is None:
            raise SemanticError(node.items, "type", f"This is {messages.described(items.type)}, but a list is needed.")
        return items, typed.Variable(item, node, node.variable, depth, is_slot=False, path=path_of(items))

    def _assign(self, node: syntax.Assign) -> Typed:
        target = self.assignable(node.target)
        return typed.Store(VOID, node, target, self.fit(self.check(node.value), target.type))

    def assignable(self, node: Expression) -> typed.Field | typed.Invoke:
        """Checks the target of an assignment."""
        target = self.as_member(self.check(node))
        if isinstance(target, typed.Field) and not target.member.is_read_only:
            return target
        if isinstance(target, typed.Invoke) and isinstance(target.callee, Property | Indexer) and target.callee.set:
            return target
        if target in self.parameters:
            return typed.Field(target.type, node, self._this, FactMember("", target.type))
        if isinstance(node, syntax.Argument):
            needed = f"a member that is {messages.described(target.type)}"
            raise SemanticError(
                node.operand, "read-only", f"The term sets its {node.parameter}, so that must be {needed}."
            )
        if isinstance(node, syntax.Name | syntax.Member | syntax.Index):
            raise SemanticError(node, "read-only", "This can be read but not set. Store the value in another member.")
        raise SemanticError(node, "action", "Only a member or an item of a list can be set. Put it on the left: A = 1.")

    def _halt(self, node: syntax.Halt) -> Typed:
        if node.clears is not None:
            raise SemanticError(node, "action", "Halt takes true or false only in inference mode. Write Halt.")
        return typed.Halt(VOID, node)

    def _update(self, node: syntax.Update) -> Typed:
        return typed.Update(VOID, node, update_path(self.as_member(self.check(node.target)), self.scope.root))


def _guess_adapted(value: Typed, wanted: Type) -> Typed:
    """A number of guessed kind as the wanted fraction. It may really be whole, and so meet any fraction."""
    fraction = without_null(wanted)
    if fraction in FRACTIONS and without_null(value.type) in FRACTIONS and guesses_in(value):
        return converted(value, fraction if is_value_type(value.type) else Nullable(fraction))
    return value


def members_of(owner: Typed) -> Members:
    """The methods and the computed properties of a value, or of a `Static` type."""
    type_ = owner.type
    if isinstance(owner, typed.Static):
        return statics_of(type_)
    if isinstance(type_, FactType):
        return {**instance_members(type_), **type_.methods}
    return {} if type_ in (NULL, VOID) else instance_members(OBJECT if type_ is UNKNOWN else type_)


def _no_such_member(node: Node, owner: Typed, name: str) -> SemanticError:
    type_ = owner.type
    if isinstance(type_, EnumType) and isinstance(owner, typed.Static):
        return SemanticError(node, "unknown-member", messages.for_enum_value(type_, name))
    if isinstance(type_, Nullable) and name in instance_members(type_.inner):
        advice = f"Write .Value.{name} once you have tested it is not."
        return SemanticError(node, "unknown-member", f"This may be null. {advice}")
    names = [*members_of(owner), *(type_.members if isinstance(type_, FactType) else ())]
    if isinstance(node, syntax.Call) and isinstance(node.target, syntax.This) and not node.says_this:
        names = [*EXCEL_FUNCTIONS, *members_of(owner)]
    hint = library_alternative(type_, name) or suggestion(name, names)
    if not hint and isinstance(type_, FactType) and isinstance(node, syntax.Call):
        hint = " If it is .NET code, name a host module that stands in for it."
    if isinstance(node, syntax.Call) and node.says_this and name.upper() in EXCEL_FUNCTIONS:
        hint += " For Excel's function, leave out `this.`, and start the file with format 2."
    return SemanticError(node, "unknown-member", f"{type_} has no member named {name}.{hint}")

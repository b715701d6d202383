"""Reads rules for what they show about the types of their members. Faults are left for the checker to report."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import assert_never

from engine.language.built_ins import FUNCTIONS, as_comparison, built_in_name
from engine.language.deduction.unification import CallKey, Path, TypeEvidence, Unknowns
from engine.language.functions.catalogue import EXCEL_FUNCTIONS, ExcelFunction
from engine.language.periods import date_of, is_dated, period_operands
from engine.language.scope import TypeScope, UnknownTypeError, static_owner, statics_of
from engine.language.syntax.cells import operands_in, parse_heading
from engine.language.syntax.lexer import COMPARISON_SIGNS
from engine.language.tables import unlike_cells
from engine.language.type_traversal import is_unsettled, may_gain
from engine.library.clr_types import ARRAY_CLASS, generic, is_subtype, item_type
from engine.library.conversions import converts_implicitly
from engine.library.members.lookup import constructors, indexer, instance_members
from engine.library.operators import operator
from engine.model import syntax, types
from engine.model.documents import ClauseOwner, Rule, Term
from engine.model.syntax import Node
from engine.model.tables import DecisionTable
from engine.model.types import EnumType, FactType, Function, LibraryType, ListType, Property, Type, without_null

_ANY_VALUES_METHODS: dict[str, Type] = {
    "ToString": types.STRING,
    "Equals": types.BOOL,
    "CompareTo": types.INT,
    "GetHashCode": types.INT,
}
_DATE_FORMAT = re.compile("yy|MM|dd|HH|hh")


class Constraints:
    """Gives each expression a type or an unknown, and notes what its use demands of the unknowns.

    What open facts turn out to have is gathered in `instances` and `statics`. Members that are declared without a type
    already hold unknowns.
    """

    def __init__(self, scope: TypeScope, unknowns: Unknowns) -> None:
        self.scope = scope
        self.unknowns = unknowns
        self.instances: dict[FactType, TypeEvidence] = defaultdict(TypeEvidence)
        self.statics: dict[FactType, TypeEvidence] = defaultdict(TypeEvidence)
        self.constructed: dict[FactType, set[int]] = defaultdict(set)
        # Sums and differences, whose meaning waits until we know whether text, dates or numbers meet.
        self.undecided: list[tuple[str, Type, Type, Type]] = []
        self._types: dict[int, Type] = {}
        self._variables: dict[str, Type] = {}
        self._made: list[Node] = []  # keeps their ids from being used again

    def read(self, item: ClauseOwner) -> None:
        """Adds what an item's clauses and table show."""
        terms, self._variables = self.scope.terms, {}
        if self.scope.has_working_memory or isinstance(item, Term):
            self._types = {}
            named = [(each.name, each.type) for each in item.slots] if isinstance(item, Rule) else []
            named += [(each.name, terms.type_of(each)) for each in item.parameters] if isinstance(item, Term) else []
            for name, type_ in named:
                self._variables[name] = types.UNKNOWN
                with suppress(UnknownTypeError):
                    self._variables[name] = self.scope.resolve(type_)
        for part, clause in terms.expanded(item).clauses.items():
            is_value = not item.is_action if isinstance(item, Term) else part == "if"
            for node in clause.nodes:
                if not is_value and isinstance(node, syntax.Call) and self.scope.is_excel_call(node):
                    self._made.append(node := replace(node, says_this=True))  # an action is a method of the class
                (self.condition if part == "if" and not isinstance(item, Term) else self.of)(node)
        if isinstance(item, Rule) and item.table:
            self._table(item.table)
        if isinstance(item, Rule) and is_dated(item) and self.scope.dated_by:
            date = date_of(self.scope.dated_by, item, self.scope.root.members)
            for node in (date, *period_operands(item)):
                self._binary("<", self._in_cell(node), types.DATETIME)

    def _table(self, table: DecisionTable) -> None:
        for column, cells in zip(table.columns, table.cells_by_column, strict=True):
            type_ = self._in_cell(parse_heading(column.text))
            known = self.unknowns.known(type_)
            if column.part == "then" and table.policy.collects and isinstance(known, ListType):
                type_ = known.item
            if column.part == "then" and table.hit == "count":  # whose cells are only labels
                self.unknowns.flow(types.INT, type_)
                continue
            for symbol, operand in (each for text in unlike_cells(cells) for each in operands_in(text, column.part)):
                value = self._enum_with(operand, type_) or self._in_cell(operand)
                if column.part == "if":
                    self._binary(symbol, type_, value)
                else:
                    self.unknowns.flow(value, type_)

    def _in_cell(self, node: syntax.Expression) -> Type:
        self._made.append(expanded := self.scope.terms.expression(node, self._variables))
        return self.of(expanded)

    def _enum_with(self, operand: Node, column: Type) -> Type | None:
        """The enum whose value a cell names without its type."""
        known = self.unknowns.known(column)
        enums = (each for each in ([known] if known else self.scope.named_types) if isinstance(each, EnumType))
        return next((each for each in enums if isinstance(operand, syntax.Name) and operand.name in each.numbers), None)

    def condition(self, node: Node) -> None:
        self.unknowns.unify(self.of(node), types.BOOL)

    def of(self, node: Node) -> Type:
        """A node's type, which may be an unknown's stand-in."""
        found = self._types.get(id(node))
        if found is None:
            found = types.UNKNOWN
            with suppress(UnknownTypeError):
                found = self._visit(node)
            self._types[id(node)] = found
        return found

    def _visit(self, node: Node) -> Type:
        match node:
            case syntax.Literal():
                return types.DECIMAL if node.written and not self.scope.is_imported else node.type
            case syntax.Binary():
                return self._binary(node.operator, self.of(node.left), self.of(node.right))
            case syntax.This():
                return self.scope.root
            case syntax.Name() if node.name in self._variables:
                return self._variables[node.name]
            case syntax.Name() if self.scope.has_working_memory:
                return self.scope.find(node.name) or types.UNKNOWN
            case syntax.Aggregate():
                return self._aggregate(node)
            case syntax.Call() if self.scope.is_excel_call(node):
                return self._function(self.scope.function_of(node), node.arguments)
            case syntax.Conditional():
                return self._function(EXCEL_FUNCTIONS["IF"], [*syntax.children(node)])
            case syntax.Call() if self.scope.has_working_memory and (name := built_in_name(node)):
                return self._built_in(node, name)
            case syntax.Name():
                return self.member(self.scope.root, node.name)
            case syntax.Member():
                if owner := static_owner(self.scope, node.target, node.name, self._variables):
                    return self._static_member(owner, node.name)
                return self.member(self.of(node.target), node.name)
            case syntax.Call():
                if owner := static_owner(self.scope, node.target, node.name, self._variables):
                    return self._static_call(owner, node.name, [*map(self.of, node.arguments)])
                self._note_format(node)
                return self._call(self.of(node.target), node.name, [*map(self.of, node.arguments)])
            case syntax.Index():
                return self._index(self.of(node.target), tuple(map(self.of, node.indexes)))
            case syntax.Assign():
                target = self.of(node.target)
                self.unknowns.flow(self.of(node.value), target)
            case syntax.Logical() | syntax.Unary(operator="not"):
                for operand in syntax.children(node):
                    self.condition(operand)
                return types.BOOL
            case syntax.Within():
                subject, symbol = self.of(node.subject), "==" if node.form == "list" else "<"
                for operand in node.operands:
                    self._binary(symbol, subject, self._enum_with(operand, subject) or self.of(operand))
                return types.BOOL
            case syntax.Unary():
                return self.arithmetic("-", types.INT, self.of(node.operand))
            case syntax.Directed():
                return self.of(node.operand)
            case syntax.Argument():
                type_ = self.scope.resolve(node.type)
                given = self._enum_with(node.operand, type_) or self.of(node.operand)
                if type_ is types.OBJECT:
                    return given
                self.unknowns.flow(given, type_)
                return type_
            case syntax.Cast():
                return self._cast(self.of(node.operand), self.scope.resolve(node.type))
            case syntax.New():
                return self._new(node, self.scope.resolve(node.type))
            case syntax.NewArray():
                item = self.scope.resolve(node.item)
                for each in syntax.children(node):
                    self.unknowns.flow(self.of(each), types.INT if each is node.size else item)
                return ListType(item, is_array=True)
            case syntax.Update():
                self.of(node.target)
            case (
                syntax.Halt()
                | syntax.TypeReference()
                | syntax.Named()
                | syntax.TermUse()
                | syntax.Opaque()
                | syntax.Unparsed()
            ):
                pass  # they show nothing about types
            case _:
                assert_never(node)
        return types.UNKNOWN

    def _binary(self, symbol: str, left: Type, right: Type) -> Type:
        if symbol in COMPARISON_SIGNS:
            self.unknowns.compare(left, right)
            for unknown in filter(None, map(self.unknowns.get, (left, right))):
                unknown.evidence.is_ordered |= symbol[0] in "<>"
            return types.BOOL
        if symbol in "*/%" or (self.unknowns.is_number(left) and self.unknowns.is_number(right) and symbol in "+-"):
            return self.arithmetic(symbol, left, right)
        result = self.unknowns.new()
        if not self.decide(symbol, left, right, result):
            self.undecided.append((symbol, left, right, result))
        return result

    def arithmetic(self, symbol: str, left: Type, right: Type, result: Type | None = None) -> Type:
        """Notes that numbers meet in an operator, and gives the result's type."""
        unknowns = self.unknowns
        if isinstance(owner := unknowns.known(left), FactType):
            return owner
        if result is None and not (unknowns.get(left) or unknowns.get(right)):
            found = operator(symbol, without_null(left), without_null(right))
            # A literal fraction bends to the other side.
            fallback = types.DECIMAL if self.scope.is_imported else types.DOUBLE
            return found.returns if found else types.ULONG if {left, right} <= types.WHOLE_NUMBERS else fallback
        result = result or unknowns.new()
        for each in (left, right, result):
            unknowns.make_number(each)
        for each in (left, right):
            unknowns.flow(each, result)
        if symbol in "&|":
            unknowns.flow(result, types.INT)
        return result

    def decide(self, symbol: str, left: Type, right: Type, result: Type) -> bool:
        """Settles a `+`, `-`, `&` or `|` if enough is known."""
        unknowns = self.unknowns
        first, second, outcome = map(unknowns.known, (left, right, result))
        are_numbers = [unknowns.is_number(each) for each in (left, right, result)]
        if symbol == "+" and types.STRING in (first, second, outcome):
            for unknown in filter(None, map(unknowns.get, (left, right))):
                unknown.evidence.is_joined_to_text = True
            unknowns.unify(result, types.STRING)
        elif isinstance(first, FactType):
            unknowns.unify(result, first)
            if is_unsettled(first):
                unknowns.unify(right, first)
        elif symbol in "&|" and types.BOOL in (first, second, outcome):
            for each in (left, right, result):
                unknowns.unify(each, types.BOOL)
        elif first is not None and second is not None and not all(are_numbers[:2]):
            found = operator(symbol, first, second)
            unknowns.unify(result, found.returns if found else types.UNKNOWN)
        elif times := _times(symbol, first, second, outcome):
            for each, type_ in zip((left, right, result), times, strict=True):
                unknowns.unify(each, type_)
        elif all(are_numbers[:2]) or (are_numbers[2] and not isinstance(first, EnumType)):
            self.arithmetic(symbol, left, right, result)
        else:
            return False
        return True

    def member(self, owner: Type, name: str) -> Type:
        """The type of a member, which an open or unknown owner gains if it lacks it."""
        known = self.unknowns.known(owner)
        if known is None:
            unknown = self.unknowns.get(owner)
            assert unknown is not None
            if name not in unknown.evidence.members:
                part = self._part(unknown.evidence.members, name, unknown.path)
                unknown.evidence.uses.append(lambda type_: self.unknowns.equate(self.member(type_, name), part))
            return unknown.evidence.members[name]
        if isinstance(known, FactType):
            if name in known.members:
                return known.members[name].type
            if may_gain(known, name) and name not in known.methods:
                return self._part(self.instances[known].members, name, (known, ()))
        found = instance_members(known).get(name) or instance_members(owner).get(name)
        return found.type if isinstance(found, Property) else types.UNKNOWN

    def _part(self, parts: dict[str, Type], name: str, owner_path: Path | None) -> Type:
        """The type of the part of that name. A new one is as it is declared, or else an unknown."""
        if name not in parts:
            path = owner_path and (owner_path[0], (*owner_path[1], name))
            declared = self.scope.nested_members.get(path) if path else None
            parts[name] = self.unknowns.new(path) if declared is None else declared.type
        return parts[name]

    def _static_member(self, owner: Type, name: str) -> Type:
        if isinstance(owner, EnumType):
            return owner
        found = statics_of(owner).get(name)
        if found is None and is_unsettled(owner):
            return self._part(self.statics[owner].members, name, None)
        return found.type if isinstance(found, Property) else types.UNKNOWN

    def _static_call(self, owner: Type, name: str, arguments: list[Type]) -> Type:
        found = statics_of(owner).get(name)
        if found is None and is_unsettled(owner):
            return self._result(self.statics[owner], (name, len(arguments)))
        return self._overloads(found, arguments) if isinstance(found, tuple) else types.UNKNOWN

    def _note_format(self, node: syntax.Call) -> None:
        """Learns from a format: `ToString("F2")` is a number's, and `ToString("yyyy")` a date's."""
        match node:
            case syntax.Call(name="ToString", arguments=(syntax.Literal(value=str(form)), *_)):
                if _DATE_FORMAT.search(form):
                    self.unknowns.unify(self.of(node.target), types.DATETIME)
                elif unknown := self.unknowns.get(self.of(node.target)):
                    unknown.evidence.is_ordered = True

    def _call(self, owner: Type, name: str, arguments: list[Type]) -> Type:
        known = self.unknowns.known(owner)
        extensions = self.scope.schema.extensions.get(name)
        if known is None and name in _ANY_VALUES_METHODS:
            if name != "ToString" and len(arguments) == 1:
                self._binary("==" if name == "Equals" else "<", owner, arguments[0])
            return _ANY_VALUES_METHODS[name]
        if known is None and not extensions:
            unknown = self.unknowns.get(owner)
            assert unknown is not None
            result = self._result(unknown.evidence, (name, len(arguments)))
            unknown.evidence.uses.append(lambda type_: self.unknowns.equate(self._call(type_, name, arguments), result))
            return result
        own = known.methods.get(name) or known.statics.get(name) if isinstance(known, FactType) else None
        found = own or (instance_members(known).get(name) if known else None)
        if isinstance(found, tuple):
            return self._overloads(found, arguments)
        if extensions:
            return self._overloads(extensions, [owner, *arguments])
        if known and is_unsettled(known) and may_gain(known, name):
            return self._result(self.instances[known], (name, len(arguments)))
        return types.UNKNOWN

    def _result(self, evidence: TypeEvidence, key: CallKey) -> Type:
        if key not in evidence.calls:
            evidence.calls[key] = self.unknowns.new(is_loose=True)
        return evidence.calls[key]

    def _overloads(self, overloads: Sequence[Function], arguments: list[Type]) -> Type:
        """Learns whatever every overload that could apply agrees on."""
        unknowns = self.unknowns
        candidates = [
            (taken, function.returns)
            for function in overloads
            if (taken := _parameter_types(function, len(arguments))) is not None
            and all(map(self._could_be, arguments, taken))
        ]
        if not candidates:
            return types.UNKNOWN
        results = {returns for _, returns in candidates}
        result = next(iter(results)) if len(results) == 1 else unknowns.new()
        for position, argument in enumerate(arguments):
            options = {taken[position] for taken, _ in candidates}
            if len(options) == 1:
                unknowns.flow(argument, self._likeliest(options.pop(), argument))
            elif options <= types.NUMBERS:
                unknowns.make_number(argument)
                if options <= types.FRACTIONS and (unknown := unknowns.get(argument)):
                    unknown.is_never_whole = True
                if len(results) > 1 and results <= types.NUMBERS:  # Math.Abs and its like give what they take
                    unknowns.make_number(result)
                    unknowns.flow(argument, result)
            elif (sequence := generic("IEnumerable", types.STRING)) in options and not unknowns.is_number(argument):
                unknowns.unify(argument, self._likeliest(sequence, argument))  # as in string.Join
            elif types.STRING in options and types.OBJECT not in options and not options & types.NUMBERS:
                unknowns.flow(argument, types.STRING)
        return result

    def _likeliest(self, parameter: Type, argument: Type) -> Type:
        """The type that an argument most likely has. What is passed as a collection of some kind is a list."""
        unknown = self.unknowns.get(argument)
        if unknown and isinstance(parameter, LibraryType):
            if is_subtype(ListType(types.OBJECT, is_array=True), parameter):
                return ListType(self.unknowns.new(unknown.path), is_array=parameter is ARRAY_CLASS)
            if parameter.name == "IEnumerable":
                return ListType(parameter.arguments[0])
        return parameter

    def _could_be(self, argument: Type, parameter: Type) -> bool:
        known = self.unknowns.known(argument)
        if parameter in (types.OBJECT, types.UNKNOWN) or self.unknowns.get(parameter):
            return True
        if self.unknowns.is_number(argument):
            return without_null(parameter) in (types.FRACTIONS if known in types.FRACTIONS else types.NUMBERS)
        if known is None or known in (types.NULL, types.UNKNOWN):
            return True
        if isinstance(known, FactType | ListType):
            return parameter not in (*types.NUMBERS, types.STRING, types.BOOL)
        return converts_implicitly(known, parameter)

    def _index(self, owner: Type, keys: tuple[Type, ...]) -> Type:
        known = self.unknowns.known(owner)
        found = known.indexer if isinstance(known, FactType) else known and indexer(known)
        if found:
            for key, type_ in zip(keys, found.keys, strict=False):
                self.unknowns.flow(key, type_)
            return found.type
        unknown = self.unknowns.get(owner)
        if known and is_unsettled(known):
            evidence = self.instances[known]
        elif known is None and unknown is not None:
            evidence = unknown.evidence
        else:
            return types.UNKNOWN
        if evidence.item is None:
            evidence.keys = keys
            evidence.item = self.unknowns.new(unknown.path if unknown else None, is_loose=keys == (types.STRING,))
        item = evidence.item
        evidence.uses.append(lambda type_: self.unknowns.equate(self._index(type_, keys), item))
        return item

    def _cast(self, operand: Type, target: Type) -> Type:
        if operand in types.WHOLE_NUMBERS and is_unsettled(target):
            return operand
        unknown = self.unknowns.get(operand)
        if unknown is not None and unknown.is_loose:
            unknown.evidence.is_mixed = True  # .NET's `object`, which has to be cast before use
        elif unknown is not None and without_null(target) in types.NUMBERS:
            unknown.evidence.is_ordered = True  # a number, unless it turns out to be an enum
        return target

    def _function(self, function: ExcelFunction | None, arguments: Sequence[Node]) -> Type:
        """Learns from the parameters of one of Excel's functions."""
        unknowns, given = self.unknowns, [*map(self.of, arguments)]
        if function is None:
            return types.UNKNOWN
        result = unknowns.new() if function.returns is types.UNKNOWN else function.returns
        for position, type_ in enumerate(given):
            parameter, unknown = function.parameter_at(position), unknowns.get(type_)
            match parameter and parameter.kind:
                case "test" | "date" as kind:
                    unknowns.unify(type_, types.BOOL if kind == "test" else types.DATETIME)
                case "value" if function.returns is types.UNKNOWN:
                    unknowns.flow(type_, result)
                case "value":
                    unknowns.compare(type_, types.NULL)
                case "text" if unknown:  # which any number can be
                    unknown.evidence.is_joined_to_text = True
                case "number" if unknown and parameter and parameter.repeats and len(given) == 1:
                    unknowns.bind(unknown, ListType(item := unknowns.new(unknown.path)))
                    unknowns.make_number(item)
                case "number" | "whole" if unknowns.known(type_) is None:
                    unknowns.make_number(type_)
        return result

    def _built_in(self, node: syntax.Call, name: str) -> Type:
        if (comparison := as_comparison(node)) is not None:
            return self._visit(comparison)
        arguments = [*map(self.of, node.arguments)]
        return self._overloads(FUNCTIONS.get(name, ()), arguments)

    def _aggregate(self, node: syntax.Aggregate) -> Type:
        if node.items is None:
            assert node.type is not None
            item = self.scope.resolve(node.type)
        else:
            items = self.of(node.items)
            if (unknown := self.unknowns.get(items)) and unknown.evidence.type is None:
                self.unknowns.bind(unknown, ListType(self.unknowns.new(unknown.path)))
            item = item_type(self.unknowns.known(items) or types.UNKNOWN) or types.UNKNOWN
        outer, self._variables = self._variables, self._variables | {node.variable: item}
        if node.where is not None:
            self.condition(node.where)
        value = item if node.value is None else self.of(node.value)
        self._variables = outer
        if node.function in ("any", "all", "count"):
            if node.value is not None and node.function != "count":
                self.unknowns.unify(value, types.BOOL)
            return types.INT if node.function == "count" else types.BOOL
        self._binary("<", value, value)
        return value

    def _new(self, node: syntax.New, type_: Type) -> Type:
        for each in node.arguments:
            if isinstance(each, syntax.Named):
                self.unknowns.flow(self.of(each.value), self.member(type_, each.name))
        arguments = [self.of(each) for each in node.arguments if not isinstance(each, syntax.Named)]
        if is_unsettled(type_):
            self.constructed[type_].add(len(arguments))
        else:
            self._overloads(type_.constructors if isinstance(type_, FactType) else constructors(type_), arguments)
        return type_


def _parameter_types(function: Function, count: int) -> list[Type] | None:
    taken = [each.type for each in function.parameters]
    if function.is_variadic and isinstance(tail := taken[-1], ListType) and count >= len(taken) - 1:
        return taken[:-1] + [tail.item] * (count - len(taken) + 1)
    return taken if len(taken) == count else None


def _times(symbol: str, left: Type | None, right: Type | None, result: Type | None) -> tuple[Type, Type, Type] | None:
    """The likeliest sum or difference of dates and durations that agrees with what is known."""
    forms: list[tuple[Type, Type, Type]] = [(types.DATETIME, types.DATETIME, types.TIMESPAN)] if symbol == "-" else []
    forms += [(types.DATETIME, types.TIMESPAN, types.DATETIME), (types.TIMESPAN, types.TIMESPAN, types.TIMESPAN)]
    known = (left, right, result)
    if types.DATETIME not in known and types.TIMESPAN not in known:
        return None
    return next((form for form in forms if all(a in (None, b) for a, b in zip(known, form, strict=True))), None)

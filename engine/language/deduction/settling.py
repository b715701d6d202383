"""Fills in a scope's open facts with the members that the rules use, and the types that suit them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from engine.background import paced
from engine.language.conversions import is_unsettled
from engine.language.deduction.guesses import guess
from engine.language.deduction.numbers import Number, choose_numbers
from engine.language.deduction.unknowns import Shape, Unknown, Unknowns
from engine.language.deduction.uses import Uses
from engine.language.retyping import leaf_types, reachable_facts, retyped
from engine.language.scope import Scope
from engine.language.unbound import Unbound
from engine.model.documents import NamedCondition, Rule, Term
from engine.model.types import (
    UNKNOWN,
    EnumType,
    FactMember,
    FactType,
    Function,
    Indexer,
    Parameter,
    Property,
    Type,
    is_value_type,
    or_null,
)


def infer_types(scope: Scope, items: Iterable[Rule | NamedCondition | Term]) -> None:
    facts = list(reachable_facts([scope.root, *scope.named_types]))
    unknowns = Unknowns()
    extensions = FactType("", methods=dict(scope.schema.extensions))
    for fact in (*facts, extensions):
        _put_stand_ins(unknowns, fact)
    if not unknowns.all and not any(fact.is_open for fact in facts):
        return
    scope.schema = replace(scope.schema, extensions=extensions.methods)
    uses = Uses(scope, unknowns)
    for item in paced(items):
        uses.read(item)
    guess(uses)
    _Settler(uses).settle([*facts, extensions])
    scope.schema = replace(scope.schema, extensions=extensions.methods)


def _put_stand_ins(unknowns: Unknowns, fact: FactType) -> None:
    """Parameters without a type take any value, and stay so."""

    def for_member(member: FactMember) -> FactMember:
        path = (fact, (member.name,))
        return replace(member, type=retyped(member.type, lambda leaf: unknowns.new(path) if leaf is UNKNOWN else leaf))

    def for_result(type_: Type) -> Type:
        return unknowns.new(is_loose=True) if type_ is UNKNOWN else type_

    _change_parts(fact, for_member, for_result, lambda each: replace(each, returns=for_result(each.returns)))


def _change_parts(
    fact: FactType,
    member: Callable[[FactMember], FactMember],
    property_type: Callable[[Type], Type],
    function: Callable[[Function], Function],
) -> None:
    fact.members = {name: member(each) for name, each in fact.members.items()}
    fact.methods = {name: tuple(map(function, overloads)) for name, overloads in fact.methods.items()}
    fact.statics = {
        name: replace(each, type=property_type(each.type)) if isinstance(each, Property) else tuple(map(function, each))
        for name, each in fact.statics.items()
    }


class _Settler:
    def __init__(self, uses: Uses) -> None:
        self._uses = uses
        self._scope = uses.scope
        self._unknowns = uses.unknowns
        self._enums = self._find_enums()
        self._numbers: dict[Unknown, Number] = choose_numbers(self._unknowns.all, self._answered())
        self._facts: dict[Shape, FactType] = {}
        self._in_progress: set[Unknown] = set()
        waiting = [each for each in self._unknowns.all if each.may_be_null]
        while waiting:
            newly = [each for each in waiting.pop().targets if not each.may_be_null]
            for each in newly:
                each.may_be_null = True
            waiting += newly

    def settle(self, facts: list[FactType]) -> None:
        for fact in facts:
            _change_parts(fact, self._declared_member, self._type, lambda each: self._returning(each, each.returns))
        for fact, shape in self._uses.instances.items():
            self._fill(fact, shape)
        for fact, shape in self._uses.statics.items():
            for name, type_ in shape.members.items():
                getter = Unbound("static", f"{fact}.{name}")
                fact.statics[name] = Property(name, self._type(type_), getter, is_field=True, is_host=True, set=getter)
            fact.statics |= self._functions(shape, f"{fact}.")
        for fact, counts in self._uses.constructed.items():
            if counts != {0}:
                call = Unbound("static", f"new {fact}")
                fact.constructors = tuple(_taking(count, f"new {fact}", fact, call) for count in sorted(counts))
        for fact, enum in self._enums.items():
            self._scope.substitute(fact, enum)

    def _answered(self) -> dict[Unknown, bool]:
        """Our own files need no such hint, since an undeclared number in them is a decimal."""
        answers = self._scope.answered_numbers if self._scope.is_imported else {}
        shapes = (*self._uses.instances.values(), *self._uses.statics.values(), *(e.shape for e in self._unknowns.all))
        calls = (each for shape in (shapes if answers else ()) for each in shape.calls.items())
        results = ((name, self._unknowns.get(returns)) for (name, _), returns in calls if name in answers)
        return {unknown: answers[name] for name, unknown in results if unknown}

    def _find_enums(self) -> dict[FactType, EnumType]:
        """A .NET type is an enum if its static members are only compared and stored, with nothing else."""
        enums = {}
        for fact, statics in self._uses.statics.items():
            values = [unknown for each in statics.members.values() if (unknown := self._unknowns.get(each))]
            is_class = statics.calls or fact in self._uses.constructed or fact in self._uses.instances
            shapes = [each.shape for each in values]
            if not is_class and not any(s.type not in (None, fact) or s.is_number or s.has_parts for s in shapes):
                names = {name: number for number, name in enumerate(statics.members)}
                enums[fact] = EnumType(fact.name, fact.clr, names, is_open=True)
                for value in values:
                    self._unknowns.bind(value, fact)
        return enums

    def _type(self, type_: Type) -> Type:
        return retyped(type_, self._leaf)

    def _leaf(self, type_: Type) -> Type:
        unknown = self._unknowns.get(type_)
        if unknown is None:
            return self._enums.get(type_, type_) if isinstance(type_, FactType) else type_
        shape = unknown.shape
        if shape.is_mixed or unknown in self._in_progress:
            return UNKNOWN
        if shape.type is not None:
            self._in_progress.add(unknown)  # a list may be added to itself
            found = self._type(shape.type)
            self._in_progress.remove(unknown)
        elif unknown in self._numbers:
            found = self._numbers[unknown].type
        elif shape.has_parts:
            found = self._nameless_fact(unknown)
        else:
            return UNKNOWN
        return or_null(found) if unknown.may_be_null else found

    def _nameless_fact(self, unknown: Unknown) -> FactType:
        if unknown.shape not in self._facts:
            name = unknown.path[1][-1] if unknown.path else "fact"
            self._facts[unknown.shape] = fact = FactType(name, is_open=True)
            in_progress, self._in_progress = self._in_progress, set()
            self._fill(fact, unknown.shape)
            self._in_progress = in_progress
        return self._facts[unknown.shape]

    def _fill(self, fact: FactType, shape: Shape) -> None:
        for name, type_ in shape.members.items():
            fact.members[name] = self._member(FactMember(name, type_))
        fact.methods |= self._functions(shape, "")
        if shape.item is not None and is_unsettled(fact):
            keys = (UNKNOWN,) * len(shape.keys)
            get, store = Unbound("index", f"{fact}[ ]"), Unbound("store", f"{fact}[ ]")
            fact.indexer = Indexer(keys, self._type(shape.item), get, store, is_host=True)

    def _declared_member(self, member: FactMember) -> FactMember:
        has_unknowns = any(map(self._unknowns.get, leaf_types(member.type)))
        return self._member(member) if has_unknowns else replace(member, type=self._type(member.type))

    def _member(self, member: FactMember) -> FactMember:
        unknown, type_ = self._unknowns.get(member.type), self._type(member.type)
        if unknown is None and member.type == type_:
            declared = (each for each in self._scope.nested_members.values() if each.name == member.name)
            return next((each for each in declared if each.type == type_), member)
        return replace(
            member,
            type=type_,
            accepts_null=not is_value_type(type_),
            is_optional=member.is_optional or (unknown is not None and unknown.may_be_null),
            is_inferred=True,
            is_guessed=self._is_guessed(member.type),
        )

    def _is_guessed(self, type_: Type, depth: int = 0) -> bool:
        for unknown in filter(None, map(self._unknowns.get, leaf_types(type_))):
            if unknown in self._numbers and self._numbers[unknown].is_guessed and not unknown.shape.is_mixed:
                return True
            if unknown.shape.type is not None and depth < 4 and self._is_guessed(unknown.shape.type, depth + 1):
                return True
        return False

    def _functions(self, shape: Shape, prefix: str) -> dict[str, tuple[Function, ...]]:
        functions: dict[str, tuple[Function, ...]] = {}
        for (name, count), returns in shape.calls.items():
            call = Unbound("static" if prefix else "method", prefix + name)
            functions[name] = (*functions.get(name, ()), self._returning(_taking(count, name, UNKNOWN, call), returns))
        return functions

    def _returning(self, function: Function, returns: Type) -> Function:
        return replace(function, returns=self._type(returns), is_guessed=self._is_guessed(returns))


def _taking(count: int, name: str, returns: Type, call: Unbound) -> Function:
    return Function(name, (Parameter("value", UNKNOWN),) * count, returns, call, is_host=True)

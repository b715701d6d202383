"""Settles the unknowns, by heuristics where the rules only hint, and writes the types into the scope's open facts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import replace
from operator import attrgetter

from engine.background import paced
from engine.language.deduction.constraints import Constraints
from engine.language.deduction.unification import TypeEvidence, Unknown, Unknowns
from engine.language.scope import TypeScope
from engine.language.type_traversal import change_members, is_unsettled, leaf_types, reachable_facts, retyped
from engine.language.typed import Unbound
from engine.library.clr_types import find_type
from engine.library.members.lookup import instance_members
from engine.model import types
from engine.model.documents import ClauseOwner
from engine.model.types import (
    EnumType,
    FactMember,
    FactType,
    Function,
    Indexer,
    ListType,
    MapType,
    Parameter,
    Property,
    Schema,
    Type,
    is_value_type,
    or_null,
)

# Facts often have members of these names, so one of them alone does not show a library type. The run finds out.
_EVERYDAY_NAMES = frozenset(
    {"Capacity", "Count", "Current", "Keys", "Length", "Value", "Values"}
    | {"Date", "Day", "Hour", "Kind", "Minute", "Month", "Second", "Year"}
    | {"Days", "Hours", "Minutes", "Seconds", "TotalDays", "TotalHours"}
)


def deduce_types(scope: TypeScope, items: Iterable[ClauseOwner]) -> None:
    """Fills in the scope's open facts with the members that these items use, and the types that suit them."""
    facts = list(reachable_facts([scope.root, *scope.named_types]))
    unknowns = Unknowns()
    extensions = FactType("", methods=dict(scope.schema.extensions))
    for fact in (*facts, extensions):
        _put_unknowns(unknowns, fact)
    if not unknowns.all and not any(fact.is_open for fact in facts):
        return
    scope.schema = replace(scope.schema, extensions=extensions.methods)
    constraints = Constraints(scope, unknowns)
    for item in paced(items):
        constraints.read(item)
    _apply_heuristics(constraints)
    _Substitution(constraints).settle([*facts, extensions])
    scope.schema = replace(scope.schema, extensions=extensions.methods)


def _put_unknowns(unknowns: Unknowns, fact: FactType) -> None:
    """Gives an unknown to each member and result without a type. Parameters without one take any value."""

    def for_member(member: FactMember) -> FactMember:
        path = (fact, (member.name,))
        type_ = retyped(member.type, lambda leaf: unknowns.new(path) if leaf is types.UNKNOWN else leaf)
        return replace(member, type=type_)

    def for_result(type_: Type) -> Type:
        return unknowns.new(is_loose=True) if type_ is types.UNKNOWN else type_

    change_members(fact, for_member, for_result, lambda each: replace(each, returns=for_result(each.returns)))


def _apply_heuristics(constraints: Constraints) -> None:
    """Settles what the rules only hint at, the surest hints first."""
    steps = (_decide_sums, _recognise_nullables, _recognise_types, _take_as_text, _take_as_numbers)
    while any(step(constraints) for step in steps):
        pass


def _undecided(unknowns: Unknowns) -> Iterator[Unknown]:
    return (each for each in [*unknowns.all] if each.evidence.type is None and not each.evidence.is_number)


def _decide_sums(constraints: Constraints) -> bool:
    waiting, constraints.undecided = constraints.undecided, []
    still_waiting = [each for each in waiting if not constraints.decide(*each)]
    constraints.undecided += still_waiting
    return len(still_waiting) < len(waiting)


def _recognise_types(constraints: Constraints) -> bool:
    found = False
    for unknown in _undecided(constraints.unknowns):
        evidence = unknown.evidence
        if evidence.has_parts and (type_ := _host_class(constraints, evidence) or _library_type(constraints, unknown)):
            constraints.unknowns.bind(unknown, type_)
            found = True
    return found


def class_offering(schema: Schema, methods: Set[str]) -> FactType | None:
    """The one host class that has all these methods."""
    classes = [each for each in schema.types if isinstance(each, FactType) and methods <= each.methods.keys()]
    bases = [each for each in classes if each.base not in classes]
    return bases[0] if methods and len(bases) == 1 else None


def _host_class(constraints: Constraints, evidence: TypeEvidence) -> Type | None:
    found = class_offering(constraints.scope.schema, {name for name, _ in evidence.calls})
    return None if found is None or _library_candidates(evidence) else found


def _library_candidates(evidence: TypeEvidence, item: Type = types.STRING) -> list[Type]:
    """The types of the library that have all the members which the rules use, the likeliest first."""
    enumerator = find_type("IEnumerator", (item,))
    assert enumerator is not None
    collections: list[Type] = [ListType(item), ListType(item, is_array=True), MapType(types.STRING, item)]
    if evidence.keys:
        candidates = collections[2:] if evidence.keys == (types.STRING,) else [*collections, types.STRING]
    else:
        candidates = [*collections, types.STRING, types.DATETIME, types.TIMESPAN, enumerator]

    def offers_all(type_: Type) -> bool:
        members = instance_members(type_)
        return all(isinstance(members.get(name), Property) for name in evidence.members) and all(
            isinstance(overloads := members.get(name), tuple)
            and any(each.is_variadic or len(each.parameters) == count for each in overloads)
            for name, count in evidence.calls
        )

    return [*filter(offers_all, candidates)] if len(evidence.keys) < 2 else []


def _library_type(constraints: Constraints, unknown: Unknown) -> Type | None:
    evidence = unknown.evidence
    telling_members = evidence.members.keys() - _EVERYDAY_NAMES
    if not (evidence.calls or evidence.keys or telling_members or _is_in_sum(constraints, evidence)):
        return None
    candidates = _library_candidates(evidence)
    if not candidates or (types.STRING in candidates and len(candidates) > 1 and not evidence.keys):
        return None  # `Tags.Contains("x")` suits text and lists alike
    item = evidence.item or constraints.unknowns.new(unknown.path)
    found = _library_candidates(evidence, item)[0]
    if isinstance(found, ListType) and evidence.keys and constraints.unknowns.known(evidence.keys[0]) is types.STRING:
        return MapType(types.STRING, item)
    return found


def _is_in_sum(constraints: Constraints, evidence: TypeEvidence) -> bool:
    parts = (constraints.unknowns.get(part) for each in constraints.undecided for part in each[1:])
    return any(each is not None and each.evidence is evidence for each in parts)


def _recognise_nullables(constraints: Constraints) -> bool:
    """`X.HasValue` shows that X may be null, and that `X.Value` is like X. It is a number unless shown otherwise."""
    found = False
    for unknown in constraints.unknowns.all:
        evidence = unknown.evidence
        values = [each for (name, _), each in evidence.calls.items() if name == "GetValueOrDefault"]
        has_null_member = "HasValue" in evidence.members or (evidence.is_number and "Value" in evidence.members)
        if unknown.path and (values or has_null_member):
            values += [each for name, each in evidence.members.items() if name == "Value"]
            evidence.members, evidence.calls, evidence.uses = {}, {}, []
            unknown.may_be_null = evidence.is_ordered = found = True
            for value in values:
                constraints.unknowns.compare(value, unknown.stand_in)
    return found


def _take_as_text(constraints: Constraints) -> bool:
    found = False
    for unknown in _undecided(constraints.unknowns):
        evidence = unknown.evidence
        if evidence.has_parts:
            could_be_text = types.STRING in _library_candidates(evidence)
            is_text = could_be_text and (evidence.is_ordered or _is_in_sum(constraints, evidence))
        else:
            is_text = evidence.is_joined_to_text and not evidence.is_ordered and not _is_constant(constraints, evidence)
        if is_text:
            constraints.unknowns.bind(unknown, types.STRING)
            found = True
    return found


def _is_constant(constraints: Constraints, evidence: TypeEvidence) -> bool:
    values = (value for statics in constraints.statics.values() for value in statics.members.values())
    return any((unknown := constraints.unknowns.get(value)) and unknown.evidence is evidence for value in values)


def _take_as_numbers(constraints: Constraints) -> bool:
    """Last of all, whatever is added, ordered or cast is a number. So is a loose value that meets one."""
    unknowns = constraints.unknowns
    waiting, constraints.undecided = constraints.undecided, []
    for each in waiting:
        constraints.arithmetic(*each)
    found = bool(waiting)
    for unknown in _undecided(unknowns):
        meets_number = any(each.evidence.is_number and not each.evidence.is_mixed for each in unknown.neighbours)
        if (unknown.evidence.is_ordered or meets_number) and not unknown.evidence.has_parts:
            unknowns.make_number(unknown.stand_in)
            found = True
    return found


def _choose_numbers(unknowns: list[Unknown], answered: Mapping[Unknown, bool]) -> None:
    """Chooses a type for each unknown number. `answered` tells whether a stand-in's result is a fraction."""
    numbers = [each for each in unknowns if each.evidence.is_number and each.evidence.type is None]
    fractions = (types.DECIMAL, types.DOUBLE, types.FLOAT)

    # What goes into a whole number is whole. What a fraction goes into is a fraction.
    small = types.WHOLE_NUMBERS - {types.LONG}
    _spread(types.INT, (each for each in numbers if each.fits & small), attrgetter("sources"))
    _spread(types.LONG, (each for each in numbers if types.LONG in each.fits), attrgetter("sources"))
    for fraction in fractions:
        _spread(fraction, (each for each in numbers if fraction in each.holds), attrgetter("targets"))
    for whole in [each for each in numbers if answered.get(each) is False and _may_be_whole(each)]:
        whole.number = whole.number or types.LONG

    # Decimals and doubles do not mix, so the rest take after their neighbours.
    shown = {each for each in unknowns if each.number} | (answered.keys() & numbers)
    rest = {each: {*each.fits, *(other.number for other in each.neighbours)} for each in numbers if not each.number}
    for fraction in fractions:
        _spread(fraction, (each for each, nearby in rest.items() if fraction in nearby), attrgetter("neighbours"))
    _spread(types.DECIMAL, numbers, attrgetter("neighbours"))
    for each in unknowns:
        each.is_guessed = each.number is not None and each not in shown


def _spread(number: Type, starts: Iterable[Unknown], onwards: Callable[[Unknown], Iterable[Unknown]]) -> None:
    """Gives a kind of number to these unknowns, and to those onwards of them, as far as they have none yet."""
    waiting = list(starts)
    while waiting:
        if (unknown := waiting.pop()).number is None and unknown.evidence.is_number:
            unknown.number = number
            waiting.extend(onwards(unknown))


def _may_be_whole(start: Unknown) -> bool:
    reached = [start]
    for unknown in reached:
        reached += (each for each in unknown.targets if each.number is None and each not in reached)
    return not any(each.is_never_whole for each in reached)


class _Substitution:
    """Replaces each unknown with the type that was found for it."""

    def __init__(self, constraints: Constraints) -> None:
        self._constraints = constraints
        self._scope = constraints.scope
        self._unknowns = constraints.unknowns
        self._enums = self._find_enums()
        _choose_numbers(self._unknowns.all, self._answered())
        self._facts: dict[TypeEvidence, FactType] = {}
        self._in_progress: set[Unknown] = set()
        waiting = [each for each in self._unknowns.all if each.may_be_null]
        while waiting:
            newly = [each for each in waiting.pop().targets if not each.may_be_null]
            for each in newly:
                each.may_be_null = True
            waiting += newly

    def settle(self, facts: list[FactType]) -> None:
        for fact in facts:
            change_members(fact, self._declared_member, self._type, self._function)
        for fact, evidence in self._constraints.instances.items():
            self._fill(fact, evidence)
        for fact, evidence in self._constraints.statics.items():
            for name, type_ in evidence.members.items():
                getter = Unbound("static", f"{fact}.{name}")
                fact.statics[name] = Property(name, self._type(type_), getter, is_field=True, is_host=True, set=getter)
            fact.statics |= self._functions(evidence, f"{fact}.")
        for fact, counts in self._constraints.constructed.items():
            if counts != {0}:
                call = Unbound("static", f"new {fact}")
                fact.constructors = tuple(_taking(count, f"new {fact}", fact, call) for count in sorted(counts))
        for fact, enum in self._enums.items():
            self._scope.substitute(fact, enum)

    def _answered(self) -> dict[Unknown, bool]:
        """Which results scenarios answer with fractions. In our own files an undeclared number is a decimal."""
        answers = self._scope.answered_numbers if self._scope.is_imported else {}
        all_evidence = [*self._constraints.instances.values(), *self._constraints.statics.values()]
        all_evidence += (each.evidence for each in self._unknowns.all)
        calls = (each for evidence in (all_evidence if answers else ()) for each in evidence.calls.items())
        results = ((name, self._unknowns.get(returns)) for (name, _), returns in calls if name in answers)
        return {unknown: answers[name] for name, unknown in results if unknown}

    def _find_enums(self) -> dict[FactType, EnumType]:
        """A .NET type is an enum if its static members are only compared and stored, with nothing else."""
        enums = {}
        for fact, statics in self._constraints.statics.items():
            values = [unknown for each in statics.members.values() if (unknown := self._unknowns.get(each))]
            is_class = statics.calls or fact in self._constraints.constructed or fact in self._constraints.instances
            uses = [each.evidence for each in values]
            if not (is_class or any(use.type not in (None, fact) or use.is_number or use.has_parts for use in uses)):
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
        evidence = unknown.evidence
        if evidence.is_mixed or unknown in self._in_progress:
            return types.UNKNOWN
        if evidence.type is not None:
            self._in_progress.add(unknown)  # a list may be added to itself
            found = self._type(evidence.type)
            self._in_progress.remove(unknown)
        elif unknown.number is not None:
            found = unknown.number
        elif evidence.has_parts:
            found = self._nameless_fact(unknown)
        else:
            return types.UNKNOWN
        return or_null(found) if unknown.may_be_null else found

    def _nameless_fact(self, unknown: Unknown) -> FactType:
        if unknown.evidence not in self._facts:
            name = unknown.path[1][-1] if unknown.path else "fact"
            self._facts[unknown.evidence] = fact = FactType(name, is_open=True)
            in_progress, self._in_progress = self._in_progress, set()
            self._fill(fact, unknown.evidence)
            self._in_progress = in_progress
        return self._facts[unknown.evidence]

    def _fill(self, fact: FactType, evidence: TypeEvidence) -> None:
        for name, type_ in evidence.members.items():
            fact.members[name] = self._member(FactMember(name, type_))
        fact.methods |= self._functions(evidence, "")
        if evidence.item is not None and is_unsettled(fact):
            keys = (types.UNKNOWN,) * len(evidence.keys)
            get, store = Unbound("index", f"{fact}[ ]"), Unbound("store", f"{fact}[ ]")
            fact.indexer = Indexer(keys, self._type(evidence.item), get, store, is_host=True)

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
            if unknown.is_guessed and not unknown.evidence.is_mixed:
                return True
            if unknown.evidence.type is not None and depth < 4 and self._is_guessed(unknown.evidence.type, depth + 1):
                return True
        return False

    def _functions(self, evidence: TypeEvidence, prefix: str) -> dict[str, tuple[Function, ...]]:
        functions: dict[str, tuple[Function, ...]] = {}
        for (name, count), returns in evidence.calls.items():
            call = Unbound("static" if prefix else "method", prefix + name)
            function = self._function(_taking(count, name, returns, call))
            functions[name] = (*functions.get(name, ()), function)
        return functions

    def _function(self, function: Function) -> Function:
        return replace(function, returns=self._type(function.returns), is_guessed=self._is_guessed(function.returns))


def _taking(count: int, name: str, returns: Type, call: Unbound) -> Function:
    return Function(name, (Parameter("value", types.UNKNOWN),) * count, returns, call, is_host=True)

"""Validates facts before any rule runs: refuses what does not fit its type, and fills in defaults."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from engine.facts.values import (
    ABSENT,
    Converter,
    ForeignObject,
    MismatchError,
    converter,
    default_maker,
    refuse_near_miss,
    store_default,
    store_value,
    stored_value,
    usual_class,
)
from engine.language.type_traversal import reachable_facts
from engine.model.errors import FactError
from engine.model.types import NO_DEFAULT, FactMember, FactType, ListType, MapType, NodeFact, Type, is_value_type

Path = tuple[str, ...]
Seen = set[tuple[int, int]]  # facts may refer to each other in a circle


def member_converter(member: FactMember) -> Converter:
    convert = converter(member.type, is_given=True)
    if member.accepts_null or is_value_type(member.type):  # a value type's converter refuses null itself
        return convert

    def convert_given(value: Any) -> Any:
        if value is None and not member.accepts_null:
            raise MismatchError(
                f"it is null, but its type is {member.type}. Give a value, or declare it `{member.type}?`"
            )
        return convert(value)

    return convert_given


def fact_error(mismatch: MismatchError) -> FactError:
    """The error that the user sees for a mismatch, with the path of the member."""
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in mismatch.path).lstrip(".")
    hint = ""
    if mismatch.member is not None and mismatch.member.is_inferred:
        hint = " Its type was worked out from the rules; if that is wrong, declare it or give a schema."
    return FactError(f"{where or 'The facts'} does not fit: {mismatch}.{hint}")


def refuse_non_fact(facts: Any) -> None:
    if facts is None or type(facts) is tuple or isinstance(facts, str | bytes | int | float | list | type):
        raise FactError(f"The facts must be a dict or an object with members, not {type(facts).__name__}.")


class MemberCheck(NamedTuple):
    """What to do with one member's value."""

    member: FactMember
    convert: Converter
    descend: Callable[[Any, Seen], Any] | None
    needs_no_check: type | None


def _check(member: FactMember, descend: Callable[[Any, Seen], Any] | None) -> MemberCheck:
    has_parts = isinstance(member.type, FactType | ListType | MapType)
    return MemberCheck(member, member_converter(member), descend, None if has_parts else usual_class(member.type))


@dataclass(slots=True)
class ValidationPlan:
    """What to do with one fact."""

    fact: FactType
    may_be_absent: list[tuple[str, Callable[[], Any] | None]] = field(default_factory=list)
    checks: list[MemberCheck] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # of the members that are declared `from` another name

    @property
    def has_work(self) -> bool:
        return bool(self.may_be_absent or self.checks or self.names)


class Validator:
    """Checks facts of one root type, and fills in their defaults.

    `wanted` are the members whose values to check; without it, all are checked and stored in their converted form.
    Compiled code checks the paths in `checked_elsewhere` itself, as it loads them.
    """

    def __init__(
        self, root: FactType, wanted: Container[FactMember] | None = None, checked_elsewhere: Container[Path] = ()
    ) -> None:
        self._wanted = wanted
        self._elsewhere = checked_elsewhere
        self._plans: dict[FactType, ValidationPlan] = {}
        self._unfilled: list[ValidationPlan] = []
        self.plan = self._filled(ValidationPlan(root), ())
        while self._unfilled:  # not by recursion, as hundreds of types may lead one to the next
            self._filled(self._unfilled.pop(), None)
        # Where there are only defaults to fill in, facts that have these members need nothing.
        is_simple = wanted is not None and not (self.plan.checks or self.plan.names)
        self._needed = frozenset(name for name, _ in self.plan.may_be_absent) if is_simple else None

    @property
    def has_work(self) -> bool:
        return self.plan.has_work

    def __call__(self, facts: Any) -> Any:
        if self._needed is not None and type(facts) is dict and facts.keys() >= self._needed:
            return facts
        try:
            return self._admit(self.plan, facts, set())
        except MismatchError as mismatch:
            raise fact_error(mismatch) from None
        except RecursionError:
            raise FactError("The facts are nested too deeply.") from None

    def _is_wanted(self, member: FactMember) -> bool:
        return not member.is_computed and (self._wanted is None or member in self._wanted)

    def _shared_plan(self, fact: FactType) -> ValidationPlan:
        """The plan for a type wherever it stands, except along paths that are checked elsewhere."""
        if fact not in self._plans:
            self._plans[fact] = ValidationPlan(fact)
            self._unfilled.append(self._plans[fact])
        return self._plans[fact]

    def _filled(self, plan: ValidationPlan, path: Path | None) -> ValidationPlan:
        plan.names = other_names(plan.fact)
        for name, member in plan.fact.members.items():
            is_elsewhere = path is not None and (*path, name) in self._elsewhere
            if member.default is not NO_DEFAULT:
                plan.may_be_absent.append((name, default_maker(member)))
            elif member.is_optional and self._is_wanted(member) and not is_elsewhere:
                plan.may_be_absent.append((name, None))
            if is_elsewhere and path is not None and isinstance(member.type, FactType):
                inner = self._filled(ValidationPlan(member.type), (*path, name))
                if inner.has_work:
                    plan.checks.append(_check(member, self._entering(inner)))
            elif not is_elsewhere and (self._is_wanted(member) or _holds_defaults(member)):
                plan.checks.append(_check(member, self._descent(member.type)))
        return plan

    def _entering(self, plan: ValidationPlan) -> Callable[[Any, Seen], Any]:
        return lambda value, seen: self._admit(plan, value, seen)

    def _descent(self, type_: Type) -> Callable[[Any, Seen], Any] | None:
        """A function that validates the facts inside a value of this type, if it can hold any."""
        if isinstance(type_, FactType):
            return self._entering(self._shared_plan(type_))
        if not isinstance(type_, ListType | MapType):
            return None
        descend = self._descent(type_.item if isinstance(type_, ListType) else type_.value)
        if descend is None:
            return None

        def descend_into_each(items: Any, seen: Seen) -> Any:
            for key, item in items.items() if isinstance(items, dict) else enumerate(items):
                try:
                    if item is not None and (admitted := descend(item, seen)) is not item:
                        items[key] = admitted
                except MismatchError as mismatch:
                    raise mismatch.within(key) from None
            return items

        return descend_into_each

    def _admit(self, plan: ValidationPlan, owner: Any, seen: Seen) -> Any:
        is_dict = type(owner) is dict
        if (key := (id(owner), id(plan))) in seen or (
            not is_dict and isinstance(owner, str | list | NodeFact | ForeignObject)
        ):
            return owner
        seen.add(key)
        if plan.names and is_dict and not plan.names.keys().isdisjoint(owner):
            _rename(owner, plan.names)
        has_undeclared = not (is_dict and plan.may_be_absent and owner.keys() <= plan.fact.members.keys())
        for name, make_default in plan.may_be_absent:
            if (name not in owner) if is_dict else (stored_value(owner, name) is ABSENT):
                if has_undeclared:
                    refuse_near_miss(owner, plan.fact, name)
                if make_default is not None:
                    store_default(owner, name, make_default())
        for member, convert, descend, needs_no_check in plan.checks:
            given = owner.get(member.name, ABSENT) if is_dict else _plain_attribute(owner, member.name)
            if type(given) is needs_no_check or given is ABSENT:
                continue
            try:
                value = convert(given)
                if descend is not None and value is not None:
                    value = descend(value, seen)
            except MismatchError as mismatch:
                mismatch.member = mismatch.member or member
                raise mismatch.within(member.name) from None
            if value is not given and self._wanted is None:
                store_value(owner, member.name, value)
        if self._wanted is None and is_dict and plan.fact.python_class is not None:
            return instance_of(plan.fact, plan.fact.python_class, owner)
        return owner


def other_names(fact: FactType) -> dict[str, str]:
    """The names of the members that are declared `from` another name, by that name."""
    members = () if fact.document else fact.members.values()
    return {each.source: each.name for each in members if each.source and each.source not in fact.members}


def _rename(owner: dict[str, Any], names: dict[str, str]) -> None:
    """Gives members their declared names, in place and in order. A value left under both would go stale."""
    for source, name in names.items():
        if source in owner and name in owner and str(owner[source]) != str(owner[name]):
            raise MismatchError(f'it is also given as "{source}", with another value. Give only one').within(name)
    renamed = {names.get(key, key): owner.get(names.get(key, key), value) for key, value in owner.items()}
    owner.clear()
    owner.update(renamed)


def _plain_attribute(owner: Any, name: str) -> Any:
    """The attribute, unless it is a property, which must run only when a rule reads it."""
    return ABSENT if isinstance(getattr(type(owner), name, None), property) else stored_value(owner, name)


def _holds_defaults(member: FactMember) -> bool:
    facts = reachable_facts([member.type])
    return not member.is_computed and any(m.default is not NO_DEFAULT for each in facts for m in each.members.values())


def instance_of(fact: FactType, python_class: type, values: dict[str, Any]) -> Any:
    """An instance of a host's class, made as the class would make it if its constructor can be satisfied."""
    if issubclass(python_class, ForeignObject):
        return python_class._from_facts(values)
    for name in fact.members.keys() - values.keys():
        refuse_near_miss(values, fact, name)
    signature = inspect.signature(python_class)
    arguments = {name: value for name, value in values.items() if name in signature.parameters}
    try:
        signature.bind(**arguments)
    except TypeError:
        instance: Any = object.__new__(python_class)
        arguments = {}
    else:
        try:
            instance = python_class(**arguments)
        except Exception as error:
            raise MismatchError(f"{fact} refused it with {type(error).__name__}: {error}") from error
    for name, value in values.items():
        member = fact.members.get(name)
        if name not in arguments and not name.startswith("__") and not (member and member.is_read_only):
            try:
                store_value(instance, name, value)
            except AttributeError:
                raise MismatchError(f"{fact} cannot hold it").within(name) from None
    return instance


whole_validator = lru_cache(maxsize=32)(Validator)


def validated(facts: dict[str, Any], root: FactType) -> Any:
    """Facts from a file, each member checked and converted in place. Types that have classes become objects."""
    return whole_validator(root)(facts)

"""A ruleset's fact types and enums: changed copies, their parts as a form shows them, and what a change would break."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

from composer.document.edits import spliced
from composer.wording import type_words
from engine.facts.declarations import declared_member
from engine.facts.json_codec import json_text, parse_facts, parse_json
from engine.facts.validation import validated
from engine.facts.values import MismatchError, converter
from engine.language.declarations import declaration_of, member_line, with_fact, with_line
from engine.language.syntax.printer import type_text
from engine.library.clr_types import TYPE_NAMES, find_type
from engine.model.documents import EnumDeclaration, RuleSet, Scenario
from engine.model.errors import RuleError
from engine.model.syntax import OPTIONAL, TypeName
from engine.model.types import STRING, FactType, Primitive, Type

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked


def with_settings(checked: Checked, fact: FactType, **settings: Any) -> RuleSet:
    old = declaration_of(checked, fact)
    new = replace(old, **settings)
    return checked.ruleset if new == old else with_fact(checked, new)


def with_side_effects(checked: Checked, fact: FactType, member: str, side_effects: bool) -> RuleSet:
    line = replace(member_line(checked, fact, (member,)), side_effects=side_effects)
    if line.type is None and member in fact.members and not declaration_of(checked, fact).is_external:
        line = replace(line, type=declared_member(fact.members[member], {}).type)
    return with_line(checked, fact, (member,), line)


def with_choices(ruleset: RuleSet, enum: str, names: Sequence[str]) -> RuleSet:
    """Sets the values of an enum, which is added if it is not there. Values that stay keep their numbers."""
    at = next((at for at, each in enumerate(ruleset.enums) if each.name == enum), len(ruleset.enums))
    old = (*ruleset.enums, EnumDeclaration(enum, ()))[at]
    numbers = dict(old.values)
    unused = count(max(numbers.values(), default=-1) + 1)
    values = tuple((each, numbers[each] if each in numbers else next(unused)) for each in names)
    return replace(ruleset, enums=spliced(ruleset.enums, at, replace(old, values=values)))


def without_type(ruleset: RuleSet, name: str) -> RuleSet:
    return replace(
        ruleset,
        facts=tuple(each for each in ruleset.facts if each.name != name),
        enums=tuple(each for each in ruleset.enums if each.name != name),
        this="" if ruleset.this == name else ruleset.this,
    )


class TypeParts(NamedTuple):
    """A member's type, taken apart as a form shows it."""

    kind: TypeName
    is_list: bool = False
    is_optional: bool = False

    @classmethod
    def of(cls, type_: TypeName) -> TypeParts:
        is_optional = type_.name == OPTIONAL
        type_ = type_.arguments[0] if is_optional else type_
        is_list = type_.name == "List" and len(type_.arguments) == 1
        return cls(type_.arguments[0] if is_list else type_, is_list, is_optional)

    @property
    def whole(self) -> TypeName:
        type_ = TypeName("List", (self.kind,)) if self.is_list else self.kind
        return TypeName(OPTIONAL, (type_,)) if self.is_optional else type_


def written_words(type_: TypeName) -> str:
    kind, is_list, is_optional = TypeParts.of(type_)
    known = find_type(kind.name) if kind.name in TYPE_NAMES else None
    words = type_words(known) if isinstance(known, Primitive) else type_text(kind)
    return f"{'list of ' * is_list}{words}{' or null' * is_optional}"


def default_json(text: str, type_: Type) -> str:
    """The JSON of a typed default, which is read as a cell of a table is. Raises ValueError with the cause."""
    from engine.facts.tabular.cells import cell_reader
    from engine.facts.tabular.dialect import Dialect

    if not text and type_ is not STRING:
        raise ValueError("Type the value that it starts with.")
    value = cell_reader(type_, Dialect(decimal="" if "," in text else "point"))(text)
    try:
        converter(type_)(parse_json(json_text(value)))
    except MismatchError as misfit:
        raise ValueError(f"That value does not fit: {misfit}.") from None
    return json_text(value)


def default_words(value: Any) -> str:
    """The text that `default_json` reads as this value."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else json_text(value)


def newly_broken(before: Checked, after: Checked, scenarios: tuple[Scenario, ...]) -> list[str]:
    """A sentence for each fault that only `after` has."""
    old = set(_faults(before, scenarios))
    return [each for each in dict.fromkeys(_faults(after, scenarios)) if each not in old]


def _faults(checked: Checked, scenarios: tuple[Scenario, ...]) -> Iterator[str]:
    for error in checked.errors:
        subject = f"“{error.place.rule}”" if error.place.rule else f"[{error.place.term}]" if error.place.term else ""
        yield f"{subject}: {error.message}" if subject else error.message
    for each in () if checked.scope.has_working_memory or checked.root.python_class else scenarios:
        try:
            validated(parse_facts(each.given), checked.root)
        except RuleError as fault:
            yield f"Test facts “{each.name}”: {fault.message}"

"""Whether two versions of a ruleset do the same, as far as that needs no solver, and the verdict on it.

No run tells two apart that have the same trees, types, settings and callees. Every field of the model, of a checked
tree and of a type counts, unless it is passive or is named here.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import cache, partial
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, Literal

from engine.analysis.wording import facts_words
from engine.background import paced
from engine.language.canonical import FieldNames, canonical_form, fields_besides
from engine.language.checking.rulesets import Branch, Checked, CheckedRule
from engine.language.queries import every_node
from engine.language.type_traversal import leaf_types, reachable_facts
from engine.language.typed import CheckedColumn, Constant, Convert, TypedNode, Variable
from engine.model import documents, syntax, tables
from engine.model.errors import RuleError
from engine.model.types import EnumType, FactMember, FactType, Function, Primitive, Type

if TYPE_CHECKING:
    from engine.execution.loading import RuleSource

# Fields that act only by way of the checked trees and the types.
_IN_TREES: FieldNames = {
    documents.Item: "name",
    documents.RuleSet: "unread this arithmetic uses dated_by",
    documents.Rule: "condition then otherwise active slots priority once effective",
    documents.NamedCondition: "condition",
    documents.Term: "words body parameters is_action",
    documents.ValueSet: "type test",
    documents.Vocabulary: "unread",
    documents.FactDeclaration: "base clr is_external document selector table",
    documents.MemberDeclaration: "path type default binding source",
    documents.EnumDeclaration: "values clr",
    tables.DecisionTable: "rows hit required ignore_case",
    tables.Column: "part text ranks",
}
# Fields of trees and types that say how something was written or worked out, and not what it does.
_SPELLING: FieldNames = {
    syntax.SyntaxNode: "span",
    documents.Item: "line origin",
    documents.Clause: "starts",
    tables.DecisionTable: "lines",
    TypedNode: "source",
    Constant: "is_literal",
    Convert: "is_cast",
    Variable: "name",
    CheckedColumn: "heading syntax cells constants computed",
    CheckedRule: "rule index",
    Branch: "wakes wakes_by_rows",  # they follow from what all the rules read and write
    FactMember: "is_field is_inferred is_guessed shown",
    Function: "is_guessed",
    EnumType: "clr",
    FactType: "clr is_open members methods statics constructors indexer",  # what rules call is in their trees
}


_telling_fields: Callable[[type], tuple[str, ...]] = cache(partial(fields_besides, named=_SPELLING))


def changed_settings(old: Checked, new: Checked) -> list[str]:
    """The fields that differ, of those that bear on a run and that neither trees nor types show."""
    forms = (canonical_form(each.ruleset, _IN_TREES) for each in (old, new))
    before, after = ({(path, repr(value)) for path, value in each} for each in forms)
    return sorted({str(path[-1]) for path, _ in before ^ after})


def _fact_types(checked: Checked) -> list[FactType]:
    """The types that the facts of a run can have."""
    return [*reachable_facts(checked.fact_types.values() if checked.scope.has_working_memory else [checked.root])]


def fact_members(checked: Checked) -> Iterator[FactMember]:
    return (each for fact in _fact_types(checked) for each in fact.members.values())


def types_used(checked: Checked) -> set[Type]:
    """The types of the facts' members and of all that the rules work out, without their lists and nulls."""
    found = {each.type for each in fact_members(checked)} | {each.type for each in every_node(checked.nodes)}
    return {leaf for each in found for leaf in leaf_types(each)}


class TreeShapes:
    """Gives the same number to trees and types that do the same."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}
        self._seen: dict[int, tuple[object, int]] = {}

    def of_rules(self, checked: Checked) -> dict[str, Hashable]:
        """The shape of each rule by its name, in firing order."""
        return {each.rule.name: (each.rule.priority, each.rule.once, self(each)) for each in paced(checked.agenda)}

    def of_types(self, checked: Checked) -> Hashable:
        """What decides which facts are accepted, and which defaults they get."""
        return frozenset((self(fact), frozenset(map(self, fact.members.values()))) for fact in _fact_types(checked))

    def __call__(self, value: Any) -> Hashable:
        if value is None or isinstance(value, str | Primitive | type):
            return value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, -1  # a function may refer to itself
            shape = type(value), self._parts(value)
            self._seen[id(value)] = value, self._numbers.setdefault(shape, len(self._numbers))
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Hashable:
        if is_dataclass(value):
            parts = [getattr(value, each) for each in _telling_fields(type(value))]
            if isinstance(value, CheckedColumn):
                parts += (value.computed.get(each) or value.constants.get(each, ()) for each in value.cells)
            return tuple(map(self, parts))
        match value:
            case tuple() | list():
                return tuple(map(self, value))
            case Mapping():
                return frozenset((self(key), self(each)) for key, each in value.items())
            case partial():
                return self(value.func), self(value.args), self(value.keywords)
            case MethodType():
                return self(value.__func__), self(value.__self__)
            case FunctionType():
                cells = (self(each.cell_contents) for each in value.__closure__ or ())
                return value.__code__, id(value.__globals__), *cells
        return repr(value)  # which tells 1.0 from 1.00


def callees_of(rulesets: Iterable[Checked], source: RuleSource) -> dict[str, Checked | None]:
    """The rulesets that these run, however indirectly, by name: of the file, or deployed. None will not load."""
    found: dict[str, Checked | None] = {}
    names = [name for each in rulesets for name in each.callees]
    for name in (each for each in names if each not in found):  # the list grows
        found[name] = None
        with suppress(RuleError):
            callee = source.resolver(name).checked if source.resolver else source.check(source.ruleset(name))
            found[name] = callee
            names += callee.callees
    return found


@dataclass(frozen=True, slots=True)
class Behaviour:
    """Whether two versions behave alike. "same" holds for any facts, unless something is `assumed`."""

    verdict: Literal["same", "different", "undecided"]
    words: str
    example: dict[str, Any] | None = None
    ruleset: str = ""  # the newer name of the one that the example is for
    assumed: tuple[str, ...] = ()

    @property
    def in_full(self) -> str:
        return f"{self.words} The facts: {facts_words(self.example)}." if self.example else self.words

    def as_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"verdict": self.verdict, "example": self.example}
        if self.assumed or self.verdict == "undecided":
            found["message"] = self.words
        return found | {"assumed": [*self.assumed]} if self.assumed else found


NO_RULES = Behaviour("undecided", "There are no rules here to run. Compare the rulesets that use this vocabulary.")

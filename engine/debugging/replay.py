"""Runs compiled expressions on a copy of recorded facts. What a host or the clock said is looked up, never asked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TypeAlias

from engine.compiler.code import Code
from engine.compiler.expressions import ExpressionWriter
from engine.compiler.failures import define
from engine.debugging.changes import Path
from engine.debugging.listening import Listener, current, listening
from engine.debugging.recorded_run import Timeline
from engine.debugging.steps import Presence, moment
from engine.debugging.trees import call_name, python_call, redirecting, rewriter
from engine.facts.access import ABSENT
from engine.facts.json_writing import json_value
from engine.facts.validation import Validator
from engine.facts.values import converter
from engine.facts.xml.documents import XmlDocument
from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.language.queries import every_node, member_path
from engine.language.typed import Typed
from engine.library.zones import in_zone
from engine.model.documents import ROOT, NamedCondition, Rule
from engine.model.errors import RunError
from engine.model.types import BOOL, UNKNOWN, FactType, ListType, MapType, Type

NOT_RECORDED = "NotRecorded"


class Expression:
    """A checked expression, compiled to run on recorded facts."""

    def __init__(self, checked: Checked, item: Rule | NamedCondition, node: Typed) -> None:
        nodes = [*every_node([node])]
        fields = [each for each in nodes if isinstance(each, typed.Field)]
        self.searches_memory = any(isinstance(each, typed.Aggregate) and each.items is None for each in nodes)
        self.members = {each.member.name for each in fields}
        # The root's members that it reads, or None if it takes the root as a whole.
        self.root_members: set[str] | None = {path[0] for each in fields if (path := member_path(each))}
        users = (each for each in nodes if any(isinstance(part, typed.Root) for part in each.parts()))
        if isinstance(node, typed.Root) or not all(isinstance(each, typed.Field) for each in users):
            self.root_members = None
        wanted = {each.member for each in fields if isinstance(each.type, ListType | MapType | FactType)}
        self._admissions: dict[Type, Validator] = {}
        self._admission = partial(Validator, wanted=wanted)
        code, answering = Code(), redirecting(lambda call, _: partial(_answer, call_name(call), call))
        writer = ExpressionWriter(code, checked.scope.schema)
        writer.begin(item, "if", node)
        value = writer.value(rewriter(lambda each: _from_record(answering(each)))(node))
        body = code.fill("return VALUE", VALUE=value)
        self.program: Callable[[Any], Any] = define(code, checked, "replay(facts)", body, "Works out an expression")

    def admitted(self, fact: Any, type_: Type) -> Any:
        """Compiled code expects the items of lists to have been converted."""
        if not isinstance(type_, FactType) or type(fact) is not dict:
            return fact
        if type_ not in self._admissions:
            self._admissions[type_] = self._admission(type_)
        return self._admissions[type_](fact)


@lru_cache(maxsize=256)
def compiled(checked: Checked, rule: int, node: Typed) -> Expression:
    return Expression(checked, checked.ruleset.rules[rule], node)


Labels: TypeAlias = Mapping[int, str]  # of the facts in a rule's slots


class Replay(Listener):
    """The facts at one moment of a record. Each is copied when it is first needed."""

    def __init__(self, timeline: Timeline, step: int, action: int | None = None) -> None:
        super().__init__()
        self.timeline, self.step, self._action = timeline, step, action
        self._at = moment(step, action)
        self._facts: dict[str, Any] = {}
        self._labels: dict[int, str] = {}
        self._present: dict[str, list[Presence]] = {}
        self._slots: Labels = {}
        self.searched: dict[Type, list[str]] = {}  # the facts that aggregates over working memory found
        self._expression: Expression
        self._root_fact: Any = None

    def evaluate(self, expression: Expression, slots: Labels) -> Any:
        """Raises RuleError as a run would. Afterwards `samples` has what its probes took."""
        return in_zone(self.timeline.checked.ruleset.timezone, self._evaluate)(expression, slots)

    def _evaluate(self, expression: Expression, slots: Labels) -> Any:
        self._expression, self._slots, self.samples, self.searched = expression, slots, {}, {}
        with listening(self):
            self._root_fact = None if self.timeline.is_inference else self._root()
            return expression.program(self._root_fact)

    def labels_of(self, type_: Type) -> list[str]:
        if (name := str(type_)) not in self._present:
            self._present[name] = [e for e in self.timeline.presences_of(name) if e.first <= self._at < e.end]
        return [each.label for each in self._present[name]]

    def has(self, label: str) -> bool:
        return any(each.first <= self._at < each.end for each in self.timeline.presences_labelled(label))

    def facts_of(self, type_: Type) -> list[Any]:
        self.searched.setdefault(type_, [])
        return [self._expression.admitted(self.fact(label), type_) for label in self.labels_of(type_)]

    def in_slot(self, slot: typed.Variable) -> Any:
        return self._expression.admitted(self.fact(self._slots[slot.number]), slot.type)

    def shown(self, value: Any) -> Any:
        if value is not None and value is self._root_fact:
            return ROOT
        return self._labels.get(id(value)) or json_value(value, UNKNOWN)

    def root_node(self) -> Any:
        return XmlDocument(self._recorded((self.timeline.root_document,))).root_fact()

    def _recorded(self, path: Path) -> Any:
        return self.timeline.value_at(path, self.step, self._action)

    def _root(self) -> Any:
        if self.timeline.root_document:
            return self.root_node()
        names = self._expression.root_members
        if names is None:
            facts = dict(self.timeline.facts_at(self.step, self._action))
        else:
            facts = {name: value for name in names if (value := self._recorded((name,))) is not ABSENT}
        return self._expression.admitted(deepcopy(facts), self.timeline.checked.root)

    def fact(self, label: str) -> Any:
        if label not in self._facts:
            presence = self.timeline.presence_of(label)
            found = self._nodes(presence) if presence.document else {label: self._kept(label)}
            self._facts |= found
            self._labels |= {id(fact): each for each, fact in found.items()}
        if label not in self._facts:
            raise RunError(NOT_RECORDED, f"{label} cannot be found in the recorded document.")
        return self._facts[label]

    def _kept(self, label: str) -> Any:
        """A fact that has just been retracted is as it last was."""
        if (fact := self._recorded((label,))) is ABSENT:
            fact = self.timeline.value_at((label,), max(0, self.step - 1))
        return deepcopy(fact)

    def _nodes(self, presence: Presence) -> dict[str, Any]:
        fact = self.timeline.checked.fact_types.get(presence.types[0])
        if fact is None:
            return {}
        if presence.document not in self._facts:
            self._facts[presence.document] = XmlDocument(self._kept(presence.document))
        # A node that was alone of its name when it was labelled may have gained a sibling since.
        nodes = {f"{fact} {node.label}": node for node in self._facts[presence.document].select(fact)}
        return {label.replace("[1]", ""): node for label, node in nodes.items()} | nodes


def _replay() -> Replay:
    listener = current.get()
    assert isinstance(listener, Replay)
    return listener


def _answer(name: str, call: typed.Invoke, *arguments: Any) -> Any:
    replay = _replay()
    shown: Sequence[Any] = [None] * (call.target is None) + [*map(replay.shown, arguments)]
    result = replay.timeline.answer_to(name, shown[0], tuple(shown[1:]), replay.step)
    if result is ABSENT:
        raise RunError(NOT_RECORDED, f"The run did not call {name} with these values, and it is not called now.")
    return deepcopy(result) if call.callee.is_host else converter(call.type)(result)


def _from_record(node: Typed) -> Typed:
    match node:
        case typed.Variable(is_slot=True):
            return python_call(node.type, node, lambda: _replay().in_slot(node))
        case typed.Aggregate(items=None, variable=variable):
            items = python_call(ListType(variable.type), node, lambda: _replay().facts_of(variable.type))
            fits = node.where or typed.Constant(BOOL, node.source, True)
            return replace(
                node, items=items, where=python_call(BOOL, node, partial(_found, variable.type), variable, fits)
            )
        case typed.Field(member=member) if member.is_computed:
            return replace(node, member=replace(member, is_computed=False))
        case typed.Build(type=FactType(python_class=type()) as fact):
            return replace(node, type=replace(fact, python_class=None))
        case typed.Operation(
            symbol="==", left=typed.TypedNode(type=FactType()), right=typed.TypedNode(type=FactType())
        ):
            return replace(node, operator=replace(node.operator, call=_is_one_fact, is_native=False))
    return node


def _found(type_: Type, fact: Any, fits: bool) -> bool:
    if fits:
        _replay().searched[type_].append(_replay().shown(fact))
    return fits


def _is_one_fact(first: Any, second: Any) -> bool:
    """A record keeps a copy of a fact that another refers to, so such a one is known by its values."""
    labels = [_replay().shown(each) for each in (first, second)]
    if all(isinstance(each, str) for each in labels):
        return bool(labels[0] == labels[1])
    return bool(json_value(first, UNKNOWN) == json_value(second, UNKNOWN))

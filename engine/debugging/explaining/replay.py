"""Evaluates expressions, watches and XML fields on a copy of recorded facts.

What a host or the clock said is looked up in the record, and never asked again.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice, product
from typing import Any, TypeAlias

from engine.compiler.code import Code
from engine.compiler.expressions import ExpressionCompiler
from engine.debugging.changes import Path, is_name, is_same, value_in, value_words
from engine.debugging.recording.listener import Listener, current_as, listening
from engine.debugging.rewriting import python_call, reaches_outside, redirecting, rewriter
from engine.debugging.timeline import FactLifetime, Timeline, moment, step_and_action
from engine.execution.expressions import checked_value
from engine.facts.json_codec import json_value
from engine.facts.validation import Validator
from engine.facts.values import ABSENT, converter
from engine.facts.xml.documents import XmlDocument
from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.language.queries import call_name, every_node, find_all, format_of_value, member_path, memory_searches
from engine.language.syntax.parser import parse_condition
from engine.language.typed import Invoke, Typed
from engine.library.dates import in_zone
from engine.model.documents import ROOT, NamedCondition, Rule
from engine.model.errors import RuleError, RunError
from engine.model.types import BOOL, UNKNOWN, FactType, ListType, MapType, NodeFact, Type, without_null

NOT_RECORDED = "NotRecorded"

_MOST_SHOWN = 100


class ReplayExpression:
    """A checked expression, compiled to run on recorded facts."""

    def __init__(self, checked: Checked, item: Rule | NamedCondition, node: Typed) -> None:
        fields = [*find_all(typed.Field, [node])]
        self.searches_memory = any(memory_searches([node]))
        # The root's members that it reads, or None if it takes the root as a whole.
        self.root_members: set[str] | None = {path[0] for each in fields if (path := member_path(each))}
        users = (each for each in every_node([node]) if any(isinstance(part, typed.Root) for part in each.parts()))
        if isinstance(node, typed.Root) or not all(isinstance(each, typed.Field) for each in users):
            self.root_members = None
        wanted = {each.member for each in fields if isinstance(each.type, ListType | MapType | FactType)}
        self._admissions: dict[Type, Validator] = {}
        self._admission = partial(Validator, wanted=wanted)
        code, answering = Code(checked), redirecting(lambda call, _: partial(_answer, call_name(call), call))
        writer = ExpressionCompiler(code)
        writer.begin(item, "if", node)
        value = writer.value(rewriter(lambda each: _from_record(answering(each)))(node))
        body = code.fill("return VALUE", VALUE=value)
        self.program: Callable[[Any], Any] = code.define("replay(facts)", body, "Works out an expression")

    def admitted(self, fact: Any, type_: Type) -> Any:
        """The fact with the items of its lists converted, as compiled code expects."""
        if not isinstance(type_, FactType) or type(fact) is not dict:
            return fact
        if type_ not in self._admissions:
            self._admissions[type_] = self._admission(type_)
        return self._admissions[type_](fact)


@lru_cache(maxsize=256)
def compiled(checked: Checked, rule: int, node: Typed) -> ReplayExpression:
    return ReplayExpression(checked, checked.ruleset.rules[rule], node)


Labels: TypeAlias = Mapping[int, str]  # of the facts in a rule's slots


class Replayer(Listener):
    """Evaluates on the facts at one moment of a record. Each is copied when it is first needed."""

    def __init__(self, timeline: Timeline, step: int, action: int | None = None) -> None:
        self.samples = {}
        self.timeline, self.step, self._action = timeline, step, action
        self._at = moment(step, action)
        self._facts: dict[str, Any] = {}
        self._labels: dict[int, str] = {}
        self._present: dict[str, list[FactLifetime]] = {}
        self._slots: Labels = {}
        self.searched: dict[Type, list[str]] = {}  # the facts that aggregates over working memory found
        self._expression: ReplayExpression
        self._root_fact: Any = None

    def evaluate(self, expression: ReplayExpression, slots: Labels) -> Any:
        """Gives the value, or raises RuleError as a run would. Afterwards `samples` has what its probes took."""
        return in_zone(self.timeline.checked.ruleset.timezone, self._evaluate)(expression, slots)

    def _evaluate(self, expression: ReplayExpression, slots: Labels) -> Any:
        self._expression, self._slots, self.samples, self.searched = expression, slots, {}, {}
        with listening(self):
            self._root_fact = None if self.timeline.is_inference else self._root()
            return expression.program(self._root_fact)

    def labels_of(self, type_: Type) -> list[str]:
        if (name := str(type_)) not in self._present:
            self._present[name] = [e for e in self.timeline.lifetimes_of(name) if e.first <= self._at < e.end]
        return [each.label for each in self._present[name]]

    def has(self, label: str) -> bool:
        return any(each.first <= self._at < each.end for each in self.timeline.lifetimes_labelled(label))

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
            lifetime = self.timeline.lifetime_of(label)
            found = self._nodes(lifetime) if lifetime.document else {label: self._kept(label)}
            self._facts |= found
            self._labels |= {id(fact): each for each, fact in found.items()}
        if label not in self._facts:
            raise RunError(NOT_RECORDED, f"{label} cannot be found in the recorded document.")
        return self._facts[label]

    def _kept(self, label: str) -> Any:
        """A copy of a fact. One that has just been retracted is as it last was."""
        if (fact := self._recorded((label,))) is ABSENT:
            fact = self.timeline.value_at((label,), max(0, self.step - 1))
        return deepcopy(fact)

    def _nodes(self, lifetime: FactLifetime) -> dict[str, Any]:
        fact = self.timeline.checked.fact_types.get(lifetime.types[0])
        if fact is None:
            return {}
        if lifetime.document not in self._facts:
            self._facts[lifetime.document] = XmlDocument(self._kept(lifetime.document))
        # A node that was alone of its name when it was labelled may have gained a sibling since.
        nodes = {f"{fact} {node.label}": node for node in self._facts[lifetime.document].select(fact)}
        return {label.replace("[1]", ""): node for label, node in nodes.items()} | nodes


def _answer(name: str, call: typed.Invoke, *arguments: Any) -> Any:
    replay = current_as(Replayer)
    shown: Sequence[Any] = [None] * (call.target is None) + [*map(replay.shown, arguments)]
    result = replay.timeline.answer_to(name, shown[0], tuple(shown[1:]), replay.step)
    if result is ABSENT:
        raise RunError(NOT_RECORDED, f"The run did not call {name} with these values, and it is not called now.")
    return deepcopy(result) if call.callee.is_host else converter(call.type)(result)


def _from_record(node: Typed) -> Typed:
    match node:
        case typed.Variable(is_slot=True):
            return python_call(node.type, node, lambda: current_as(Replayer).in_slot(node))
        case typed.Aggregate(items=None, variable=variable):
            items = python_call(ListType(variable.type), node, lambda: current_as(Replayer).facts_of(variable.type))
            fits = node.where or typed.Constant(BOOL, node.source, True)
            noting = python_call(BOOL, node, partial(_found, variable.type), variable, fits)
            return replace(node, items=items, where=noting)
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
        replay = current_as(Replayer)
        replay.searched[type_].append(replay.shown(fact))
    return fits


def _is_one_fact(first: Any, second: Any) -> bool:
    """Compares two facts. A record copies a fact that another refers to, so that one is known by its values."""
    labels = [current_as(Replayer).shown(each) for each in (first, second)]
    if all(isinstance(each, str) for each in labels):
        return bool(labels[0] == labels[1])
    return bool(json_value(first, UNKNOWN) == json_value(second, UNKNOWN))


@dataclass(frozen=True, slots=True)
class WatchValue:
    """What a watch came to, on one combination of facts."""

    facts: tuple[str, ...]  # in inference mode, those that the type names stand for
    value: Any  # a plain tree
    words: str
    error: str = ""


class Watch:
    """An expression that the user asks about. Raises RuleError if it is none, or would ask a host or the clock."""

    def __init__(self, checked: Checked, text: str, *, is_condition: bool = False) -> None:
        item = Rule("", parse_condition(text))
        node, self._slots = checked_value(checked, item, is_condition)
        for each in find_all(Invoke, [node]):
            if reaches_outside(each):
                raise RuleError(f"{call_name(each)} cannot be watched, since looking at a run never calls it again.")
        self._type, self._shown = node.type, format_of_value(node)
        self.expression = ReplayExpression(checked, item, node)

    def at(self, timeline: Timeline, step: int, action: int | None = None) -> list[WatchValue]:
        """One value, or in inference mode one for each of the first combinations of the facts that it names."""
        replay = Replayer(timeline, step, action)
        return [self.value(replay, each) for each in islice(self.combinations(replay), _MOST_SHOWN)]

    def combinations(self, replay: Replayer, having: str | None = None) -> Iterator[Labels]:
        """The combinations of the facts that it names: all, or those that have the fact of that label."""
        if having is None:
            choices = [[replay.labels_of(each.type) for each in self._slots]]
        else:
            types = replay.timeline.lifetime_of(having).types
            choices = [
                [[having] if each is own else replay.labels_of(each.type) for each in self._slots]
                for own in self._slots
                if str(own.type) in types
            ]
        return (dict(enumerate(labels)) for each in choices for labels in product(*each))

    def value(self, replay: Replayer, labels: Labels) -> WatchValue:
        facts = tuple(labels.values())
        try:
            value = json_value(replay.evaluate(self.expression, labels), self._type)
        except RuleError as error:
            return WatchValue(facts, None, "error", error.message)
        return WatchValue(facts, value, value_words(value, is_name=is_name(self._type), shown=self._shown))


def fields_of(replay: Replayer, label: str) -> dict[str, Any]:
    """The XML fields of the node with that label, or of the root document, read from the recorded text."""
    timeline = replay.timeline
    with suppress(RuleError):  # the node is not there yet
        if timeline.root_document:
            return dict(_tree(replay.root_node(), timeline.checked.root))
        return dict(_tree(replay.fact(label), timeline.checked.fact_types[timeline.lifetime_of(label).types[0]]))
    return {}


def value_at(timeline: Timeline, path: Path, step: int, action: int | None = None) -> Any:
    """As `Timeline.value_at`, but also for a field."""
    replay, key = Replayer(timeline, step, action), str(path[0])
    if timeline.root_document not in ("", key):
        return value_in(fields_of(replay, timeline.root_document), path)
    if timeline.document_of(key):
        return value_in(fields_of(replay, key), path[1:])
    return timeline.value_at(path, step, action)


def last_set(timeline: Timeline, path: Path, at: int) -> int:
    """As `Timeline.last_set`, but a field may also have been set through a fact of another type."""
    stored = timeline.last_set(path, at)
    later = timeline.changes_to(timeline.document_of(str(path[0])), stored, at)
    if not later:
        return stored
    now = value_at(timeline, path, *step_and_action(at))

    def is_as_now(then: int) -> bool:
        return is_same(value_at(timeline, path, *step_and_action(then)), now)

    return stored if is_as_now(stored) else later[bisect_left(later, True, key=is_as_now)]


def _tree(value: Any, declared: Type) -> Any:
    type_ = without_null(declared)
    if isinstance(type_, ListType) and value is not None:
        return [_tree(each, type_.item) for each in value]
    if not (isinstance(value, NodeFact) and isinstance(type_, FactType)):
        return json_value(value, declared)
    found = {}
    for name, member in type_.members.items():
        with suppress(RuleError):  # it is missing, or its text is not of its type
            found[name] = _tree(value.read(member), member.type)
    return found

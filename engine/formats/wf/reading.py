"""A `.rules` file to a document."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from engine.formats.markup import notes
from engine.formats.markup.editing import ItemT
from engine.formats.markup.tree import Element, LineCounter, NotUnderstood
from engine.formats.markup.values import read_value
from engine.formats.wf import labels, xaml
from engine.formats.wf.expression_reading import ExpressionReader
from engine.formats.wf.origins import WfFileOrigin, WfOrigin, nodes_in_xml
from engine.formats.wf.ties import with_own_priority
from engine.formats.wf.xaml import Properties, objects, properties, text_of
from engine.language.bindings import external_facts
from engine.language.syntax.literals import quoted
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.model.documents import Clause, Document, NamedCondition, Rule, RuleSet, UnreadItem
from engine.model.errors import FileError, Place
from engine.model.source import Source
from engine.model.syntax import Action

T = TypeVar("T")


def read_rules_file(source: Source, root: Element) -> Document:
    return _Reader(source, root).document()


def _choice(found: Properties, name: str, choices: dict[str, T]) -> T:
    """The first choice is the default."""
    text = text_of(found, name)
    for spelling, value in choices.items():
        if text is None or text.strip().lower() == spelling.lower():
            return value
    raise NotUnderstood(f"{name} is {quoted(text or '')}. Write {' or '.join(choices)}.")


def _priority(found: Properties) -> int:
    text = text_of(found, "Priority") or "0"
    try:
        return int(read_value("Int32", text).value)
    except NotUnderstood:
        raise NotUnderstood(f"Priority is {quoted(text)}. Write a whole number, such as 10.") from None


class _Reader:
    def __init__(self, source: Source, root: Element) -> None:
        self._source = source
        self._root = root
        # Without types, only a suffix keeps the doubles of a file apart from its decimals.
        self._expressions = ExpressionReader(self._root.namespace, marks_doubles="Decimal" in source.text)
        self._line = LineCounter(source.text).line

    def document(self) -> Document:
        root = self._root
        if root.name == "RuleSet":
            rulesets = [self._ruleset(root, (), [])]
        else:
            found = properties(root)
            conditions = tuple(map(self._named_condition, objects(found, "Conditions")))
            elements = objects(found, "RuleSets")
            unread = [
                self._unread(each) for each in (*elements, *_strays(root)) if not self._is_ruleset(each, elements)
            ]
            rulesets = []
            for element in elements:
                if self._is_ruleset(element, elements):
                    rulesets.append(self._ruleset(element, conditions, unread))
                    conditions, unread = (), []
            rulesets = rulesets or [self._declared(RuleSet(xaml.HOLDER, (), conditions, unread=tuple(unread)), root)]
        reader = self._expressions
        origin = WfFileOrigin(
            self._source,
            root,
            tuple(rulesets),
            reader.code_dom or xaml.FRAMEWORK_CODE_DOM,
            reader.system or xaml.FRAMEWORK_SYSTEM,
            reader.type_spellings,
        )
        return Document(origin.rulesets, self._source.name, origin=origin)

    def _is_ruleset(self, element: Element, listed: list[Element]) -> bool:
        return self._expressions.is_workflow(element, "RuleSet") and element in listed

    def _unread(self, element: Element, cause: str = "") -> UnreadItem:
        name = element.attributes.get("Name")
        what = f"The {element.name} {quoted(name)}" if name else f"The element {element.name}"
        message = f"{what} cannot be read. {cause or 'It is not known in this place. Remove it from the file.'}"
        text = f"opaque {quoted(element.standalone())}"
        return UnreadItem(text, message, line=self._line(element.start), origin=WfOrigin(element))

    def _ruleset(self, element: Element, conditions: tuple[NamedCondition, ...], unread: list[UnreadItem]) -> RuleSet:
        found = properties(element)
        line = self._line(element.start)
        try:
            mode = _choice(found, "ChainingBehavior", xaml.MODES)
        except NotUnderstood as fault:
            raise FileError(str(fault), Place(line=line)) from None
        rules = []
        unread = [*unread, *map(self._unread, _strays(element))]
        for each in objects(found, "Rules"):
            try:
                rules.append(self._rule(each))
            except NotUnderstood as fault:
                unread.append(self._unread(each, str(fault)))
        name, description = (text_of(found, each) or "" for each in ("Name", "Description"))
        ruleset = RuleSet(
            name, tuple(rules), conditions, unread=tuple(unread), mode=mode, description=description, line=line
        )
        return self._declared(ruleset, element)

    def _declared(self, ruleset: RuleSet, element: Element) -> RuleSet:
        origin: WfOrigin[RuleSet] = WfOrigin(element)
        items: list[Rule | NamedCondition] = [*ruleset.conditions, *ruleset.rules]
        facts = external_facts(map(_as_in_xml, items))
        ruleset = replace(ruleset, facts=facts, target="rules", arithmetic="wf", origin=origin)
        if note := notes.find_note(element, notes.DECLARATIONS):
            from engine.formats.wf.declarations import with_declarations

            ruleset = with_declarations(ruleset, note.text, self._line(note.start) + 1)
        origin.item = ruleset
        return ruleset

    def _rule(self, element: Element) -> Rule:
        if not self._expressions.is_workflow(element, "Rule"):
            raise NotUnderstood
        found = properties(element)
        conditions = objects(found, "Condition")
        if "" in found or len(conditions) > 1:
            raise NotUnderstood("It must hold one Rule.Condition, and may hold Rule.ThenActions and Rule.ElseActions.")
        origin: WfOrigin[Rule] = WfOrigin(element)
        rule = Rule(
            text_of(found, "Name") or "",
            self._condition(conditions[0] if conditions else None, origin),
            self._actions(found, "then", origin),
            self._actions(found, "else", origin),
            _priority(found),
            _choice(found, "Active", {"True": True, "False": False}),
            _choice(found, "ReevaluationBehavior", {"Always": False, "Never": True}),
            text_of(found, "Description") or "",
            line=self._line(element.start),
            origin=origin,
        )
        if note := notes.find_note(element, labels.RULE_LINES):
            from engine.formats.wf.declarations import with_rule_lines

            rule = with_rule_lines(rule, note.text)
        origin.item = rule
        return with_own_priority(rule)

    def _named_condition(self, element: Element) -> NamedCondition:
        origin: WfOrigin[NamedCondition] = WfOrigin(element)
        name, line = text_of(properties(element), "Name") or "", self._line(element.start)
        condition = origin.item = NamedCondition(name, self._condition(element, origin), line=line, origin=origin)
        return condition

    def _plain_reader(self) -> ExpressionReader:
        """Its trees do not depend on the rest of the file."""
        return ExpressionReader(self._root.namespace)

    def _condition(self, element: Element | None, origin: WfOrigin[ItemT]) -> Clause:
        nodes = origin.trees["if"] = (self._expressions.condition(element),)
        if element and notes.notes_in(element):
            text = _kept_text(
                element, (self._plain_reader().condition(element),), is_empty=nodes[0] == xaml.NO_CONDITION
            )
            if text is not None:
                return parse_condition(text)
        return Clause(nodes)

    def _actions(self, found: Properties, part: str, origin: WfOrigin[Rule]) -> Clause:
        name = xaml.CLAUSE_PROPERTIES[part]
        elements = objects(found, name)
        nodes = origin.trees[part] = tuple(map(self._expressions.action, elements))
        holder, text = found.get(name), None
        if len(elements) == 1 and notes.notes_in(elements[0]):
            text = _kept_text(elements[0], nodes, is_empty=not elements[0].children())
        if text is None and isinstance(holder, Element) and notes.notes_in(holder):
            text = _kept_text(holder, tuple(map(self._plain_reader().action, elements)), is_empty=False)
        return Clause(nodes) if text is None else parse_actions(text)


def _strays(element: Element) -> list[Element]:
    """Children that stand outside any property, where WF would not look for them."""
    return [each for each in element.children() if "." not in each.name]


def _kept_text(holder: Element, nodes: tuple[Action, ...], is_empty: bool) -> str | None:
    note = notes.find_note(holder, labels.wording_label(nodes))
    if note is None and is_empty:
        note = notes.find_note(holder, labels.DRAFT)
    return note.text if note else None


def _as_in_xml(item: Rule | NamedCondition) -> Rule | NamedCondition:
    if all(clause.text is None for clause in item.clauses.values()):
        return item
    return NamedCondition("", Clause(nodes_in_xml(item)))

"""Reads a BRL file: its policies, and the conditions and actions of their rules. What is unknown becomes `Opaque`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal as OneOf
from typing import TypeVar

from engine.formats.brl import elements, links
from engine.formats.brl.bindings import Binding, PolicyFacts, read_binding, slot_name, split_clr
from engine.formats.brl.elements import BRL, TYPES, named, numbered, parts, read_constant, truth, unknown_xml
from engine.formats.brl.links import LinkSubject
from engine.formats.brl.origins import BrlFileOrigin, PolicyOrigin, RuleOrigin
from engine.formats.brl.vocabularies import read_vocabulary
from engine.formats.markup.notes import DECLARATIONS, RULE_FOLDER, find_note, noted_ruleset, notes_in
from engine.formats.markup.tree import Element, ElementError, LineCounter, only
from engine.language.bindings import OVERLOADS, overloads_detail
from engine.language.syntax.literals import quoted
from engine.library.dates import in_zone
from engine.model import syntax, types
from engine.model.documents import Clause, Details, Document, FactDeclaration, Rule, RuleSet, Slot, clause_nodes
from engine.model.errors import FileError, Place
from engine.model.source import Source
from engine.model.syntax import Action, Expression, Literal, Opaque, TypeName, walk

N = TypeVar("N", bound=Action)
_OpaqueKind = OneOf["expression", "condition", "action"]

_FIELD_KINDS = {"xmldocumentmember": "xmldocument", "datarowmember": "datarow"}
_POLICY_PARTS = ("version", "configuration", "bindings", "rule")


def read_brl_file(source: Source, root: Element) -> Document:
    line = LineCounter(source.text).line
    if root.namespace != BRL:
        raise FileError(f'This <brl> is not a BizTalk policy, which has xmlns="{BRL}".', Place(line=line(root.start)))
    vocabularies = tuple(read_vocabulary(each, line) for each in named(root, "vocabulary"))
    rulesets = tuple(PolicyReader(each, line).ruleset() for each in named(root, "ruleset"))
    return Document(rulesets, source.name, vocabularies, origin=BrlFileOrigin(source, root, rulesets, vocabularies))


def _inside(element: Element, name: str) -> list[Element]:
    return [child for each in named(element, name) for child in each.children()]


class PolicyReader:
    """Reads one `ruleset` element. `line` gives the line of a position in the file."""

    def __init__(self, element: Element, line: Callable[[int], int]) -> None:
        self._element = element
        self._line = line
        self._first_line = line(element.start)
        self._noted = RuleSet("", mode="inference")
        if note := find_note(element, DECLARATIONS):
            self._noted = noted_ruleset(note.text, line(note.start) + 1)
        self._bindings = [(each, read_binding(each)) for each in _inside(element, "bindings")]
        self._check_refs()
        self._table = PolicyFacts([binding for _, binding in self._bindings if binding], self._noted)
        self._bound = [(each, self._table.bindings[found.ref]) for each, found in self._bindings if found]
        self._shown: dict[str, str] = {}  # the spellings that this file shows, and no other known one does

    def _check_refs(self) -> None:
        seen = set()
        for element, binding in self._bindings:
            if binding and binding.ref in seen:
                message = f"Two bindings have the ref {quoted(binding.ref)}. Give each its own."
                raise FileError(message, Place(line=self._line(element.start)))
            seen.add(binding and binding.ref)

    def ruleset(self) -> RuleSet:
        element, table, noted = self._element, self._table, self._noted
        readers = [(each, _RuleReader(table, self._shown)) for each in named(element, "rule")]
        read = in_zone(noted.timezone, self._rule) if noted.timezone else self._rule  # a constant may have an offset
        rules = [read(each, reader) for each, reader in readers]
        usual = links.usual_links(reader.uses for _, reader in readers)
        stored = [
            (each, replace(rule, details=links.rule_details(reader.uses, usual) + rule.details))
            for (each, reader), rule in zip(readers, rules, strict=True)
        ]
        keeps_refs = any(reader.opaque for _, reader in readers)
        version = elements.read_version(element)
        origin = PolicyOrigin(element, self._bound)
        with_notes = tuple(self._with_notes(stored))
        nodes = [*walk(*clause_nodes(*with_notes))]
        overloads = () if OVERLOADS in dict(noted.details) else overloads_detail(nodes)
        ruleset = origin.item = replace(
            noted,
            name=element.attributes.get("name", ""),
            rules=with_notes,
            arithmetic="wf" if any(map(elements.is_quotient, nodes)) else noted.arithmetic,
            facts=tuple(self._fact(each, usual, keeps_refs) for each in table.facts.values()),
            description=version.description,
            version=noted.version or version.number,
            target="brl",
            details=version.details + self._details(usual) + noted.details + overloads,
            line=self._first_line,
            origin=origin,
        )
        return ruleset

    def _details(self, usual: dict[LinkSubject, str]) -> Details:
        undeclared = dict.fromkeys(each.fact for each in usual if each.fact not in self._table.facts)
        return (
            *numbered("configuration", (each.standalone() for each in _inside(self._element, "configuration"))),
            *numbered("binding", (each.standalone() for each, binding in self._bindings if binding is None)),
            *numbered("element", unknown_xml(self._element, _POLICY_PARTS)),
            *sorted(self._shown.items()),
            *(detail for each in undeclared for detail in links.fact_details(each, usual, is_declared=False)),
        )

    def _fact(self, fact: FactDeclaration, usual: dict[LinkSubject, str], keeps_refs: bool) -> FactDeclaration:
        """A fact with its links, and with its refs if opaque XML names bindings by them."""
        details = fact.details + links.fact_details(fact.name, usual, is_declared=True)
        own = [(each, binding) for each, binding in self._bound if binding.fact.name == fact.name]
        if keeps_refs:
            details += tuple((f"ref {binding.instance}", binding.ref) for _, binding in own)
        return replace(fact, details=details, line=self._line(own[0][0].start) if own else fact.line)

    def _rule(self, element: Element, reader: _RuleReader) -> Rule:
        attributes = element.attributes
        name, priority = attributes.get("name", ""), attributes.get("priority", "0")
        place = Place(line=self._line(element.start), rule=name)
        active = truth(attributes.get("active", "true"))
        if active is None:
            raise FileError(f"`active` is {quoted(attributes['active'])}. Write true or false.", place)
        if len(named(element, "if")) > 1 or len(named(element, "then")) > 1:
            raise FileError("A rule has one <if> and one <then>. Remove the others.", place)
        try:
            number = read_constant("int", priority).value
        except ElementError:
            raise FileError(f"The priority is {quoted(priority)}. Write a whole number, such as 10.", place) from None
        condition = Clause((reader.condition(_inside(element, "if")),))
        then = Clause(reader.actions(_inside(element, "then")))
        unknown = unknown_xml(element, ("if", "then"))
        kept_xml = "".join((*reader.opaque, *unknown))
        comments = (each for each in elements.comments_within(element) if f"<!--{each}-->" not in kept_xml)
        details = numbered("comment", comments) + numbered("element", unknown)
        rule = Rule(
            name, condition, then, priority=number, active=active, slots=reader.slots, details=details, line=place.line
        )
        return replace(rule, folder=note.text) if (note := find_note(element, RULE_FOLDER)) else rule

    def _with_notes(self, stored: list[tuple[Element, Rule]]) -> Iterator[Rule]:
        """The rules as their notes give them. A note that covers two elements makes them one rule with an `else`."""
        at = 0
        while at < len(stored):
            element, rule = stored[at]
            origin = RuleOrigin(element, stored=stored[at : at + 1])
            for note in (each for each in notes_in(element) if each.label != RULE_FOLDER):
                from engine.formats.brl import notes  # it needs the printer, and most policies have no notes

                for covered in (stored[at : at + 1], stored[at : at + 2]):
                    if note.label == notes.rule_label([each for each, _ in covered]):
                        rule = notes.noted_rule(rule, note, self._line(note.start) + 1)
                        origin.stored = covered
            origin.item = replace(rule, origin=origin)
            yield origin.item
            at += len(origin.stored)


def _held(element: Element, holders: Sequence[str]) -> list[Element]:
    """What each of these children holds. The element may have no others."""
    children = parts(element)
    if sorted(each.name for each in children) != sorted(holders):
        raise ElementError
    return [only(parts(each)) for each in sorted(children, key=lambda each: holders.index(each.name))]


def _arguments(element: Element, *others: str) -> list[Element]:
    children = [each for each in parts(element) if each.name not in others]
    if any(each.name != "argument" for each in children):
        raise ElementError
    return [only(parts(each)) for each in children]


def _is_property(term: Element) -> bool:
    members = parts(term) if term.name == "function" else []
    return any(each.attributes.get("member", "get_").startswith("get_") for each in members)


class _RuleReader:
    """Reads one rule. An element is checked before those within it are read, so one that fails leaves no trace."""

    def __init__(self, table: PolicyFacts, shown: dict[str, str]) -> None:
        self.uses: links.Uses = {}
        self.opaque: list[str] = []
        self._slots: dict[Slot, int] = {}
        self._table = table
        self._shown = shown
        self._depth = 0

    @property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(sorted(self._slots, key=self._slots.__getitem__))

    def condition(self, held: Sequence[Element]) -> Expression:
        if len(held) == 1:
            return self._test(held[0])
        self.opaque.append("".join(each.standalone() for each in held))
        return Opaque("condition", self.opaque[-1])

    def actions(self, held: Sequence[Element]) -> tuple[Action, ...]:
        return tuple(self._guarded("action", self._read_action, each) for each in held)

    def _guarded(self, kind: _OpaqueKind, read: Callable[[Element], N], element: Element) -> N | Opaque:
        self._depth += 1
        try:
            if element.namespace != BRL or self._depth > elements.DEEPEST:
                raise ElementError
            return read(element)
        except ElementError:
            self.opaque.append(element.standalone())
            return Opaque(kind, self.opaque[-1])
        finally:
            self._depth -= 1

    def _test(self, element: Element) -> Expression:
        return self._guarded("condition", self._read_test, element)

    def _terms(self, held: Sequence[Element]) -> tuple[Expression, ...]:
        return tuple(self._guarded("expression", self._read_term, each) for each in held)

    def _saw(self, name: str, how: str = "") -> None:
        if name not in elements.CONFIRMED:
            self._shown.setdefault(elements.SHOWN + name, how)

    def _use(self, subject: LinkSubject, element: Element) -> None:
        self.uses.setdefault(subject, []).append(links.read_link(element))

    def _operands(self, element: Element, name: str, holders: Sequence[str]) -> tuple[Expression, ...]:
        held = _held(element, holders)
        self._saw(name, links.read_link(element))
        return self._terms(held)

    def _operation(self, element: Element, operators: dict[str, syntax.BinaryOperator]) -> Expression:
        name = element.attributes.get("operator", "")
        if name not in operators:
            raise ElementError
        return syntax.Binary(operators[name], *self._operands(element, name, elements.SIDES))

    def _read_test(self, element: Element) -> Expression:
        name = element.name
        if name in ("and", "or") and (children := element.children()):
            first, *rest = map(self._test, children)
            leading = first.operands if isinstance(first, syntax.Logical) and first.operator == name else (first,)
            return syntax.Logical("and" if name == "and" else "or", (*leading, *rest)) if rest else first
        if name == "not":
            return syntax.Unary("not", self._test(only(parts(element))))
        if name == "compare":
            return self._operation(element, elements.COMPARISONS)
        if name == "predicate":
            return self._value(element)
        if name in elements.PREDICATES:
            function, holders = elements.PREDICATES[name]
            return syntax.Call(syntax.This(), function, self._operands(element, name, holders))
        raise ElementError

    def _read_action(self, element: Element) -> Action:
        name = element.name
        if name == "function":
            return self._member(element, is_action=True)
        if name == "halt":
            return self._halt(element)
        if name in elements.CONTROLS:
            function, holders = elements.CONTROLS[name]
            # In text, Update of a property would mean that one field, not the object that it gives.
            if name == "update" and _is_property(_held(element, holders)[0]):
                raise ElementError
            operands = self._operands(element, name, holders)
            return syntax.Update(*operands) if name == "update" else syntax.Call(syntax.This(), function, operands)
        raise ElementError

    def _halt(self, element: Element) -> Action:
        """Reads a Halt. No file shows where its one Boolean stands, so it may be an attribute or lie within."""
        texts = list(element.attributes.values())
        inner = element
        while children := parts(inner):
            inner = only(children)
        texts += [inner.text] if inner.text.strip() or inner is not element else []
        clears = truth(texts[0]) if texts else None
        if len(texts) > 1 or (texts and clears is None):
            raise ElementError
        self._saw(elements.halt_spelling(clears), element.standalone())
        return syntax.Halt(clears)

    def _read_term(self, element: Element) -> Expression:
        match element.name:
            case "constant":
                return self._constant(element)
            case "function":
                return self._value(element)
            case "arithmetic":
                return self._operation(element, elements.ARITHMETIC)
            case "reference":
                return self._reference(element)
            case "createobject":
                fact = self._table.binding("class", element.attributes.get("classref")).fact
                return syntax.New(TypeName(fact.name), self._terms(_arguments(element)))
        raise ElementError

    def _slot(self, type_: str, instance: int) -> syntax.Name:
        slot = Slot(slot_name(type_, instance, self._table.facts), TypeName(type_))
        self._slots[slot] = instance
        return syntax.Name(slot.name)

    def _fact(self, binding: Binding) -> syntax.Name:
        name = binding.fact.name
        return self._slot(name, binding.instance) if binding.instance else syntax.Name(name)

    def _reference(self, element: Element) -> Expression:
        target = only(parts(element))
        ref = target.attributes.get("ref", "")
        if target.name == "classref" and ref in TYPES and ref not in self._table.bindings:
            self._saw(f"{ref} fact")
            self._use(LinkSubject(TYPES[ref].name), element)
            return self._slot(TYPES[ref].name, 0)
        binding = self._table.binding(target.name.removesuffix("ref"), ref)
        if target.name == "datarowref":
            self._saw(target.name)
        self._use(LinkSubject(binding.fact.name), element)
        return self._fact(binding)

    def _constant(self, element: Element) -> Expression:
        value = only(parts(element))
        enum = ""
        if value.children():
            raise ElementError
        if value.name == "object" and value.attributes.get("encoding") == "base64":
            literal, enum = self._serialised(value)
        elif value.name == "null" or (value.name == "object" and value.text.strip() == "null"):
            literal = Literal(types.NULL, None)
        else:
            literal = read_constant(value.name, value.text)
            self._saw(f"{value.name} constant")
        self._use(links.constant_subject(literal, enum), element)
        return syntax.Cast(TypeName(enum), literal) if enum else literal

    def _serialised(self, element: Element) -> tuple[Literal, str]:
        """A value, and the name of its enum if it has one."""
        value = elements.deserialised(element.text)
        if isinstance(value, str):
            return Literal(types.STRING, value), ""
        fact = self._table.binding("class", element.attributes.get("classref")).fact
        if value is None or value.type != split_clr(fact.clr)[0]:
            raise ElementError
        return value.number, fact.name

    def _value(self, wrapper: Element) -> Expression:
        node = self._member(wrapper, is_action=False)
        assert isinstance(node, syntax.Member | syntax.Call)
        return node

    def _member(self, wrapper: Element, is_action: bool) -> Action:
        element = only(parts(wrapper))
        if element.name == "classmember":
            return self._class_member(wrapper, element, is_action)
        if element.name not in _FIELD_KINDS:
            raise ElementError
        kind, attributes = _FIELD_KINDS[element.name], element.attributes
        binding = self._table.binding(kind, attributes.get(f"{kind}ref"))
        arguments = _arguments(element, "field", "fieldalias")
        source, type_ = attributes.get("column") or elements.text_in(element, "field"), attributes.get("type", "")
        if len(arguments) != is_action or type_ not in TYPES or not source:
            raise ElementError
        fact = binding.fact.name
        name = self._table.field(fact, source, type_, elements.text_in(element, "fieldalias"))
        member = syntax.Member(self._fact(binding), name)
        self._saw(f"{type_} field")
        self._use(LinkSubject(fact, f"set_{name}" if is_action else name), wrapper)
        if not is_action:
            self._table.note_read(fact, name, truth(attributes.get("sideeffects", "")) is True)
            return member
        if kind == "datarow":
            self._saw(elements.COLUMN_WRITE)
        return syntax.Assign(member, *self._terms(arguments))

    def _class_member(self, wrapper: Element, element: Element, is_action: bool) -> Action:
        ref = element.attributes.get("classref") or only(elements.named(element, "classref")).attributes.get("ref")
        binding, method = self._table.binding("class", ref), element.attributes.get("member", "")
        arguments = _arguments(element, "classref")
        if not method:
            raise ElementError
        target, fact = self._fact(binding), binding.fact.name
        accessor, _, name = method.partition("_")
        self._use(LinkSubject(fact, method), wrapper)
        if is_action and name and accessor == "set" and len(arguments) == 1:
            return syntax.Assign(syntax.Member(target, name), *self._terms(arguments))
        is_property = not is_action and name and accessor == "get" and not arguments
        side_effects = truth(element.attributes.get("sideeffects", "")) is not False
        self._table.note_read(fact, name if is_property else method, side_effects)
        return syntax.Member(target, name) if is_property else syntax.Call(target, method, self._terms(arguments))

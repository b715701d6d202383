"""A BRL file to a document."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from engine.formats.brl import links
from engine.formats.brl.bindings import read_binding
from engine.formats.brl.constants import read_constant
from engine.formats.brl.fact_table import FactTable
from engine.formats.brl.origins import BrlFileOrigin, PolicyOrigin, RuleOrigin
from engine.formats.brl.rule_reading import RuleReader
from engine.formats.brl.spelling import BRL, comments_within, is_quotient, named, numbered, strangers, truth
from engine.formats.brl.versions import read_version
from engine.formats.brl.vocabularies import read_vocabulary
from engine.formats.markup import notes
from engine.formats.markup.tree import Element, LineCounter, NotUnderstood
from engine.language.bindings import OVERLOADS, overloads_detail
from engine.language.syntax.literals import quoted
from engine.library.zones import in_zone
from engine.model.documents import Clause, Details, Document, FactDeclaration, Rule, RuleSet, clause_nodes
from engine.model.errors import FileError, Place
from engine.model.source import Source
from engine.model.syntax import walk

POLICY_PARTS = ("version", "configuration", "bindings", "rule")


def read_brl_file(source: Source, root: Element) -> Document:
    line = LineCounter(source.text).line
    if root.namespace != BRL:
        raise FileError(f'This <brl> is not a BizTalk policy, which has xmlns="{BRL}".', Place(line=line(root.start)))
    vocabularies = tuple(read_vocabulary(each, line) for each in named(root, "vocabulary"))
    rulesets = tuple(read_policy(each, line) for each in named(root, "ruleset"))
    return Document(rulesets, source.name, vocabularies, origin=BrlFileOrigin(source, root, rulesets, vocabularies))


def read_policy(element: Element, line: Callable[[int], int]) -> RuleSet:
    return _PolicyReader(element, line).ruleset()


def _inside(element: Element, name: str) -> list[Element]:
    return [child for each in named(element, name) for child in each.children()]


class _PolicyReader:
    def __init__(self, element: Element, line: Callable[[int], int]) -> None:
        self._element = element
        self._line = line
        self._first_line = line(element.start)
        self._noted = RuleSet("", mode="inference")
        if note := notes.find_note(element, notes.DECLARATIONS):
            from engine.formats.markup.noted_text import noted_ruleset

            self._noted = noted_ruleset(note.text, line(note.start) + 1)
        self._bindings = [(each, read_binding(each)) for each in _inside(element, "bindings")]
        self._check_refs()
        self._table = FactTable([binding for _, binding in self._bindings if binding], self._noted)
        self._shown: dict[str, str] = {}

    def _check_refs(self) -> None:
        seen = set()
        for element, binding in self._bindings:
            if binding and binding.ref in seen:
                message = f"Two bindings have the ref {quoted(binding.ref)}. Give each its own."
                raise FileError(message, Place(line=self._line(element.start)))
            seen.add(binding and binding.ref)

    def ruleset(self) -> RuleSet:
        element, table, noted = self._element, self._table, self._noted
        readers = [(each, RuleReader(table, self._shown)) for each in named(element, "rule")]
        read = in_zone(noted.timezone, self._rule) if noted.timezone else self._rule  # a constant may have an offset
        rules = [read(each, reader) for each, reader in readers]
        usual = links.usual_links(reader.uses for _, reader in readers)
        stored = [
            (each, replace(rule, details=links.rule_details(reader.uses, usual) + rule.details))
            for (each, reader), rule in zip(readers, rules, strict=True)
        ]
        keeps_refs = any(reader.opaque for _, reader in readers)
        version = read_version(element)
        origin = PolicyOrigin(element)
        origin.bindings = [(each, table.bindings[found.ref]) for each, found in self._bindings if found]
        with_notes = tuple(self._with_notes(stored))
        nodes = [*walk(*clause_nodes(*with_notes))]
        overloads = () if OVERLOADS in dict(noted.details) else overloads_detail(nodes)
        ruleset = origin.item = replace(
            noted,
            name=element.attributes.get("name", ""),
            rules=with_notes,
            arithmetic="wf" if any(map(is_quotient, nodes)) else noted.arithmetic,
            facts=tuple(self._fact(each, usual, keeps_refs) for each in table.facts.values()),
            description=version.description,
            version=noted.version or version.number,
            target="brl",
            details=version.details + self._details(usual) + noted.details + overloads,
            line=self._first_line,
            origin=origin,
        )
        return ruleset

    def _details(self, usual: dict[links.Subject, str]) -> Details:
        undeclared = dict.fromkeys(each.fact for each in usual if each.fact not in self._table.facts)
        return (
            *numbered("configuration", (each.standalone() for each in _inside(self._element, "configuration"))),
            *numbered("binding", (each.standalone() for each, binding in self._bindings if binding is None)),
            *numbered("element", strangers(self._element, POLICY_PARTS)),
            *sorted(self._shown.items()),
            *(detail for each in undeclared for detail in links.fact_details(each, usual, is_declared=False)),
        )

    def _fact(self, fact: FactDeclaration, usual: dict[links.Subject, str], keeps_refs: bool) -> FactDeclaration:
        """Opaque XML names bindings by their refs, which must then stay the same."""
        details = fact.details + links.fact_details(fact.name, usual, is_declared=True)
        own = [
            (each, found)
            for each, found in self._bindings
            if found and self._table.bindings[found.ref].fact.name == fact.name
        ]
        if keeps_refs:
            details += tuple((f"ref {binding.instance}", binding.ref) for _, binding in own)
        return replace(fact, details=details, line=self._line(own[0][0].start) if own else fact.line)

    def _rule(self, element: Element, reader: RuleReader) -> Rule:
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
        except NotUnderstood:
            raise FileError(f"The priority is {quoted(priority)}. Write a whole number, such as 10.", place) from None
        condition = Clause((reader.condition(_inside(element, "if")),))
        then = Clause(reader.actions(_inside(element, "then")))
        unknown = strangers(element, ("if", "then"))
        kept_xml = "".join((*reader.opaque, *unknown))
        comments = (each for each in comments_within(element) if f"<!--{each}-->" not in kept_xml)
        details = numbered("comment", comments) + numbered("element", unknown)
        return Rule(
            name, condition, then, priority=number, active=active, slots=reader.slots, details=details, line=place.line
        )

    def _with_notes(self, stored: list[tuple[Element, Rule]]) -> Iterator[Rule]:
        """A note that covers two elements makes them one rule with an `else`."""
        at = 0
        while at < len(stored):
            element, rule = stored[at]
            origin = RuleOrigin(element, stored=stored[at : at + 1])
            for note in notes.notes_in(element):
                from engine.formats.brl import rule_notes

                for covered in (stored[at : at + 1], stored[at : at + 2]):
                    if note.label == rule_notes.label([each for each, _ in covered]):
                        rule = rule_notes.noted_rule(rule, note, self._line(note.start) + 1)
                        origin.stored = covered
            origin.item = replace(rule, origin=origin)
            yield origin.item
            at += len(origin.stored)

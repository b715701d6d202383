"""Links from rules to vocabularies, as details that a `.ruleset` file can carry.

A link is the ids of a vocabulary and of one of its definitions. The link that a fact or a member usually has is a
detail of the fact. A rule lists only those that differ, and those of its constants, for each use in turn.
"""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from engine.formats.brl.elements import BRL, LINK, tag
from engine.formats.brl.origins import PolicyOrigin
from engine.formats.markup.tree import Element
from engine.formats.markup.writing import NewElement
from engine.language.syntax.literals import literal_text
from engine.model.documents import Details, FactDeclaration, Rule, RuleSet, clause_nodes
from engine.model.syntax import Literal, walk

_NONE = "-"
_LONGEST_LABEL = 40


class LinkSubject(NamedTuple):
    """What a link labels: a fact, one of its members, or a constant."""

    fact: str
    label: str = ""


Uses: TypeAlias = dict[LinkSubject, list[str]]  # the link of each use in one rule, which may be empty


def constant_subject(literal: Literal, enum: str = "") -> LinkSubject:
    text = f"({enum})" * bool(enum) + literal_text(literal)
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: _LONGEST_LABEL - 9]}…{zlib.crc32(text.encode()):08x}"
    return LinkSubject("", text)


def read_link(element: Element) -> str:
    link = next((each.attributes for each in element.children() if (each.namespace, each.name) == (BRL, LINK)), None)
    return f"{link.get('uri', '')} {link['element']}" if link and link.get("element") else ""


def link_xml(link: str) -> list[NewElement]:
    uri, _, element = link.partition(" ")
    return [tag(LINK, uri=uri, element=element)] if element else []


def usual_links(rules: Iterable[Uses]) -> dict[LinkSubject, str]:
    counts: dict[LinkSubject, Counter[str]] = {}
    for uses in rules:
        for subject, links in uses.items():
            if subject.fact:
                counts.setdefault(subject, Counter()).update(links)
    return {subject: link for subject, each in counts.items() if (link := each.most_common(1)[0][0])}


def fact_details(fact: str, usual: dict[LinkSubject, str], is_declared: bool) -> Details:
    """A fact's usual links as details. Those of a type with no declaration, such as string, go to the ruleset."""
    own = ((subject.label, link) for subject, link in usual.items() if subject.fact == fact)
    return tuple((_name(label if is_declared else fact), link) for label, link in own)


def rule_details(uses: Uses, usual: dict[LinkSubject, str]) -> Details:
    return tuple(
        (_name(_path(subject)), ", ".join(each or _NONE for each in links))
        for subject, links in uses.items()
        if set(links) != {usual.get(subject, "")}
    )


class Linker:
    """Hands out the links of one rule again, use by use."""

    def __init__(self, ruleset: RuleSet, rule: Rule) -> None:
        self._ruleset = ruleset
        self._own = {name: iter(links.split(", ")) for name, links in rule.details}

    def has(self, subject: LinkSubject) -> bool:
        return _name(_path(subject)) in self._own

    def link(self, subject: LinkSubject) -> list[NewElement]:
        link = next(self._own.get(_name(_path(subject)), iter(())), None)
        if link is None and subject.fact:
            fact = next((each for each in self._ruleset.facts if each.name == subject.fact), None)
            link = dict((fact or self._ruleset).details).get(_name(subject.label if fact else subject.fact))
        return link_xml(link or "")


def _path(subject: LinkSubject) -> str:
    return ".".join(filter(None, subject))


def _name(label: str) -> str:
    return f"link {label}".rstrip()


def linked_vocabularies(ruleset: RuleSet) -> list[str]:
    """The ids of the vocabularies that a policy links to, in lower case, the most used first."""
    holders: list[RuleSet | FactDeclaration | Rule] = [ruleset, *ruleset.facts, *ruleset.rules]
    lists = (links for each in holders for name, links in each.details if _is_link(name))
    ids = Counter(link.partition(" ")[0].lower() for links in lists for link in links.split(", ") if link != _NONE)
    origin = ruleset.origin
    if not ids and isinstance(origin, PolicyOrigin) and origin.item is not ruleset:
        return linked_vocabularies(origin.item)  # a rule that is typed with terms has its links only in the XML
    return [each for each, _ in ids.most_common()]


def linked_constants(rule: Rule) -> Iterator[tuple[Literal, str]]:
    """Each use of a constant in turn, with its link, which may be empty."""
    own = {name: iter(links.split(", ")) for name, links in rule.details}
    for node in walk(*clause_nodes(rule)):
        if isinstance(node, Literal):
            link = next(own.get(_name(constant_subject(node).label), iter(())), _NONE)
            yield node, "" if link == _NONE else link


def with_constant_links(details: Details, constants: Iterable[tuple[Literal, str]], old: Iterable[Literal]) -> Details:
    """A rule's details once its constants, which were `old`, have changed."""
    uses: Uses = {}
    for literal, link in constants:
        uses.setdefault(constant_subject(literal), []).append(link)
    outdated = {_name(constant_subject(each).label) for each in old}
    return rule_details(uses, {}) + tuple(each for each in details if each[0] not in outdated)


def relinked(details: Details, successors: Mapping[str, str]) -> Details:
    """The details with other links. `successors` has the new link for an old one in lower case."""
    return tuple(
        (name, ", ".join(successors.get(each.lower(), each) for each in value.split(", ")) if _is_link(name) else value)
        for name, value in details
    )


def _is_link(detail: str) -> bool:
    return detail.partition(" ")[0] == _name("")

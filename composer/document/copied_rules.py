"""Rules on their way from one ruleset to another, as `.ruleset` text with the terms and types that they need."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from composer.document.edits import Editable, as_new, with_clause
from engine.formats.ruleset.blocks import Block
from engine.formats.saving import ruleset_text
from engine.language.bindings import PROPOSED
from engine.language.syntax.printer import Printer
from engine.language.terms import keys_used_by
from engine.model.documents import (
    Document,
    EnumDeclaration,
    FactDeclaration,
    Item,
    NamedCondition,
    Rule,
    RuleSet,
    Term,
    ValueSet,
    Vocabulary,
)
from engine.model.errors import FileError
from engine.model.source import Source
from engine.model.syntax import TypeName

_NAME = re.compile(r'"(?:[^"\\\n]|\\.)*"|`([^`\n]+)`|(\w+)')


@dataclass(frozen=True, slots=True)
class Pasted:
    """What pasting would add to a ruleset."""

    ruleset: RuleSet  # the one pasted into, with the terms and types that it lacked
    items: tuple[Editable, ...]
    clashes: tuple[str, ...]  # terms and sets of values that it defines in another way
    declared: tuple[str, ...]  # the members and enums that it gains


def copied_text(content: Document, ruleset: RuleSet, items: Sequence[Editable]) -> str:
    """The items as the text for the clipboard, with the terms and types that they need."""
    terms, sets = _wording(content, ruleset)
    printer = Printer(ruleset)
    spelled = [_spelled(each, printer) for each in items]
    needed = keys_used_by(spelled, terms)
    is_shared = not needed <= terms.keys()
    limits = {each.type.name for key in needed & terms.keys() for each in terms[key].parameters}
    copy = RuleSet(
        ruleset.name,
        tuple(each for each in spelled if isinstance(each, Rule)),
        tuple(each for each in spelled if isinstance(each, NamedCondition)),
        mode=ruleset.mode,
        dated_by=ruleset.dated_by if any(getattr(each, "effective", "") for each in items) else "",
        terms=tuple(as_new(each) for key, each in terms.items() if key in needed),
        value_sets=tuple(as_new(each) for name, each in sets.items() if name in limits),
        uses=tuple(each for each in ruleset.uses if is_shared and not _in_file(content, each.name, each.version)),
    )
    return ruleset_text(Document((_with_needed_types(copy, ruleset_text(Document((copy,))), ruleset),)))


def pasted(content: Document, ruleset: RuleSet, text: str, *, has_schema: bool) -> Pasted:
    """Reads the clipboard's text, which may lack a `ruleset` line. Raises FileError."""
    from engine.formats.ruleset.reading import read_ruleset_file  # the parser is slow to import

    if not re.search(r'^(?:(?:rule|table|condition)\s+"|formula\s.*=)', text, re.MULTILINE):
        raise FileError("The clipboard holds no rules. Select some in a list of rules, and copy them first.")
    if not re.search(r"^ruleset\b", text, re.MULTILINE):
        text = f'ruleset ""\n    mode {ruleset.mode}\n{text}'
    text = re.sub(r"\r\n?|\n", content.origin.source.newline if content.origin else "\n", text)
    copies = read_ruleset_file(Source(text)).rulesets
    if unread := next((item for each in copies for item in each.unread), None):
        raise FileError(f"“{unread.text.strip()}” cannot be read. {unread.message}")
    terms, sets = _wording(content, ruleset)
    new_terms = {term.key: term for each in copies for term in each.terms}
    new_sets = {values.name: values for each in copies for values in each.value_sets}
    new_uses = {use.name: use for each in copies for use in each.uses}
    used = {each.name for each in ruleset.uses}
    clashes = [each.name for key, each in new_terms.items() if _meaning(terms.get(key, each)) != _meaning(each)]
    clashes += [name for name, each in new_sets.items() if sets.get(name, each).test != each.test]
    declared: list[str] = []
    for copy in () if has_schema else copies:
        ruleset, names = _with_types_of(copy, ruleset)
        declared += names
    ruleset = replace(
        ruleset,
        dated_by=ruleset.dated_by or copies[0].dated_by,
        terms=(*ruleset.terms, *(as_new(each) for key, each in new_terms.items() if key not in terms)),
        value_sets=(*ruleset.value_sets, *(as_new(each) for name, each in new_sets.items() if name not in sets)),
        uses=(*ruleset.uses, *(each for name, each in new_uses.items() if name not in used)),
    )
    items: list[Editable] = [item for each in copies for item in each.rules]
    items += [item for each in copies for item in each.conditions]
    last = _last_line(ruleset)
    return Pasted(ruleset, tuple(_below(each, last) for each in items), tuple(clashes), tuple(declared))


def _below(item: Editable, line: int) -> Editable:
    """The item with its comments and layout, to be saved after what starts on that line."""
    assert isinstance(item.origin, Block)
    lead, (first, *others) = item.origin.lead, item.origin.lines
    gap = [] if lead and not lead[0].text.strip() else [first._replace(text="")]
    block = Block([*gap, *lead], [first._replace(number=line), *others], item.origin.entries)
    moved = block.item = replace(item, line=None, origin=block)
    return moved


def _last_line(ruleset: RuleSet) -> int:
    others: tuple[Item, ...] = (ruleset, *ruleset.enums, *ruleset.facts, *ruleset.terms, *ruleset.conditions)
    items = ruleset.rules or others
    return max((each.origin.position for each in items if isinstance(each.origin, Block)), default=0)


def _wording(content: Document, ruleset: RuleSet) -> tuple[dict[str, Term], dict[str, ValueSet]]:
    """What the ruleset defines, or takes from a vocabulary in its own file."""
    owners: list[Vocabulary | RuleSet] = [
        each for use in ruleset.uses for each in _in_file(content, use.name, use.version)
    ]
    owners.append(ruleset)
    terms = {each.key: each for owner in owners for each in owner.terms}
    return terms, {each.name: each for owner in owners for each in owner.value_sets}


def _in_file(content: Document, name: str, version: str) -> list[Vocabulary]:
    return [each for each in content.vocabularies if each.name == name and version in ("", each.version)]


def _spelled(item: Editable, printer: Printer) -> Editable:
    """The item with text in each clause. One from an XML file has none, and needs its ruleset's declarations."""
    for part, clause in item.clauses.items():
        item = with_clause(item, part, replace(clause, text=printer.text(clause)))
    return item


def _meaning(term: Term) -> object:
    return term.parameters, term.is_action, term.body.nodes


def _with_needed_types(copy: RuleSet, text: str, source: RuleSet) -> RuleSet:
    """The copy, with the members that its text names, and the facts and enums that have or describe them."""
    words = {quoted or plain for quoted, plain in _NAME.findall(text)}
    facts = {
        each.name: replace(
            each,
            members=tuple(as_new(line) for line in each.members if line.path[-1] in words),
            details=tuple(detail for detail in each.details if detail[0] != PROPOSED),  # of the source's own sample
        )
        for each in source.facts
    }
    needed, waiting = set[str](), {source.this, *words}
    while waiting:
        needed.add(name := waiting.pop())
        if fact := facts.get(name):
            waiting |= {fact.base, *(each for line in fact.members for each in _names(line.type))} - needed
    return replace(
        copy,
        this=source.this if source.this in facts else "",
        facts=tuple(as_new(each) for name, each in facts.items() if name and name in needed),
        enums=tuple(as_new(each) for each in source.enums if each.name in needed),
    )


def _with_types_of(copy: RuleSet, ruleset: RuleSet) -> tuple[RuleSet, list[str]]:
    """The ruleset with what it lacks of the copy's declarations, and the names of those. Its own stay as they are.

    One whose types are worked out from its rules gets none, since a declaration would shut out its other members.
    """
    is_inference = ruleset.mode == "inference"
    is_declared = any(is_inference or each.name == ruleset.this != "" for each in ruleset.facts)
    is_empty = not (ruleset.rules or ruleset.conditions or ruleset.terms or ruleset.facts or ruleset.this)
    if is_inference != (copy.mode == "inference") or not (is_declared or is_empty):
        return ruleset, []
    this, added = ruleset.this or copy.this, list[str]()
    facts: dict[str, FactDeclaration] = {each.name: each for each in ruleset.facts}
    for fact in copy.facts:
        name = this if fact.name == copy.this else fact.name
        old = facts.get(name) or replace(as_new(fact), name=name, members=())
        taken = {line.path for each in _lineage(old, facts) for line in each.members}
        lacking = [as_new(line) for line in fact.members if line.path not in taken]
        facts[name] = replace(old, members=(*old.members, *lacking)) if lacking else old
        added += (line.path[-1] for line in lacking)
    known = {*facts, *(each.name for each in ruleset.enums)}
    enums: list[EnumDeclaration] = [as_new(each) for each in copy.enums if each.name not in known]
    changed = replace(ruleset, this=this, facts=tuple(facts.values()), enums=(*ruleset.enums, *enums))
    return changed, added + [each.name for each in enums]


def _lineage(fact: FactDeclaration, facts: dict[str, FactDeclaration]) -> list[FactDeclaration]:
    found = [fact]
    while (base := facts.get(found[-1].base)) and base not in found:
        found.append(base)
    return found


def _names(type_: TypeName | None) -> Iterator[str]:
    if type_:
        yield type_.name
        for each in type_.arguments:
            yield from _names(each)

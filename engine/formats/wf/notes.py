"""What a `.rules` file keeps in our comments: declarations, settings, the author's wording, and true priorities."""

from __future__ import annotations

import re
import zlib
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import Any, TypeVar

from engine.formats.markup.notes import note_text, noted_ruleset
from engine.formats.wf.xaml import WfOrigin
from engine.language.bindings import DOUBLES, OVERLOADS, PRODUCTS
from engine.language.canonical import canonical_trees
from engine.library.dates import HOST
from engine.model.documents import ROOT, Clause, EnumDeclaration, FactDeclaration, MemberDeclaration, Rule, RuleSet
from engine.model.settings import RULE_SETTINGS, RULESET_SETTINGS, values_of
from engine.model.syntax import Action

Declaration = TypeVar("Declaration", FactDeclaration, EnumDeclaration)

# Marks a note that states `target`, `arithmetic` and `timezone` in full. Without it, they are those of an import.
_OWN_HEADER = ("header", "in full")
_IMPLIED_BY_IMPORT = [each for each in RULESET_SETTINGS if each.field in ("target", "arithmetic", "timezone")]
# WF's XML has no attribute for these settings, so notes keep them.
_NOTED_IN_HEADER = [
    each for each in RULESET_SETTINGS if each.field not in ("mode", "description") and each not in _IMPLIED_BY_IMPORT
]
_NOTED_IN_RULES = [each for each in RULE_SETTINGS if each.field not in ("priority", "once", "active", "description")]

RULE_LINES = "rule lines"  # a rule's slots and details
DRAFT = "draft"  # text that has no XML, beside an empty element that WF refuses to run

_PRIORITY_DETAIL = "priority"
_PLAIN = re.compile(r"[a-z0-9 ]*")
_NO_FOREIGN_SIGNS = re.compile(r"[\w\0-\x7f]*")


def is_imported(ruleset: RuleSet) -> bool:
    """Whether its text means what it would in WF's own editor, with whatever types the .NET classes have."""
    return ruleset.target == "rules" and ruleset.arithmetic == "wf"


def is_as_imported(ruleset: RuleSet) -> bool:
    """Whether it is imported and, besides, leaves the clock to WF."""
    return is_imported(ruleset) and ruleset.timezone in ("", HOST)


def is_from_xml(clause: Clause, ruleset: RuleSet) -> bool:
    """Whether the clause is WF's own, and goes back as it is."""
    return clause.text is None and is_as_imported(ruleset)


def has_own_header(ruleset: RuleSet) -> bool:
    """Whether its note must state `target`, `arithmetic` and `timezone`."""
    return not is_imported(ruleset) or bool(ruleset.timezone)


def says_more_than_xml(ruleset: RuleSet) -> bool:
    """Whether it has settings or declarations that its rules' XML does not imply."""
    has_header = ruleset.details or any(each.is_stated_in(ruleset) for each in _NOTED_IN_HEADER)
    has_items = ruleset.enums or ruleset.terms or ruleset.value_sets or ruleset.uses
    return bool(has_header or has_items) or not all(map(_has_only_bindings, ruleset.facts))


def _has_only_bindings(fact: FactDeclaration) -> bool:
    members = tuple(MemberDeclaration(each.path, binding=each.binding) for each in fact.members)
    details = tuple(each for each in fact.details if each[0] in (DOUBLES, OVERLOADS, PRODUCTS))
    return fact == FactDeclaration(fact.name, members, clr=fact.clr, is_external=True, details=details)


def _noted_fields(ruleset: RuleSet) -> dict[str, Any]:
    """What a note alone holds, so that nothing in the XML is merged with it."""
    items = {"terms": ruleset.terms, "value_sets": ruleset.value_sets, "uses": ruleset.uses}
    return values_of(ruleset, _NOTED_IN_HEADER) | items


def declarations_text(ruleset: RuleSet) -> str:
    """The text of a ruleset's note."""
    declared = RuleSet("", facts=ruleset.facts, enums=ruleset.enums, details=ruleset.details, **_noted_fields(ruleset))
    if has_own_header(ruleset):
        declared = replace(declared, details=(*ruleset.details, _OWN_HEADER), **values_of(ruleset, _IMPLIED_BY_IMPORT))
    return note_text(declared)


def rule_lines_text(rule: Rule) -> str:
    """The text of a rule's note, or nothing if its XML says all."""
    if not (rule.details or any(each.is_stated_in(rule) for each in _NOTED_IN_RULES)):
        return ""
    return note_text(RuleSet("", (Rule("", Clause(), details=rule.details, **values_of(rule, _NOTED_IN_RULES)),)))


def with_rule_lines(rule: Rule, text: str) -> Rule:
    noted = next(iter(noted_ruleset(text).rules), rule)
    return replace(rule, slots=noted.slots, details=noted.details, **values_of(noted, _NOTED_IN_RULES))


def with_declarations(ruleset: RuleSet, text: str, first_line: int) -> RuleSet:
    """Lays a note's declarations over the external facts that the ruleset's XML implies."""
    noted = noted_ruleset(text, first_line)
    facts, enums = list(noted.facts), list(noted.enums)
    header = noted if _OWN_HEADER in noted.details else ruleset
    # Our own rulesets declare all that their text needs. What else their XML names, the export has added.
    for implied in ruleset.facts if is_as_imported(header) else ():
        if implied.name == ROOT and noted.this and not implied.members:
            continue
        if not (_absorb(enums, implied) or _absorb(facts, implied)):
            name = implied.name
            while any(each.name == name for each in facts) or any(each.name == name for each in enums):
                name += "_"
            facts.append(replace(implied, name=name))
    return replace(
        ruleset,
        facts=tuple(facts),
        enums=tuple(enums),
        unread=ruleset.unread + noted.unread,
        mode="inference" if noted.mode == "inference" else ruleset.mode,
        details=tuple(each for each in noted.details if each != _OWN_HEADER),
        **_noted_fields(noted),
        **values_of(header, _IMPLIED_BY_IMPORT),
    )


def _absorb(declarations: list[Declaration], implied: FactDeclaration) -> bool:
    """Adds what the XML tells to the declaration of the same type, if there is one."""
    full_name = implied.clr.partition(",")[0]
    names = (implied.name, full_name.replace("+", ".").rpartition(".")[2])
    for at, known in enumerate(declarations):
        if known.clr.partition(",")[0] == full_name if known.clr and full_name else known.name in names:
            if not known.clr and known.name != implied.clr:
                known = replace(known, clr=implied.clr)
            if isinstance(known, FactDeclaration) and known.is_external:
                stated = {(each.path, each.binding) for each in known.members}
                added = tuple(each for each in implied.members if (each.path, each.binding) not in stated)
                details = tuple((dict(implied.details) | dict(known.details)).items())
                known = replace(known, members=known.members + added, details=details)
            declarations[at] = known
            return True
    return False


def wording_label(nodes: tuple[Action, ...]) -> str:
    """Labels the author's text for the XML that reads as these nodes. If that changes, the text is out of date."""
    return f"text {zlib.crc32(canonical_trees(*nodes).encode()):08x}"


def with_ties_settled(ruleset: RuleSet) -> RuleSet:
    """The ruleset with priorities that leave no doubtful tie. A detail of each changed rule keeps the author's.

    WF takes rules of equal priority by name, in the order of its host's culture, and cultures differ over signs.
    """
    from engine.language.ordering import firing_order

    # Rules that came from WF, or say that they are WF's, have always been ordered by its common signs.
    is_sure = (_NO_FOREIGN_SIGNS if ruleset.arithmetic == "wf" else _PLAIN).fullmatch
    rules, step = [*ruleset.rules], 0
    order = [at for at in reversed(firing_order(rules)) if rules[at].active]
    for below, at in pairwise(order):
        later, rule = ruleset.rules[below], ruleset.rules[at]
        if later.priority == rule.priority and not (_is_as_read(later) and _is_as_read(rule)):
            letters = zip_longest(later.name.lower(), rule.name.lower(), fillvalue="")
            step += not is_sure(next((a + b for a, b in letters if a != b), "-"))
        if step:
            detail = _PRIORITY_DETAIL, f"{rule.priority} as {rule.priority + step}"
            rules[at] = replace(rule, priority=rule.priority + step, details=(*rule.details, detail))
    return replace(ruleset, rules=tuple(rules)) if step else ruleset


def _is_as_read(rule: Rule) -> bool:
    read = WfOrigin.as_read(rule)
    return read is not None and (read.name, read.priority) == (rule.name, rule.priority)


def with_own_priority(rule: Rule) -> Rule:
    """The rule with its author's priority again, unless that in the XML has been changed since."""
    if _PRIORITY_DETAIL not in (details := dict(rule.details)):
        return rule
    own = re.fullmatch(rf"(-?[0-9]{{1,10}}) as {rule.priority}", details[_PRIORITY_DETAIL])
    others = tuple(each for each in rule.details if each[0] != _PRIORITY_DETAIL)
    return replace(rule, priority=int(own[1]) if own else rule.priority, details=others)

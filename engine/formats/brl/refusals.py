"""What stops a document from being written as a BRL file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from engine.background import paced
from engine.formats.brl.origins import PolicyOrigin
from engine.formats.brl.refs import Refs
from engine.formats.brl.rule_writing import Policy, RuleFault, rule_xml
from engine.formats.brl.vocabularies import has_meaning
from engine.formats.markup.refusals import call_faults, clause_faults, clauses_of, name_faults, refusal
from engine.formats.markup.writing import Unsayable
from engine.language.checking.rulesets import SourceMap
from engine.language.suggestions import is_near_miss
from engine.model import syntax
from engine.model.documents import VERSION_NUMBER, Clause, Document, Rule, RuleSet
from engine.model.errors import Diagnostic, Place

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked


def refusals(checked: Checked, file: str = "") -> list[Diagnostic]:
    """What BRL cannot say, with the place in each rule. The checker's own errors are not repeated."""
    faulty = {each.item for each in checked.errors}
    found = _unsayable(checked.ruleset, lambda _: checked, file)
    return [each for each in found if each.item is None or each.item not in faulty]


def ruleset_faults(checked: Checked, has_schema: bool) -> list[Diagnostic]:
    """What an export of this ruleset alone would refuse."""
    return export_faults(Document((checked.ruleset,)), lambda _: checked, has_schema)


def export_faults(document: Document, checked: Callable[[RuleSet], Checked], has_schema: bool) -> list[Diagnostic]:
    file = document.file
    labelled = [replace(each, name=each.name and f"{each.name}@{each.version or '1.0'}") for each in document.rulesets]
    faults = list(name_faults(labelled, "ruleset", file))
    for ruleset in document.rulesets:
        faults += name_faults(ruleset.rules, "rule", file)
        faults += [Diagnostic("unread", each.message, Place(file, each.line)) for each in ruleset.unread]
        is_guesswork = ruleset.target == "brl" and not has_schema
        faults += list(_unsayable(ruleset, checked, file)) or clause_faults(ruleset, checked, is_guesswork)
        faults += _call_faults(ruleset, checked, file)
    return faults


def _call_faults(ruleset: RuleSet, checked: Callable[[RuleSet], Checked], file: str) -> Iterator[Diagnostic]:
    if any(clause.text is not None for _, _, clause in clauses_of(ruleset)):
        yield from call_faults(checked(ruleset), file)
        yield from _slip_faults(ruleset, file)


def _slip_faults(ruleset: RuleSet, file: str) -> Iterator[Diagnostic]:
    """Nothing lists a class's members, so a misspelt one would pass for another that it has."""
    if not isinstance(ruleset.origin, PolicyOrigin):
        return
    known = {name for _, _, clause in clauses_of(ruleset.origin.item) for name in _member_names(clause)}
    known |= {each.path[-1] for fact in ruleset.facts for each in fact.members}
    for item, part, clause in clauses_of(ruleset):
        for name in sorted(_member_names(clause) - known):
            if meant := min((each for each in known if is_near_miss(name, each)), default=""):
                message = f"{name} is new, and is nearly {meant}. Mend it, or if the class has it, add it to its fact."
                yield Diagnostic("export", message, Place(file, item.line, rule=item.name, part=part))


def _member_names(clause: Clause) -> set[str]:
    return {each.name for each in syntax.walk(*clause.nodes) if isinstance(each, syntax.Member)}


def save_faults(document: Document, checked: Callable[[RuleSet], Checked]) -> Iterator[Diagnostic]:
    """What BizTalk would never see. A rule is refused as it is written, so one that stays as it came is let pass."""
    for ruleset in document.rulesets:
        yield from _setting_faults(ruleset, document.file)
        yield from _call_faults(ruleset, checked, document.file)
        yield from (Diagnostic("unread", each.message, Place(document.file, each.line)) for each in ruleset.unread)


def vocabulary_faults(document: Document) -> Iterator[Diagnostic]:
    for vocabulary in document.vocabularies:
        found = [(each.line, each.message) for each in vocabulary.unread]
        if vocabulary.version and not VERSION_NUMBER.fullmatch(vocabulary.version):
            found.append((vocabulary.line, _version_advice(vocabulary.version)))
        advice = "Give it a `type` and `constant`, a `clr` class, a `selector`, or a `table` and `member`."
        for each in vocabulary.definitions:
            if not has_meaning(each):
                found.append((each.line, f'The definition "{each.name}" stands for nothing. {advice}'))
        yield from (Diagnostic("export", message, Place(document.file, line)) for line, message in found)


def _version_advice(version: str) -> str:
    return f"A BRL version is two numbers, such as 1.0, and not {version}."


def _unsayable(ruleset: RuleSet, checked: Callable[[RuleSet], Checked], file: str) -> Iterator[Diagnostic]:
    yield from _setting_faults(ruleset, file)
    policy = Policy(ruleset, Refs(ruleset), checked)
    for index, rule in enumerate(paced(ruleset.rules)):
        try:
            rule_xml(rule, policy)
        except Unsayable as fault:
            yield replace(rule_refusal(fault, rule, ruleset, file), item=("rule", index))


def rule_refusal(fault: Unsayable, rule: Rule, ruleset: RuleSet, file: str) -> Diagnostic:
    found = refusal(str(fault), file, rule)
    if isinstance(fault, RuleFault) and fault.part:
        place, span = SourceMap(ruleset, file).of(rule, fault.part, fault.node or syntax.This())
        return replace(found, place=place, span=span)
    return found


def _setting_faults(ruleset: RuleSet, file: str) -> Iterator[Diagnostic]:
    for message in _header_faults(ruleset):
        yield refusal(message, file, ruleset)
    for index, condition in enumerate(ruleset.conditions):
        found = refusal("BRL has no named conditions. Write it out in the rules that use it.", file, condition)
        yield replace(found, item=("condition", index))


def _header_faults(ruleset: RuleSet) -> Iterator[str]:
    if ruleset.mode != "inference":
        yield f'Ruleset "{ruleset.name}" is in {ruleset.mode} mode, which BRL lacks. It needs `mode inference`.'
    if ruleset.version and not VERSION_NUMBER.fullmatch(ruleset.version):
        yield _version_advice(ruleset.version)
    for word, is_set in (("limit", ruleset.limit is not None), ("retriever", ruleset.retriever)):
        if is_set:
            yield f"No known BRL file shows how a {word} is written. Remove it, and set it in Microsoft's composer."

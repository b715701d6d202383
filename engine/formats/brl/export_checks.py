"""What stops a document from being written as a BRL file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from engine.background import paced
from engine.formats.brl.bindings import BindingRefs
from engine.formats.brl.origins import PolicyOrigin
from engine.formats.brl.rule_writing import PolicyContext, RuleExportError, rule_xml
from engine.formats.brl.vocabularies import has_meaning
from engine.formats.markup.export_checks import XmlExport, clauses_of
from engine.formats.markup.writing import ExportError
from engine.language.checking.messages import SourceMap
from engine.language.checking.rulesets import Checked
from engine.language.suggestions import is_near_miss
from engine.model import syntax
from engine.model.documents import VERSION_NUMBER, Clause, Document, Rule, RuleSet
from engine.model.errors import Diagnostic, Place


def ruleset_errors(checked: Checked) -> list[Diagnostic]:
    """What an export of this ruleset alone would refuse."""
    return export_errors(Document((checked.ruleset,)), XmlExport.of_checked(checked))


def export_errors(document: Document, export: XmlExport) -> list[Diagnostic]:
    """What stops an export: errors in the rules, and whatever BRL cannot say."""
    labelled = [replace(each, name=each.name and f"{each.name}@{each.version or '1.0'}") for each in document.rulesets]
    errors = list(export.name_errors(labelled, "ruleset"))
    for ruleset in document.rulesets:
        errors += export.name_errors(ruleset.rules, "rule")
        errors += export.unread_errors(ruleset.unread)
        is_exact = export.knows_classes(ruleset) and not any(each.is_external for each in ruleset.facts)
        is_guesswork = ruleset.target == "brl" and export.schema is None and not is_exact
        errors += list(_inexpressible(ruleset, export)) or export.clause_errors(ruleset, is_guesswork)
        errors += _member_errors(ruleset, export)
    return errors


def _member_errors(ruleset: RuleSet, export: XmlExport) -> Iterator[Diagnostic]:
    if any(clause.text is not None for _, _, clause in clauses_of(ruleset)):
        yield from export.call_errors(ruleset)
        yield from _misspelling_errors(ruleset, export)


def _misspelling_errors(ruleset: RuleSet, export: XmlExport) -> Iterator[Diagnostic]:
    """New members that are nearly known ones. Nothing lists a class's members, so a slip would pass for another."""
    if (read := PolicyOrigin.as_read(ruleset)) is None:
        return
    known = {name for _, _, clause in clauses_of(read) for name in _member_names(clause)}
    known |= {each.path[-1] for fact in ruleset.facts for each in fact.members}
    for item, part, clause in clauses_of(ruleset):
        for name in sorted(_member_names(clause) - known):
            if meant := min((each for each in known if is_near_miss(name, each)), default=""):
                message = f"{name} is new, and is nearly {meant}. Mend it, or if the class has it, add it to its fact."
                yield export.error(message, item, part)


def _member_names(clause: Clause) -> set[str]:
    return {each.name for each in syntax.walk(*clause.nodes) if isinstance(each, syntax.Member)}


def save_errors(document: Document, export: XmlExport) -> Iterator[Diagnostic]:
    """What BizTalk would never see. A rule is refused as it is written, so one that stays as it came is let pass."""
    for ruleset in document.rulesets:
        yield from _setting_errors(ruleset, export)
        yield from _member_errors(ruleset, export)
        yield from export.unread_errors(ruleset.unread)


def vocabulary_errors(document: Document) -> Iterator[Diagnostic]:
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


def _inexpressible(ruleset: RuleSet, export: XmlExport) -> Iterator[Diagnostic]:
    yield from _setting_errors(ruleset, export)
    policy = PolicyContext(ruleset, BindingRefs(ruleset), export)
    for index, rule in enumerate(paced(ruleset.rules)):
        try:
            rule_xml(rule, policy)
        except ExportError as error:
            yield replace(rule_error(error, rule, ruleset, export), item=("rule", index))


def rule_error(error: ExportError, rule: Rule, ruleset: RuleSet, export: XmlExport) -> Diagnostic:
    found = export.error(str(error), rule)
    if isinstance(error, RuleExportError):
        place, span = SourceMap(ruleset, export.file).of(rule, error.part, error.node or syntax.This())
        return replace(found, place=place, span=span)
    return found


def _setting_errors(ruleset: RuleSet, export: XmlExport) -> Iterator[Diagnostic]:
    if ruleset.mode != "inference":
        message = f'Ruleset "{ruleset.name}" is in {ruleset.mode} mode, which BRL lacks. It needs `mode inference`.'
        yield export.error(message, ruleset)
    if ruleset.version and not VERSION_NUMBER.fullmatch(ruleset.version):
        yield export.error(_version_advice(ruleset.version), ruleset)
    for word, is_set in (("limit", ruleset.limit is not None), ("retriever", ruleset.retriever)):
        if is_set:
            message = f"No known BRL file shows how a {word} is written. Remove it, and set it in Microsoft's composer."
            yield export.error(message, ruleset)
    for index, condition in enumerate(ruleset.conditions):
        found = export.error("BRL has no named conditions. Write it out in the rules that use it.", condition)
        yield replace(found, item=("condition", index))

"""What stops a document from being written as a `.rules` file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from engine.background import paced
from engine.formats.markup.export_checks import (
    LazyChecker,
    call_errors,
    clause_errors,
    clauses_of,
    item_error,
    name_errors,
    unread_errors,
)
from engine.formats.markup.writing import ExportError
from engine.formats.wf.expression_writing import check_expressible
from engine.formats.wf.notes import is_from_xml, is_imported, says_more_than_xml
from engine.formats.wf.xaml import WfOrigin
from engine.model import syntax
from engine.model.documents import Clause, Document, NamedCondition, Rule, RuleSet
from engine.model.errors import Diagnostic, Part, Place

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked


def ruleset_errors(checked: Checked, has_schema: bool) -> list[Diagnostic]:
    """What an export of this ruleset alone would refuse, as advice while it is edited."""
    document = Document((checked.ruleset,))
    return export_errors(document, lambda _: checked, is_bare=True, has_schema=has_schema, is_advice=True)


def export_errors(
    document: Document, checked: LazyChecker, is_bare: bool, has_schema: bool, is_advice: bool = False
) -> list[Diagnostic]:
    """What WF would refuse. A lone `RuleSet` element needs no name. Clauses that came as XML are left to WF.

    Advice, which is given after each edit, does not ask again about what a file of ours already holds.
    """
    file, rulesets = document.file, document.rulesets
    errors = [] if is_bare else list(name_errors(rulesets, "ruleset", file))
    if not rulesets:
        errors += vocabulary_errors(document)
    errors += name_errors([each for ruleset in rulesets for each in ruleset.conditions], "condition", file)
    for ruleset in rulesets:
        errors += name_errors(ruleset.rules, "rule", file)
        errors += unread_errors(ruleset.unread, file)
        if ruleset.mode == "inference":
            errors.append(_mode_error(ruleset, file))
        else:
            is_guesswork = ruleset.target == "rules" and not has_schema and not says_more_than_xml(ruleset)
            errors += list(_language_errors(ruleset, file)) or [
                *clause_errors(ruleset, checked, is_guesswork),
                *_open_questions(ruleset, checked, file, only_edits=is_advice and not has_schema),
            ]
    return errors


def save_errors(document: Document, checked: LazyChecker) -> Iterator[Diagnostic]:
    """What WF would run in another way, or not at all. Text with an error is saved: it stops WF as it stops us."""
    file = document.file
    for ruleset in document.rulesets:
        unread = (each for each in ruleset.unread if not isinstance(each.origin, WfOrigin))
        yield from unread_errors(unread, file)
        if ruleset.mode == "inference":
            yield _mode_error(ruleset, file)
        elif any(each.slots for each in ruleset.rules) or _has_typed_clauses(ruleset):
            faulty = {(each.place.rule, each.place.part) for each in checked(ruleset).errors if each.place.part}
            lacking = _language_errors(ruleset, file)
            yield from (each for each in lacking if (each.place.rule, each.place.part) not in faulty)
            yield from _open_questions(ruleset, checked, file)


def _has_typed_clauses(ruleset: RuleSet) -> bool:
    return not all(is_from_xml(clause, ruleset) for _, _, clause in clauses_of(ruleset))


def _is_as_read(item: Rule | NamedCondition, part: Part, clause: Clause) -> bool:
    return (read := WfOrigin.as_read(item)) is not None and clause is read.clauses[part]


def _is_new(item: Rule | NamedCondition, part: Part, clause: Clause, ruleset: RuleSet) -> bool:
    """Whether the clause surely calculates something that WF has not been running. A converted file's may not."""
    if not is_imported(ruleset):
        return True
    read = old.clauses[part] if (old := WfOrigin.as_read(item)) else Clause()
    return not clause.starts and not (read.nodes and _calculations(clause) <= _calculations(read))


def _calculations(clause: Clause) -> Counter[tuple[object, ...]]:
    """Each cast, call and piece of arithmetic, with its numbers but without names, which a rename changes."""
    found = (each for each in syntax.walk(*clause.nodes) if isinstance(each, syntax.Binary | syntax.Cast | syntax.Call))
    return Counter(
        (getattr(each, "operator", type(each)), *(x.value for x in syntax.walk(each) if isinstance(x, syntax.Literal)))
        for each in found
        if not isinstance(each, syntax.Binary) or each.operator in ("+", "*", "/")
    )


def _mode_error(ruleset: RuleSet, file: str) -> Diagnostic:
    message = f'Ruleset "{ruleset.name}" is in inference mode, which WF lacks. Choose another mode.'
    return item_error(message, file, ruleset)


def is_declared_as_read(ruleset: RuleSet) -> bool:
    """Whether nothing but its rules, named conditions and scenarios has changed since it was read."""
    edited: dict[str, Any] = {name: getattr(ruleset, name) for name in ("rules", "conditions", "scenarios")}
    return (read := WfOrigin.as_read(ruleset)) is not None and replace(read, **edited) == ruleset


def _open_questions(
    ruleset: RuleSet, checked: LazyChecker, file: str, only_edits: bool = False
) -> Iterator[Diagnostic]:
    """What must be known of the .NET classes before sound clauses can be written. Each is asked at its first place."""
    clauses = [each for each in clauses_of(ruleset) if not is_from_xml(each[2], ruleset)]
    if not clauses:
        return
    from engine.formats.wf.dotnet_classes import TYPE_NEEDED, ClassQuestions

    yield from call_errors(checked(ruleset), file)
    questions, asked = ClassQuestions(checked(ruleset)), set()
    errors = checked(ruleset).errors
    faulty = {(each.place.rule, each.place.part) for each in errors if each.code != TYPE_NEEDED}
    new = {(item.name, part) for item, part, clause in clauses if _is_new(item, part, clause, ruleset)}
    yield from (each for each in errors if each.code == TYPE_NEEDED and (each.place.rule, each.place.part) in new)
    if only_edits and not is_imported(ruleset) and is_declared_as_read(ruleset):
        clauses = [each for each in clauses if not _is_as_read(*each)]
    for item, part, clause in paced(clauses):
        if (item.name, part) not in faulty:
            for each in questions.about(clause, part, (item.name, part) in new):
                if (subject := (each.code, each.member or (each.message, item.name))) not in asked:
                    asked.add(subject)
                    yield replace(each, place=Place(file, item.line, rule=item.name, part=part))


def vocabulary_errors(document: Document) -> Iterator[Diagnostic]:
    """An error for each vocabulary. An export of rules may leave them behind, but a save must not."""
    for vocabulary in document.vocabularies:
        message = f'"{vocabulary.name}" is a vocabulary, which WF lacks. Save it as BRL (.xml) or as a .ruleset file.'
        yield Diagnostic("export", message, Place(document.file, vocabulary.line))


def _language_errors(ruleset: RuleSet, file: str) -> Iterator[Diagnostic]:
    """Each use of what WF's language lacks. No correction of types would get these exported, so they come first."""
    items: list[Rule | NamedCondition] = [*ruleset.conditions, *ruleset.rules]
    for item in paced(items):
        if isinstance(item, Rule) and item.slots:
            yield item_error("WF has no `for`. Remove that line, and use the members of the one root fact.", file, item)
        for part, clause in item.clauses.items():
            try:
                check_expressible(clause.nodes)
            except ExportError as error:
                yield item_error(str(error), file, item, part)

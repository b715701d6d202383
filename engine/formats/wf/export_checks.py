"""What stops a document from being written as a `.rules` file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from engine.background import paced
from engine.formats.markup.export_checks import TYPE_NEEDED, XmlExport, clauses_of
from engine.formats.markup.writing import ExportError
from engine.formats.wf.expression_writing import check_expressible
from engine.formats.wf.notes import is_from_xml, is_imported, says_more_than_xml
from engine.formats.wf.xaml import WfOrigin
from engine.model import syntax
from engine.model.documents import Clause, Document, NamedCondition, Rule, RuleSet
from engine.model.errors import Diagnostic, Part, Place

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked


def ruleset_errors(checked: Checked) -> list[Diagnostic]:
    """What an export of this ruleset alone would refuse, as advice while it is edited."""
    return export_errors(Document((checked.ruleset,)), XmlExport.of_checked(checked), is_bare=True, is_advice=True)


def export_errors(document: Document, export: XmlExport, is_bare: bool, is_advice: bool = False) -> list[Diagnostic]:
    """What WF would refuse. A lone `RuleSet` element needs no name. Clauses that came as XML are left to WF.

    Advice, which is given after each edit, does not ask again about what a file of ours already holds.
    """
    rulesets = document.rulesets
    errors = [] if is_bare else list(export.name_errors(rulesets, "ruleset"))
    if not rulesets:
        errors += vocabulary_errors(document)
    errors += export.name_errors([each for ruleset in rulesets for each in ruleset.conditions], "condition")
    for ruleset in rulesets:
        errors += export.name_errors(ruleset.rules, "rule")
        errors += export.unread_errors(ruleset.unread)
        if ruleset.mode == "inference":
            errors.append(_mode_error(ruleset, export))
        else:
            is_guesswork = ruleset.target == "rules" and export.schema is None and not says_more_than_xml(ruleset)
            errors += list(_language_errors(ruleset, export)) or [
                *export.clause_errors(ruleset, is_guesswork),
                *_binding_errors(ruleset, export),
                *_open_questions(ruleset, export, only_edits=is_advice and export.schema is None),
            ]
    return errors


def save_errors(document: Document, export: XmlExport) -> Iterator[Diagnostic]:
    """What WF would run in another way, or not at all. Text with an error is saved: it stops WF as it stops us."""
    for ruleset in document.rulesets:
        unread = (each for each in ruleset.unread if not isinstance(each.origin, WfOrigin))
        yield from export.unread_errors(unread)
        if ruleset.mode == "inference":
            yield _mode_error(ruleset, export)
        elif any(each.slots for each in ruleset.rules) or _typed_clauses(ruleset):
            errors = export.checked(ruleset).errors
            faulty = {(each.place.rule, each.place.part) for each in errors if each.place.part}
            lacking = _language_errors(ruleset, export)
            yield from (each for each in lacking if (each.place.rule, each.place.part) not in faulty)
            yield from _open_questions(ruleset, export)


def _binding_errors(ruleset: RuleSet, export: XmlExport) -> Iterator[Diagnostic]:
    """Each member that the XML, as it was read, calls a property where the assembly has a field, or the reverse."""
    if not export.knows_classes(ruleset):
        return
    from engine.language.desugaring import ExplicitForm, field_in_assembly

    form = ExplicitForm(export.checked(ruleset))
    for item, part, clause in clauses_of(ruleset):
        for each in syntax.walk(*clause.nodes) if is_from_xml(clause, ruleset) else ():
            if isinstance(each, syntax.Member) and field_in_assembly(form.typed(each)) is (not each.is_field):
                written, real = ("field", "property") if each.is_field else ("property", "field")
                cause = f"{each.name} is a {real} of its class, and the file has it as a {written}."
                yield export.error(f"{cause} Any edit of this text mends that.", item, part)


def _typed_clauses(ruleset: RuleSet) -> list[tuple[Rule | NamedCondition, Part, Clause]]:
    return [each for each in clauses_of(ruleset) if not is_from_xml(each[2], ruleset)]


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


def _mode_error(ruleset: RuleSet, export: XmlExport) -> Diagnostic:
    message = f'Ruleset "{ruleset.name}" is in inference mode, which WF lacks. Choose another mode.'
    return export.error(message, ruleset)


def is_declared_as_read(ruleset: RuleSet) -> bool:
    """Whether nothing but its rules, named conditions and scenarios has changed since it was read."""
    edited: dict[str, Any] = {name: getattr(ruleset, name) for name in ("rules", "conditions", "scenarios")}
    return (read := WfOrigin.as_read(ruleset)) is not None and replace(read, **edited) == ruleset


def _open_questions(ruleset: RuleSet, export: XmlExport, only_edits: bool = False) -> Iterator[Diagnostic]:
    """What must be known of the .NET classes before sound clauses can be written. Each is asked at its first place."""
    if not (clauses := _typed_clauses(ruleset)):
        return
    from engine.formats.wf.dotnet_classes import ClassQuestions

    yield from export.call_errors(ruleset)
    questions, asked = ClassQuestions(export.checked(ruleset)), set()
    errors = export.checked(ruleset).errors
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
                    yield replace(each, place=Place(export.file, item.line, rule=item.name, part=part))


def vocabulary_errors(document: Document) -> Iterator[Diagnostic]:
    """An error for each vocabulary. An export of rules may leave them behind, but a save must not."""
    for vocabulary in document.vocabularies:
        message = f'"{vocabulary.name}" is a vocabulary, which WF lacks. Save it as BRL (.xml) or as a .ruleset file.'
        yield Diagnostic("export", message, Place(document.file, vocabulary.line))


def _language_errors(ruleset: RuleSet, export: XmlExport) -> Iterator[Diagnostic]:
    """Each use of what WF's language lacks. No correction of types would get these exported, so they come first."""
    items: list[Rule | NamedCondition] = [*ruleset.conditions, *ruleset.rules]
    for item in paced(items):
        if isinstance(item, Rule) and item.slots:
            yield export.error("WF has no `for`. Remove that line, and use the members of the one root fact.", item)
        for part, clause in item.clauses.items():
            try:
                check_expressible(clause.nodes)
            except ExportError as error:
                yield export.error(str(error), item, part)

"""Writes a document's terms and tables out as plain rules, for an export or a save in either of Microsoft's formats.

A save adds a note after the XML's root. It holds each such rule as it was typed, and names the rules written for it.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from engine.background import paced
from engine.formats.brl.terms import TermLinker
from engine.formats.expansion.formulas import plain_rule
from engine.formats.expansion.periods import undated_rules
from engine.formats.expansion.tables import RowWriter, as_typed
from engine.formats.markup.export_checks import TYPE_NEEDED
from engine.formats.markup.notes import AS_TYPED, note_text, note_xml, noted_ruleset, with_stored_clauses
from engine.formats.markup.writing import ExportError
from engine.language.canonical import FieldNames, canonical_form, clause_trees
from engine.language.checking.periods import PERIOD
from engine.language.checking.rulesets import Checked, CheckedRule, check
from engine.language.dependency_order import premature_reads
from engine.language.desugaring import Owner, without_terms
from engine.language.queries import find_all, member_path
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import Printer
from engine.language.typed import Field
from engine.model import syntax
from engine.model.documents import ALWAYS, WAIVER, Clause, Document, ItemKey, NamedCondition, Rule, RuleSet
from engine.model.errors import CheckError, Diagnostic, Place
from engine.model.source import decode
from engine.model.types import NUMBERS, Schema, Type, without_null

_NOT_RUNNABLE_HERE = (TYPE_NEEDED, "host-needed")  # Microsoft's engines have the .NET types
_DRAFT = "a table that plain rules cannot express"

_Noted = Rule | NamedCondition

_KINDS: tuple[Literal["rule", "condition"], ...] = ("rule", "condition")
# Files store the labels, so how these fields count, or do not, is fixed. Any other counts by its canonical form.
_FIXED: FieldNames = {
    NamedCondition: "name condition",
    Rule: "name condition then otherwise priority active once slots table",
}


@dataclass(slots=True)
class Expansion:
    """A ruleset as plain rules, with the faults that were found on the way.

    `written` has what each changed item became. One with a fault became a draft, which Microsoft's engines skip.
    """

    ruleset: RuleSet
    written: dict[ItemKey, list[Any]] = field(default_factory=dict)
    faults: list[Diagnostic] = field(default_factory=list)


def expanded(checked: Checked, most_rows: int | None = None) -> Expansion:
    """Writes a ruleset's terms and tables out. `most_rows` takes a sample of rows, which is enough to find faults."""
    return _Expander(checked, most_rows).expansion()


class _Expander:
    def __init__(self, checked: Checked, most_rows: int | None) -> None:
        self._checked, self._most_rows = checked, most_rows
        self._printer = Printer(checked.ruleset)
        self._result = Expansion(checked.ruleset)
        self._errors: dict[object, list[Diagnostic]] = {}
        for each in checked.errors:
            if each.code not in _NOT_RUNNABLE_HERE:
                self._errors.setdefault(each.item, []).append(each)

    def expansion(self) -> Expansion:
        ruleset, result = self._checked.ruleset, self._result
        conditions = [self._without_terms(("condition", at), each) for at, each in enumerate(ruleset.conditions)]
        rules: list[Rule] = []
        entries = {each.index: each for each in self._checked.agenda}
        linker = TermLinker(ruleset) if ruleset.mode == "inference" and ruleset.shared else None
        for at, each in enumerate(paced(ruleset.rules)):
            written = self._rows(at, each) if each.table else [self._without_terms(("rule", at), each)]
            if each.is_formula:
                written = self._result.written["rule", at] = [plain_rule(self._checked, written[0], entries.get(at))]
            if each.effective:
                written = self._result.written["rule", at] = self._undated(at, written, entries.get(at))
            rules += linker.linked(each, written) if linker else written
        result.faults += self._premature_reads()
        result.ruleset = replace(ruleset, rules=tuple(rules), conditions=tuple(conditions))
        return result

    def _premature_reads(self) -> Iterator[Diagnostic]:
        """A .NET member always has a value, so where our run would fail, theirs would go on with a 0."""
        for read in premature_reads(self._checked):
            if WAIVER + "early-read" not in dict((rule := read.reader.rule).details):
                message = f"{read.words} In .NET it would be read as 0 or empty. Order the rules by dependencies."
                place = Place(self._checked.places.file, rule.line, rule=rule.name)
                yield Diagnostic("export", message, place, item=("rule", read.reader.index))

    def _without_terms(self, key: ItemKey, item: Owner) -> Owner:
        plain = without_terms(self._checked, item)
        if plain is item:
            return item
        self._result.faults += [each for each in self._errors.get(key, ()) if each.code != "opaque"]
        changes: dict[str, Any] = {}
        for name in ("condition", "then", "otherwise") if isinstance(item, Rule) else ("condition",):
            if (clause := getattr(plain, name)) is not (typed := getattr(item, name)):
                fault = next((each for each in syntax.walk(*clause.nodes) if isinstance(each, syntax.Unparsed)), None)
                draft = Clause((fault,), self._printer.text(typed)) if fault else None
                changes[name] = draft or as_typed(clause, self._printer)
        self._result.written[key] = [plain := replace(item, **changes)]
        return plain

    def _undated(self, index: int, written: list[Rule], entry: CheckedRule | None) -> list[Rule]:
        key: ItemKey = ("rule", index)
        rule, checked = self._checked.ruleset.rules[index], self._checked
        faults = [each for each in self._errors.get(key, ()) if each.code in (PERIOD, "syntax")]
        is_draft = any(isinstance(node, syntax.Unparsed) for each in written for node in each.condition.nodes)
        try:
            if index in checked.periods and not (faults or is_draft):
                return undated_rules(checked, index, written, entry)
        except ExportError as fault:
            message = f"With a period, its Then and its Else become two rules. {fault}"
            faults = [Diagnostic("export", message, Place(checked.places.file, rule.line, rule=rule.name), item=key)]
        self._result.faults += [each for each in faults if each not in self._result.faults]
        if faults and not is_draft:
            draft = Clause((syntax.Unparsed(faults[0].message),), "a period that plain rules cannot express")
            written = [replace(written[0], condition=draft)]
        return [replace(each, effective="") for each in written]

    def _rows(self, index: int, rule: Rule) -> list[Rule]:
        key: ItemKey = ("rule", index)
        faults, rows = self._errors.get(key, []), []
        try:
            rows = [] if faults else RowWriter(self._checked, index).rules(self._most_rows)
        except ExportError as fault:
            message = f"This table cannot become plain rules. {fault}"
            place = Place(self._checked.places.file, rule.line, rule=rule.name)
            faults = [Diagnostic("export", message, place, item=key)]
        self._result.faults += faults
        if not rows:  # the table keeps a place in the file
            condition = Clause((syntax.Unparsed(faults[0].message),), _DRAFT) if faults else parse_condition("false")
            rows = [replace(rule, condition=condition, table=None, slots=(), origin=None)]
        self._result.written[key] = rows
        return rows


def exported(document: Document, schema: Schema | None) -> Document:
    """The document with its terms and tables written out. Raises CheckError for what cannot be."""
    expansions = [_expanded_for_file(each, schema, document.file) for each in document.rulesets]
    if faults := [fault for each in expansions for fault in each.faults]:
        raise CheckError(faults)
    rulesets = tuple(without_wording(each.ruleset) for each in expansions)
    kept = (each for each in document.vocabularies if each.definitions or not (each.terms or each.value_sets))
    vocabularies = tuple(replace(each, terms=(), value_sets=()) for each in kept)
    if not rulesets and not vocabularies:
        raise CheckError(list(_vocabulary_faults(document)))
    return replace(document, rulesets=rulesets, vocabularies=vocabularies)


def without_wording(ruleset: RuleSet) -> RuleSet:
    """The ruleset without its terms, its value sets and its vocabularies."""
    return replace(ruleset, terms=(), value_sets=(), uses=(), shared=())


def saved(
    document: Document, schema: Schema | None, write: Callable[[Document], bytes], read: Callable[[bytes], Document]
) -> bytes:
    """The bytes that `write` gives for the plain rules, followed by the note from which `restored` undoes that."""
    if faults := list(_vocabulary_faults(document)):
        raise CheckError(faults)
    expansions = [_expanded_for_file(each, schema, document.file) for each in document.rulesets]
    # An error stops Microsoft's engines as it stops us, and is kept as a draft. What runs here must run there.
    faults = [fault for each in expansions for fault in each.faults]
    if any(each.code in ("export", TYPE_NEEDED) for each in faults):
        raise CheckError(faults)
    data = write(replace(document, rulesets=tuple(each.ruleset for each in expansions)))
    if not any(each.written for each in expansions):
        return data
    stored = read(data)
    text = note_text(_note(document, expansions, stored))
    source = decode(data, document.file)
    return source.encode(source.text + note_xml(AS_TYPED, text, source.newline) + source.newline, "xmlcharrefreplace")


def restored(document: Document, note: str, first_line: int) -> Document:
    """The document with the terms and tables of a save's note. Rules whose XML has changed since stay as they are."""
    noted = noted_ruleset(note, first_line)
    items: list[_Noted] = [*noted.rules, *noted.conditions]
    waiting: dict[str, list[tuple[str, _Noted]]] = {}
    for (first_name, label), item in zip(noted.details, items, strict=False):
        waiting.setdefault(first_name, []).append((label, item))

    def restore(stored: Sequence[_Noted], ruleset: RuleSet) -> Iterator[Any]:
        at = 0
        while at < len(stored):
            item, count = stored[at], 1
            for label, typed in (candidates := waiting.get(item.name, [])):
                number = label.partition(" ")[0]
                if number.isdecimal() and label == _label(group := stored[at : at + max(int(number), 1)], ruleset):
                    candidates.remove((label, typed))
                    is_table = isinstance(typed, Rule) and typed.table
                    item = typed if is_table else replace(with_stored_clauses(typed, item), origin=item.origin)
                    if isinstance(typed, Rule) and typed.is_formula:
                        item = replace(item, condition=ALWAYS)
                    count = len(group)
                    break
            yield item
            at += count

    rulesets = (
        replace(each, rules=tuple(restore(each.rules, each)), conditions=tuple(restore(each.conditions, each)))
        for each in document.rulesets
    )
    return replace(document, rulesets=tuple(rulesets))


def _expanded_for_file(ruleset: RuleSet, schema: Schema | None, file: str) -> Expansion:
    """A ruleset's expansion, with a question for each type of number that only a term showed, as the file loses it."""
    checked = check(ruleset, schema, file)
    expansion = expanded(checked)
    if checked.scope.terms.visible and not (expansion.faults or checked.scope.has_working_memory):
        assumed = _assumed_types(checked)
        plain = assumed and _assumed_types(check(without_wording(expansion.ruleset), checked.scope.given_schema))
        for path, (type_, rule) in assumed.items():
            if without_null(type_) in NUMBERS and plain.get(path, (type_,))[0] != type_:
                question = f"Which type of number is {'.'.join(path)} in the .NET class? Only a term suggests {type_}."
                place = Place(file, rule.line, rule=rule.name)
                expansion.faults.append(Diagnostic(TYPE_NEEDED, f"{question} Declare it.", place, member=path))
    return expansion


def _vocabulary_faults(document: Document) -> Iterator[Diagnostic]:
    for each in document.vocabularies:
        if each.terms or each.value_sets:
            message = f'The vocabulary "{each.name}" has terms, which only a .ruleset file can hold. Save it as one.'
            yield Diagnostic("export", message, Place(document.file, each.line))


def _label(items: Sequence[_Noted], ruleset: RuleSet) -> str:
    """How many rules were written for an item, and a digest of what they say."""
    said: list[object] = [(each.name, clause_trees(each)) for each in items]
    said += [(each.priority, each.active, each.once) for each in items if isinstance(each, Rule)]
    said += [ruleset.name, ruleset.version] if isinstance(items[0], Rule) else []
    said += [form for each in items if (form := canonical_form(each, _FIXED))]
    return f"{len(items)} {zlib.crc32(ascii(said).encode()):08x}"


def _note(document: Document, expansions: list[Expansion], stored: Document) -> RuleSet:
    """The items as they were typed, and a detail for each: the name of the first rule written for it, and the label."""
    kept: dict[str, Any] = {"details": (), "rules": (), "conditions": ()}
    for kind in _KINDS:
        plural = f"{kind}s"
        read = ((item, ruleset) for ruleset in stored.rulesets for item in getattr(ruleset, plural))
        for ruleset, expansion in zip(document.rulesets, expansions, strict=True):
            for at, item in enumerate(getattr(ruleset, plural)):
                written = expansion.written.get((kind, at))
                group, holders = zip(*(next(read) for _ in written or [item]), strict=True)
                if written:
                    kept[plural] += (item if getattr(item, "table", None) else replace(item, origin=None),)
                    kept["details"] += ((group[0].name, _label(group, holders[0])),)
    return RuleSet("", **kept)


def _assumed_types(checked: Checked) -> dict[tuple[str, ...], tuple[Type, Rule]]:
    """The members whose type was worked out, each with that type and a rule that uses it."""
    found = {}
    for each in reversed(checked.agenda):
        for node in find_all(Field, each.nodes):
            if node.member.is_inferred and (path := member_path(node)):
                found[path] = node.type, each.rule
    return found
